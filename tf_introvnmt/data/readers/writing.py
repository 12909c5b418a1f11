"""Writes the rows of a corpus again, so that they read back as the same pairs."""

import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from tf_introvnmt.console import warn
from tf_introvnmt.data.readers.pairs import stream_records
from tf_introvnmt.data.readers.reading import CorpusFile, Layout, Record, single_spaced
from tf_introvnmt.data.readers.tsv import SAMPLED_LINES, quoting_of
from tf_introvnmt.data.streams import BUFFER_BYTES, Stream
from tf_introvnmt.endings import CORPUS_FORMATS, FORMAT_ENDINGS, format_ending
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import user_path

TABLES = {"tsv", "csv", "xlsx"}
# Any corpus can be written as TSV or xlsx. One in these formats has further choices.
FURTHER_OUTPUTS = {
    "csv": ["csv"],
    "jsonl": ["jsonl", "json"],
    "json": ["json", "jsonl"],
    "parquet": ["parquet"],
}

_BREAKS = re.compile(r"\r\n|[\t\n\r]")


def output_format(name: str, layout: Layout) -> str:
    """The format that an output's name promises, if a corpus with this layout can be put in it.

    Any other name, and stdout, gets TSV, unless CSV or JSON has more columns to keep.
    """
    suffix = format_ending(name)
    if suffix not in FORMAT_ENDINGS:
        has_more_to_keep = layout.width > 2 and layout.format in ("csv", "jsonl", "json")
        return layout.format if has_more_to_keep else "tsv"
    possible = [*FURTHER_OUTPUTS.get(layout.format, []), "tsv", "xlsx"]
    promised = CORPUS_FORMATS.get(suffix, "")
    if promised not in possible:
        choices = " or ".join(f".{format}" for format in possible)
        raise UserError(
            f"These pairs cannot be written as a {suffix} file. End the output's name in {choices}."
        )
    if promised in ("parquet", "xlsx") and not name.lower().endswith(suffix):
        raise UserError(f"A {suffix} file is packed already. End the output's name in {suffix}.")
    return promised


def write_records(
    output: BinaryIO, name: str, records: Iterable[Record], origin: CorpusFile
) -> None:
    """Writes `records`, which were read from `origin`, to the open output called `name`."""
    layout = origin.layout
    match output_format(name, layout):
        case "jsonl":
            _write(output, map(_as_read, records))
        case "json":
            _write(output, _json_array(records))
        case "parquet":
            from tf_introvnmt.data.readers.parquet import copy_parquet_rows

            copy_parquet_rows(output, user_path(origin.name), records)
        case table if table == layout.format:
            _write_table(output, table, iter(records), origin)
        case table if layout.width > 2 and layout.format in TABLES:
            header = layout.header and layout.header._replace(text="")
            converted = dataclasses.replace(layout, header=header, separator="\t")
            rows = (record._replace(text="") for record in records)
            _write_table(output, table, rows, dataclasses.replace(origin, layout=converted))
        case table:
            _warn_of_lost_columns(origin)
            rows = (Record(each.source, each.target, cells=each[:2]) for each in records)
            _write_table(output, table, rows, CorpusFile(origin.name))


def _write(output: BinaryIO, texts: Iterable[str]) -> None:
    for text in texts:
        output.write(text.encode(errors="backslashreplace"))  # as JSON spells half an emoji


def _json_array(records: Iterable[Record]) -> Iterator[str]:
    yield "["
    for index, record in enumerate(records):
        yield f"{',' if index else ''}\n  {record.text}"
    yield "\n]\n"


def _warn_of_lost_columns(origin: CorpusFile) -> None:
    if origin.layout.width > 2:
        remedy = f"To keep them, write a .{origin.layout.format} file."
        if not origin.layout.format:
            remedy = "To keep them, give all its sheets the same header."
        warn(f"The other columns of {origin.name} are left out. {remedy}")


def _write_table(output: BinaryIO, table: str, rows: Iterator[Record], origin: CorpusFile) -> None:
    head = list(itertools.islice(rows, SAMPLED_LINES))
    header = origin.layout.header
    if head and not header and _needs_header(head, table, origin):
        header = _new_header(origin.layout)
    rows = itertools.chain([header] if header else [], head, rows)
    if table == "xlsx":
        from tf_introvnmt.data.readers.xlsx import write_xlsx

        write_xlsx(output, (row.cells for row in rows))
    else:
        _write(output, _lines(rows, table))


def _needs_header(head: list[Record], table: str, origin: CorpusFile) -> bool:
    """Whether the reader would mistake these first rows for a header, or for another format."""
    content = "".join(_lines(iter(head), table)).encode()
    suffix = ".csv" if table == "csv" else ""
    stream = Stream(io.BufferedReader(io.BytesIO(content), BUFFER_BYTES), origin.name, suffix)
    file = CorpusFile(origin.name, origin.langs, origin.columns)
    try:
        return _spaced_pairs(stream_records(stream, file, "utf-8")) != _spaced_pairs(head)
    except UserError:
        return True


def _spaced_pairs(records: Iterable[Record]) -> list[tuple[str, str]]:
    return [(single_spaced(each.source), single_spaced(each.target)) for each in records]


def _new_header(layout: Layout) -> Record:
    headings = [f"column {number}" for number in range(1, layout.width + 1)]
    headings[layout.columns[0]], headings[layout.columns[1]] = "source", "target"
    return Record("source", "target", headings, layout.separator.join(headings))


def _lines(rows: Iterator[Record], table: str) -> Iterator[str]:
    """The rows as they were; but a TSV is quoted anew if a reader would mistake its quotes."""
    for row in rows:
        line = _as_read(row)
        if table == "csv" or '"' not in line:
            yield line
            continue
        sample = [row, *itertools.islice(rows, SAMPLED_LINES - 1)]
        spell = _as_read if _shows_its_quoting(sample) else _quoted
        yield from map(spell, itertools.chain(sample, rows))


def _shows_its_quoting(sample: list[Record]) -> bool:
    text = "".join(map(_as_read, sample))
    is_quoted = text.count('"') > sum(_plain(row).count('"') for row in sample)
    lines = list(io.StringIO(text, newline="\n"))[:SAMPLED_LINES]
    return is_quoted == (quoting_of(lines, len(sample[0].cells)) == "spreadsheet")


def _as_read(row: Record) -> str:
    """The row's own lines, if it has any. The last of a file may lack its ending."""
    return row.text.removesuffix("\n") + "\n" if row.text else _plain(row)


def _plain(row: Record) -> str:
    return "\t".join(_BREAKS.sub(" ", str(cell)) for cell in row.cells) + "\n"


def _quoted(row: Record) -> str:
    """Only cells with a quote of their own are quoted. Its doubling shows a reader the quoting."""
    line = io.StringIO()
    csv.writer(line, delimiter="\t", lineterminator="\n").writerow(_plain(row)[:-1].split("\t"))
    return line.getvalue()
