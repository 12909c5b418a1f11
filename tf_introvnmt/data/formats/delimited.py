"""TSV, in which a quote is text, and CSV, with any of the usual separators."""

import collections
import contextlib
import csv
import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from tf_introvnmt.console import warn
from tf_introvnmt.data.formats.reading import Pair, Reading
from tf_introvnmt.data.formats.tables import HEAD_ROWS, Row, find_header, split_head, table_pairs
from tf_introvnmt.data.lines import check_line_endings
from tf_introvnmt.errors import UserError

SEPARATORS = "\t,;|"
SAMPLED_LINES = 200


def delimited_pairs(lines: Iterator[str], reading: Reading, is_csv: bool) -> Iterator[Pair]:
    sample = list(itertools.islice(lines, SAMPLED_LINES))
    check_line_endings(reading.name, sample)
    separator = _separator(sample, reading, is_csv)
    if separator == "\t" and not is_csv and (quoted := _quoted_line(sample)):
        warn(
            f"Line {quoted} of {reading.name} seems to be quoted as in a CSV, but in a TSV a quote "
            "is text. If a spreadsheet wrote it, name it .csv."
        )
    rows = _rows(itertools.chain(sample, lines), separator, is_csv, reading.name)
    return table_pairs(*split_head(rows, reading), reading)


def _quoted_line(sample: list[str]) -> int | None:
    """The first line with a doubled quote in a quoted cell; or line 1, if every cell is quoted."""
    cells = [(n, cell) for n, line in enumerate(sample, 1) for cell in line.split("\t") if cell]
    quoted = [(n, cell) for n, cell in cells if len(cell) > 1 and cell[0] == cell[-1] == '"']
    return next((n for n, cell in quoted if '""' in cell[1:-1] or len(quoted) == len(cells)), None)


def _rows(lines: Iterable[str], separator: str, is_csv: bool, name: str) -> Iterator[Row]:
    if separator == "\t" and not is_csv:
        yield from (Row(number, line.split("\t")) for number, line in enumerate(lines, 1))
        return
    text = (line.replace("\r", " ") + "\n" for line in lines)
    reader, start = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"Line {start} of {name} is not valid CSV ({error}). Put a cell that begins with a "
            'quote in quotes, with "" for each of its own, or save the table as TSV.'
        ) from None


def _separator(sample: list[str], reading: Reading, is_csv: bool) -> str:
    """The one that gives a header. Failing that, a tab; or in a CSV the one that fits every row."""
    trial, widths = dataclasses.replace(reading, skipped=collections.Counter()), {}
    for separator in SEPARATORS:
        rows: list[Row] = []
        with contextlib.suppress(UserError):  # a wrong separator, or the sample ends in a quote
            rows += (row for row in _rows(sample, separator, is_csv, "") if row.width())
        if find_header(rows[:HEAD_ROWS], trial):
            return separator
        widths[separator] = [len(row.cells) for row in rows if len(row.cells) > 1]
        if len(widths[separator]) * 2 < len(rows):  # it is punctuation in a few sentences
            widths[separator] = []
        if widths["\t"] and not is_csv:
            return "\t"
    if not is_csv:
        return "\t"
    most = max(map(len, widths.values()))
    common = [separator for separator, counts in widths.items() if len(counts) == most]
    steady = [separator for separator in common if len(set(widths[separator])) == 1] or common
    if most and len(steady) > 1:
        choices = " or ".join(map(repr, steady))
        raise UserError(
            f"The columns of {reading.name} could be separated by {choices}. "
            "Give it a header that names the languages, or save it as TSV."
        )
    return steady[0]
