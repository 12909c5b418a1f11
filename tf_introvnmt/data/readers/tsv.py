"""Tab-separated text, in which a quote is text unless a spreadsheet has quoted the cells.

A file has one kind of quoting, which `quoting_of` tells from the lines at its first quote.
"""

import collections
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from tf_introvnmt.data.lines import without_ending
from tf_introvnmt.data.readers.csv_rows import csv_rows
from tf_introvnmt.data.readers.languages import NO_LABEL, parse_label
from tf_introvnmt.data.readers.reading import CorpusFile
from tf_introvnmt.data.readers.tables import Row
from tf_introvnmt.errors import UserError

SAMPLED_LINES = 1000
MIN_REGULAR_QUOTES = 10  # so many cells are not all quoted by one rule by chance

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?=\t|\r?\n|\Z)')
_UNCLOSED_LAST_CELL = re.compile(r'(?<![^\t\n])"(?:[^"\t]|"")*+\Z')
_REMEDY = "If a spreadsheet wrote the file, name it .csv."


def tsv_rows(lines: Iterator[str], file: CorpusFile) -> Iterator[Row]:
    first_lines = list(itertools.islice(lines, SAMPLED_LINES))
    width = _usual_width(first_lines)
    lines = itertools.chain(first_lines, lines)
    for number, line in enumerate(lines, 1):
        if '"' in line:
            break
        yield _split_at_tabs(number, line)
    else:
        return

    sample = [line, *itertools.islice(lines, SAMPLED_LINES - 1)]
    quoting = quoting_of(sample, width)
    if quoting == "unclear":
        file.notes.append(
            f"Warning: {file.line(number)} seems to be quoted as in a CSV, but its quotes are "
            f"taken as text. {_REMEDY}"
        )
    if quoting == "spreadsheet":
        yield from csv_rows(itertools.chain(sample, lines), "\t", file, number)
    else:
        yield from _plain_rows(itertools.chain(sample, lines), number, width, file)


def _split_at_tabs(number: int, line: str) -> Row:
    return Row(number, without_ending(line).split("\t"), line)


def _usual_width(lines: Sequence[str]) -> int:
    """How many cells most rows have. Lines without a quote are the surest to be whole rows."""
    with_tabs = [line for line in lines if "\t" in line]
    whole = [line for line in with_tabs if '"' not in line] or with_tabs
    widths = collections.Counter(line.count("\t") + 1 for line in whole)
    return max(widths, key=widths.__getitem__, default=1)


def quoting_of(sample: Sequence[str], width: int) -> Literal["text", "spreadsheet", "unclear"]:
    """Whose the quotes are in the `SAMPLED_LINES` lines that start at a file's first quote."""
    text = "".join(sample)
    cells = _QUOTED_CELL.findall(text)
    unquoted = _QUOTED_CELL.sub("", text)
    if len(sample) == SAMPLED_LINES:  # it may end in the middle of a cell
        unquoted = _UNCLOSED_LAST_CELL.sub("", unquoted)
    if '"' in unquoted:  # no spreadsheet leaves one bare
        return "text"

    has_doubled_quote = any('"' in cell and "\t" not in cell for cell in cells)
    headings = [cell for cell in _QUOTED_CELL.findall(sample[0]) if parse_label(cell) != NO_LABEL]
    if has_doubled_quote or len(headings) > 1 or any(_cut_cells(text, width)):
        return "spreadsheet"

    # Some programs quote all text, and Excel quotes the cells that hold a comma.
    quotes_all_text = not any(map(str.isalpha, unquoted))
    quotes_commas = "," not in unquoted and all("," in cell for cell in cells)
    spans_cells = any("\t" in cell or "\n" in cell for cell in cells)
    if spans_cells or not (quotes_all_text or quotes_commas):
        return "text"
    return "spreadsheet" if len(cells) >= MIN_REGULAR_QUOTES else "unclear"


def _cut_cells(text: str, width: int) -> Iterator[re.Match[str]]:
    """The quoted cells with a line break or a tab whose lines are no rows by themselves."""
    for cell in _QUOTED_CELL.finditer(text):
        if "\n" not in cell[1] and "\t" not in cell[1]:
            continue
        start = text.rfind("\n", 0, cell.start()) + 1
        end = text.find("\n", cell.end()) + 1 or len(text)
        widths = [line.count("\t") + 1 for line in text[start:end].split("\n") if line.strip()]
        is_cut = min(widths) < width if "\n" in cell[1] else max(widths) > width
        if is_cut:
            yield cell


def _plain_rows(lines: Iterator[str], number: int, width: int, file: CorpusFile) -> Iterator[Row]:
    """Rows whose quotes are text, from line `number`. A cell that this would cut is refused."""
    previous: list[str] = []
    while block := list(itertools.islice(lines, SAMPLED_LINES)):
        text = "".join(previous + block)  # a cell may begin in the previous block
        for cell in _cut_cells(text, width):
            is_quotation_over_rows = "\n" in cell[1] and "\t" in cell[1]
            if not is_quotation_over_rows:
                where = file.line(number - len(previous) + text.count("\n", 0, cell.start()))
                raise UserError(
                    f"{where} has a quoted cell with a line break or a tab in it, but the file's "
                    "other quotes are text. Join that cell's parts or, if they belong to different "
                    f"cells, give each of those lines {width} columns. {_REMEDY}"
                )
        yield from itertools.starmap(_split_at_tabs, enumerate(block, number))
        number += len(block)
        previous = block
