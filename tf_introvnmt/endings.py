"""The endings of file names that promise a format, and the check of an output's ending."""

from collections.abc import Sequence
from pathlib import PurePath

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import PACKERS, StrPath

# Any other ending, such as .txt or a language's code, promises nothing.
FORMAT_ENDINGS = frozenset(
    {
        *(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".toml"),
        *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"),
        *(".parquet", ".arrow", ".feather", ".avro", ".orc", ".sqlite", ".sqlite3", ".db"),
        *(".npz", ".npy", ".pkl", ".pickle", ".h5", ".pb", ".tfrecord"),
        *(".tmx", ".tbx", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".sdltm"),
        *(".po", ".pot", ".mo", ".resx", ".xml", ".sgm", ".sgml", ".srt", ".vtt"),
        *(".docx", ".doc", ".odt", ".rtf", ".pages", ".pdf", ".epub", ".pptx", ".ppt", ".odp"),
        *(".html", ".htm", ".xhtml", ".png", ".jpg", ".jpeg", ".gif", ".svg"),
        *(".zip", ".tar", ".tgz", ".tbz2", ".txz", ".7z", ".rar"),
        *(".zst", ".zstd", ".lz4", ".lzma", ".gzip", ".bzip2", *PACKERS),
    }
)


def format_ending(name: StrPath) -> str:
    """The ending in lower case, inside any packing that outputs can have: .tsv for a.TSV.gz."""
    path = PurePath(str(name).lower())
    if path.suffix in PACKERS:
        path = path.with_suffix("")
    return path.suffix


def check_ending(name: StrPath, written: str, fitting: Sequence[str]) -> None:
    """Refuses an output whose ending promises another format than the one that is written.

    Args:
        name: The output.
        written: The format, in words for the message, such as "TSV".
        fitting: The endings that suit it. The message advises the first.
    """
    ending = format_ending(name)
    if ending in FORMAT_ENDINGS and ending not in fitting:
        raise UserError(
            f"The output is {written}, and no {ending} file. End its name in {fitting[0]}, "
            "and add .gz, .bz2 or .xz to have it packed."
        )
