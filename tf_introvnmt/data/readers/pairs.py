"""A file with both sides of a corpus, handed to the reader of its format."""

import re
from collections.abc import Iterator

from tf_introvnmt.console import note
from tf_introvnmt.data.binary_files import PARQUET, WORKBOOK
from tf_introvnmt.data.lines import lines_of, whole_text
from tf_introvnmt.data.readers.delimited import delimited_records
from tf_introvnmt.data.readers.json_records import json_array_records, json_lines_records
from tf_introvnmt.data.readers.reading import CorpusFile, Pair, Record, single_spaced
from tf_introvnmt.data.streams import Stream, open_stream
from tf_introvnmt.endings import CORPUS_FORMATS, UNREAD_TEXT_ENDINGS
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath

_BOM = rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*"
_TEXT_BEGINNINGS = {
    "xml": re.compile(_BOM + rb"<(\?xml|!DOCTYPE (tmx|xliff)|tmx|xliff|refset|srcset)"),
    "jsonl": re.compile(_BOM + rb'(\[\s*)?\{\s*"'),
    "po": re.compile(_BOM + rb'(#[^\n]*\n\s*)*+msg(id|ctxt) "'),
}
_CORPUS_FLAG = re.compile(r"--(corpus|source|target|langs|columns|encoding)\b")
_JSON_ARRAY = re.compile(_BOM + rb"\[")


def read_pairs(
    path: StrPath,
    langs: tuple[str, str] | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str = "utf-8",
) -> Iterator[Pair]:
    """Each pair, with single spaces between its words. What is skipped is noted at the end."""
    for record in read_records(path, CorpusFile(str(path), langs, columns), encoding):
        yield single_spaced(record.source), single_spaced(record.target)


def read_records(path: StrPath, file: CorpusFile, encoding: str = "utf-8") -> Iterator[Record]:
    """Each pair as it is spelt, with its row. The first of them settles `file.layout`."""
    has_pairs = False
    with open_stream(path) as stream:
        file.name = stream.name
        for record in stream_records(stream, file, encoding):
            while file.notes:
                note(file.notes.pop(0))
            has_pairs = True
            yield record
    skipped = ", ".join(f"{what}: {count:,}" for what, count in (+file.skipped).items())
    if not has_pairs:
        only = f", only {skipped}" if skipped else ""
        raise UserError(f"{file.name} holds no pairs{only}. Give a file with translated text.")
    if skipped:
        note(f"Skipped in {file.name}: {skipped}.")


def read_for_model(path: StrPath, languages: tuple[str, str] | None, use: str) -> Iterator[Record]:
    """Reads a file that no flag of a corpus applies to, by a model's `languages` alone."""
    try:
        yield from read_records(path, CorpusFile(str(path), languages))
    except UserError as error:
        if not _CORPUS_FLAG.search(str(error)):
            raise
        cause, *advice = re.split(r"(?<=\.) (?=[A-Z])", str(error))
        useful = [sentence for sentence in advice if not _CORPUS_FLAG.search(sentence)]
        raise UserError(
            f"{' '.join([cause, *useful])} For {use}, give one UTF-8 table with a column for each "
            "of the model's two languages, under a header that names them."
        ) from None


def _format_of(suffix: str, beginning: bytes) -> str:
    """A file's format, by its name or, for a pipe or any other name, by its first bytes."""
    if re.match(WORKBOOK, beginning):
        return "xlsx"
    if re.match(PARQUET, beginning):
        return "parquet"
    letters = beginning.replace(b"\0", b"")  # UTF-16 has a NUL beside each
    by_beginning = (name for name, start in _TEXT_BEGINNINGS.items() if start.match(letters))
    format = CORPUS_FORMATS.get(suffix) or next(by_beginning, "tsv")
    if format in ("json", "jsonl"):  # people give either name to either
        return "json" if _JSON_ARRAY.match(letters) else "jsonl"
    return format


def stream_records(stream: Stream, file: CorpusFile, encoding: str) -> Iterator[Record]:
    """As `read_records`, but nothing is said to the user."""
    if stream.suffix in UNREAD_TEXT_ENDINGS:
        raise UserError(
            f"{file.name} is a {stream.suffix} file, which cannot be read as a corpus. Give its "
            "pairs as TSV, CSV, xlsx, JSON, Parquet, PO, TMX or XLIFF."
        )
    beginning = stream.file.peek()
    if not beginning:
        raise UserError(f"{file.name} is empty. Give a file with translated text.")
    # The libraries behind the first four are slow to import, and few runs need them.
    match _format_of(stream.suffix, beginning):
        case "xml":
            from tf_introvnmt.data.readers.xml_units import xml_records

            return xml_records(stream.file, file)
        case "xlsx":
            from tf_introvnmt.data.readers.xlsx import xlsx_records

            return xlsx_records(stream.file, file)
        case "parquet":
            from tf_introvnmt.data.readers.parquet import parquet_records

            return parquet_records(stream.file, file)
        case "po":
            from tf_introvnmt.data.readers.po import po_records

            return po_records(stream, file, encoding)
        case "json":
            return json_array_records(whole_text(stream, encoding), file)
        case "jsonl":
            return json_lines_records(lines_of(stream, encoding), file)
        case name:
            return delimited_records(lines_of(stream, encoding), file, is_csv=name == "csv")
