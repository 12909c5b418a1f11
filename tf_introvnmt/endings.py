"""The endings of file names that promise a format, and the check of an output's ending."""

from collections.abc import Sequence
from pathlib import PurePath

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import PACKERS, StrPath

# The formats that a corpus may have, by ending.
CORPUS_FORMATS = {
    ".tsv": "tsv",
    ".csv": "csv",
    ".xlsx": "xlsx",
    ".json": "json",
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".parquet": "parquet",
    **dict.fromkeys([".po", ".pot"], "po"),
    **dict.fromkeys([".tmx", ".xlf", ".xliff", ".sdlxliff", ".mqxliff"], "xml"),
}
# These hold no corpus that can be read. As text, they could pass for a table with one column.
UNREAD_TEXT_ENDINGS = {
    *(".srt", ".vtt", ".htm", ".html", ".xhtml", ".md", ".fods", ".tbx"),
    *(".yaml", ".yml", ".toml", ".properties", ".strings", ".resx", ".arb"),
}
# Any other ending, such as .txt or a language's code, promises nothing.
FORMAT_ENDINGS = frozenset(
    {
        *CORPUS_FORMATS,
        *UNREAD_TEXT_ENDINGS - {".md", ".properties", ".strings"},  # which may be plain lines
        *(".xlsm", ".xlsb", ".xls", ".ods", ".numbers"),
        *(".arrow", ".feather", ".avro", ".orc", ".sqlite", ".sqlite3", ".db"),
        *(".npz", ".npy", ".pkl", ".pickle", ".h5", ".pb", ".tfrecord"),
        *(".mxliff", ".sdltm", ".mo", ".xml", ".sgm", ".sgml"),
        *(".docx", ".doc", ".odt", ".rtf", ".pages", ".pdf", ".epub", ".pptx", ".ppt", ".odp"),
        *(".png", ".jpg", ".jpeg", ".gif", ".svg"),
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
