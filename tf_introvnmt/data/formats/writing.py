"""Writes the rows of a corpus again, so that they read back as the same pairs."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import BinaryIO

from tf_introvnmt.console import warn
from tf_introvnmt.data.formats.delimited import delimited_records
from tf_introvnmt.data.formats.pairs import format_of
from tf_introvnmt.data.formats.reading import CorpusFile, Layout, Record, single_spaced
from tf_introvnmt.data.formats.tsv import SAMPLED_LINES, tsv_rows
from tf_introvnmt.data.lines import lines_of
from tf_introvnmt.data.streams import BUFFER_BYTES, Stream
from tf_introvnmt.endings import FORMAT_ENDINGS, format_ending
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import user_path

WRITTEN = {
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "xlsx",
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".parquet": "parquet",
}
# For each format that only takes a corpus's own rows, the formats that they may come from.
COPIED_FROM = {
    "csv": {"csv"},
    "jsonl": {"jsonl", "json"},
    "json": {"jsonl", "json"},
    "parquet": {"parquet"},
}
TABLES = {"tsv", "csv", "xlsx"}

_BREAKS = re.compile(r"\r\n|[\t\n\r]")


def output_format(name: str, layout: Layout) -> str:
    """The format that an output's name promises, if a corpus with this layout can be put in it.

    Any other name, and stdout, gets TSV, unless CSV or JSON has more columns to keep.
    """
    suffix = format_ending(name)
    promised = WRITTEN.get(suffix)
    own_suffix = f".{layout.format}" if layout.format in COPIED_FROM else None
    is_never_written = promised is None and suffix in FORMAT_ENDINGS
    needs_other_rows = promised in COPIED_FROM and layout.format not in COPIED_FROM[promised]
    if is_never_written or needs_other_rows:
        choices = " or ".join(filter(None, [own_suffix, ".tsv", ".xlsx"]))
        raise UserError(
            f"These pairs cannot be written as a {suffix} file. End the output's name in {choices}."
        )
    if promised in ("parquet", "xlsx") and not name.lower().endswith(suffix):
        raise UserError(f"A {suffix} file is packed already. End the output's name in {suffix}.")
    if promised:
        return promised
    has_more_to_keep = layout.width > 2 and layout.format in ("csv", "jsonl", "json")
    return layout.format if has_more_to_keep else "tsv"


def write_records(
    output: BinaryIO, name: str, records: Iterable[Record], origin: CorpusFile
) -> None:
    """Writes `records`, which were read from `origin`, to the open output called `name`."""
    layout = origin.layout
    match output_format(name, layout):
        case "jsonl":
            _write(output, map(_json_line, records))
        case "json":
            _write(output, _json_array(records))
        case "parquet":
            from tf_introvnmt.data.formats.parquet import copy_parquet_rows

            copy_parquet_rows(output, user_path(origin.name), records)
        case table:
            is_copied = table == layout.format
            if not is_copied and (layout.width == 2 or layout.format not in TABLES):
                records, origin = _pairs_alone(records, origin)
            elif not is_copied:
                records = (record._replace(text="") for record in records)
            _write_table(output, table, iter(records), origin, is_copied)


def _write(output: BinaryIO, texts: Iterable[str]) -> None:
    for text in texts:
        output.write(text.encode())


def _json_line(record: Record) -> str:
    """An object on one line. No JSON string holds a raw line break, so no text is changed."""
    return " ".join(map(str.strip, record.text.split("\n"))) + "\n"


def _json_array(records: Iterable[Record]) -> Iterator[str]:
    yield "["
    for index, record in enumerate(records):
        yield f"{',' if index else ''}\n  {record.text}"
    yield "\n]\n"


def _pairs_alone(
    records: Iterable[Record], origin: CorpusFile
) -> tuple[Iterator[Record], CorpusFile]:
    """The records as rows of a source and a target, and the description of such a table."""
    if origin.layout.width > 2:
        remedy = f"To keep them, write a .{origin.layout.format} file."
        if not origin.layout.format:
            remedy = "To keep them, give all its sheets the same header."
        warn(f"The other columns of {origin.name} are left out. {remedy}")
    rows = (Record(each.source, each.target, (each.source, each.target)) for each in records)
    return rows, CorpusFile(origin.name)


def _write_table(
    output: BinaryIO, table: str, records: Iterator[Record], origin: CorpusFile, is_copied: bool
) -> None:
    layout = origin.layout
    head = list(itertools.islice(records, SAMPLED_LINES))
    header = layout.header
    if header and not is_copied:
        header = header._replace(text="")
    if head and not header and not _reads_back_bare(head, table, origin):
        header = _new_header(layout, layout.separator if is_copied else "\t")
    rows = itertools.chain([header] if header else [], head, records)
    if table == "xlsx":
        from tf_introvnmt.data.formats.xlsx import write_xlsx

        write_xlsx(output, (row.cells for row in rows))
    elif table == "csv":
        _write(output, map(_as_read, rows))
    else:
        _write(output, _tsv_lines(rows))


def _reads_back_bare(head: list[Record], table: str, origin: CorpusFile) -> bool:
    """Whether a table that begins with these rows is read rightly, though it has no header."""
    lines = map(_as_read, head) if table == "csv" else _tsv_lines(iter(head))
    content = "".join(lines).encode()
    stream = Stream(io.BufferedReader(io.BytesIO(content), BUFFER_BYTES), origin.name, "")
    found = []
    with contextlib.suppress(UserError):
        lines = lines_of(stream, "utf-8")
        found = list(delimited_records(lines, origin.on_trial(), is_csv=table == "csv"))
    passes_for_another_format = format_of("", content) != "tsv"
    return _spaced_pairs(found) == _spaced_pairs(head) and not passes_for_another_format


def _spaced_pairs(records: Iterable[Record]) -> list[tuple[str, str]]:
    return [(single_spaced(each.source), single_spaced(each.target)) for each in records]


def _new_header(layout: Layout, separator: str) -> Record:
    headings = [f"column {number}" for number in range(1, layout.width + 1)]
    headings[layout.columns[0]], headings[layout.columns[1]] = "source", "target"
    return Record("source", "target", headings, separator.join(headings))


def _tsv_lines(rows: Iterator[Record]) -> Iterator[str]:
    """The rows, in the first spelling whose quotes a reader takes for what they are.

    The reader decides that from the first row with a quote onwards, and so the same is done here.
    """
    for row in rows:
        if '"' in (line := _as_read(row)):
            sample = [row, *itertools.islice(rows, SAMPLED_LINES)]
            unharmed = (spell for spell in (_as_read, _plain) if _reads_back(sample, spell))
            spell = next(unharmed, _quoted)
            yield from map(spell, itertools.chain(sample, rows))
        else:
            yield line


def _reads_back(rows: list[Record], spell: Callable[[Record], str]) -> bool:
    lines = io.StringIO("".join(map(spell, rows)), newline="\n")
    found = tsv_rows(lines, CorpusFile("", is_quiet=True))
    return [_filled(row.cells) for row in found] == [_filled(row.cells) for row in rows]


def _filled(cells: Sequence[object]) -> str:
    return "\t".join(single_spaced(str(cell)) for cell in cells).rstrip("\t")


def _as_read(row: Record) -> str:
    """The row's own lines, if it has any. The last of a file may lack its ending."""
    return row.text.removesuffix("\n") + "\n" if row.text else _plain(row)


def _plain(row: Record) -> str:
    return "\t".join(_BREAKS.sub(" ", str(cell)) for cell in row.cells) + "\n"


def _quoted(row: Record) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter="\t", lineterminator="\n").writerow(_plain(row)[:-1].split("\t"))
    return line.getvalue()
