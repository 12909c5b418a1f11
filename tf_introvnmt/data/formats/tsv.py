"""Tab-separated text, in which a quote is text unless a spreadsheet has quoted the cells.

Sentences often begin with a quote, and a quotation may close some rows further down. A quote is
therefore taken for syntax only where the file shows that it is.
"""

import collections
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tf_introvnmt.data.formats.languages import NO_LABEL, parse_label
from tf_introvnmt.data.formats.reading import CorpusFile
from tf_introvnmt.data.formats.tables import Row
from tf_introvnmt.data.lines import without_ending

SAMPLED_LINES = 1000
MAX_LINES_PER_ROW = 200
MIN_REGULAR_QUOTES = 10  # so many cells are not all quoted by one rule by chance

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?=\t|\r?\n|\Z)')


class _Quoting(NamedTuple):
    is_syntax: bool  # the file's quoted cells are a spreadsheet's
    is_text: bool  # it has a quote that no spreadsheet would have left bare


def tsv_rows(lines: Iterable[str], file: CorpusFile) -> Iterator[Row]:
    ahead = _Lookahead(lines)
    width = _usual_width(list(ahead.peek(SAMPLED_LINES)))
    quoting = None
    number = 1
    for line in ahead:
        row = Row(number, without_ending(line).split("\t"), line)
        if '"' in line:
            if quoting is None:
                sample = [line, *ahead.peek(SAMPLED_LINES - 1)]
                quoting = _quoting(sample, width, file, number)
            quoted = _quoted_row(itertools.chain([line], ahead.peek(MAX_LINES_PER_ROW)), number)
            if quoted and (quoting.is_syntax or _is_cut_up(quoted, width, quoting.is_text)):
                row = quoted
                further_lines = row.text.count("\n", 0, -1)
                ahead.skip(further_lines)
                number += further_lines
        yield row
        number += 1


def _usual_width(lines: Sequence[str]) -> int:
    """How many cells most rows have. Lines without a quote are the surest to be whole rows."""
    with_tabs = [line for line in lines if "\t" in line]
    whole = [line for line in with_tabs if '"' not in line] or with_tabs
    widths = collections.Counter(line.count("\t") + 1 for line in whole)
    return max(widths, key=widths.__getitem__, default=1)


def _quoted_row(lines: Iterator[str], number: int) -> Row | None:
    """The row with which `lines` begin, as a spreadsheet would read it. None if none would."""
    to_parse, to_keep = itertools.tee(lines)
    reader = csv.reader(map(for_csv_module, to_parse), delimiter="\t", strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return Row(number, cells, "".join(itertools.islice(to_keep, reader.line_num)))


def for_csv_module(line: str) -> str:
    """The line without any stray \\r, at which Python's parser would end the row."""
    return without_ending(line).replace("\r", " ") + "\n"


def _is_cut_up(quoted: Row, width: int, quotes_are_text: bool) -> bool:
    """Whether a row has a break or a tab in a cell, without which its lines would be no rows."""
    has_break = any("\n" in cell for cell in quoted.cells)
    has_tab = any("\t" in cell for cell in quoted.cells)
    lines = [line for line in quoted.text.split("\n") if line.strip()]
    if all(line.count("\t") + 1 == width for line in lines):
        return False
    if has_tab:  # a quotation that runs over some uneven rows looks the same
        return len(quoted.cells) == width and not (has_break and quotes_are_text)
    return has_break and len(quoted.cells) <= width


def _quoting(sample: list[str], width: int, file: CorpusFile, number: int) -> _Quoting:
    """What quotes mean in a file, judged by its lines from line `number`, the first with one."""
    text = "".join(sample)
    cells = _QUOTED_CELL.findall(text)
    unquoted = _QUOTED_CELL.sub("", text)
    if len(sample) == SAMPLED_LINES:  # it may end in the middle of a cell
        unquoted = re.sub(r'(?<![^\t\n])"(?:[^"\t]|"")*+\Z', "", unquoted)
    if '"' in unquoted:
        return _Quoting(is_syntax=False, is_text=True)

    without_tabs = [cell for cell in cells if "\t" not in cell]
    has_doubled_quote = any('"' in cell for cell in without_tabs)
    has_short_line = any(line.strip() and line.count("\t") + 1 < width for line in sample)
    has_break = has_short_line and any("\n" in cell for cell in without_tabs)
    headings = [cell for cell in _QUOTED_CELL.findall(sample[0]) if parse_label(cell) != NO_LABEL]
    # Some programs quote all text, and Excel quotes the cells that hold a comma.
    quotes_all_text = not any(map(str.isalpha, unquoted))
    quotes_commas = "," not in unquoted and all("," in cell for cell in cells)
    spans_cells = any("\t" in cell or "\n" in cell for cell in cells)
    is_regular = (quotes_all_text or quotes_commas) and not spans_cells
    has_proof = has_doubled_quote or has_break or len(headings) > 1
    is_syntax = has_proof or (is_regular and len(cells) >= MIN_REGULAR_QUOTES)
    if is_regular and not is_syntax:
        file.note(
            f"Warning: {file.line(number)} seems to be quoted as in a CSV, but its quotes are "
            "taken as text. If a spreadsheet wrote it, name it .csv."
        )
    return _Quoting(is_syntax, is_text=False)


class _Lookahead:
    """An iterator of lines, whose coming lines can be looked at."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = iter(lines)
        self._seen = collections.deque[str]()

    def __iter__(self) -> "_Lookahead":
        return self

    def __next__(self) -> str:
        return self._seen.popleft() if self._seen else next(self._lines)

    def peek(self, most: int) -> Iterator[str]:
        for index in range(most):
            if index == len(self._seen):
                line = next(self._lines, None)
                if line is None:
                    return
                self._seen.append(line)
            yield self._seen[index]

    def skip(self, count: int) -> None:
        for _ in range(count):
            next(self)
