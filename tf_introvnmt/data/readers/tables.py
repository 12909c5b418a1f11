"""From a table's rows to pairs: finding the header, and the two columns."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tf_introvnmt.data.lines import bare_carriage_return
from tf_introvnmt.data.readers.columns import named_columns, numbered_columns, which_columns
from tf_introvnmt.data.readers.languages import (
    MAX_LABEL_CHARACTERS,
    NO_LABEL,
    matches,
    mentioned,
    parse_label,
)
from tf_introvnmt.data.readers.reading import CorpusFile, Layout, Pair, Record
from tf_introvnmt.errors import UserError

HEAD_ROWS = 20  # a header is among the first this many rows that are not empty


class Row(NamedTuple):
    number: int  # of its line in the file
    cells: list[str]
    text: str = ""  # its lines, as a text file has them
    values: Sequence[object] = ()  # its cells, as a workbook has them

    def width(self) -> int:
        """Spreadsheets add empty cells at the end, which do not count."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell.strip()), default=0)


class Header(NamedTuple):
    position: int  # among the rows that are not empty
    columns: tuple[int, int]


def split_head(rows: Iterable[Row], file: CorpusFile) -> tuple[list[Row], Iterator[Row]]:
    """The first rows that are not empty, and the others."""

    def filled() -> Iterator[Row]:
        for row in rows:
            if any(map(str.strip, row.cells)):
                yield row
            else:
                file.skipped["empty rows"] += 1

    rest = filled()
    return list(itertools.islice(rest, HEAD_ROWS)), rest


def find_header(head: Sequence[Row], file: CorpusFile) -> Header | None:
    # Below a few pairs, two languages' names are one more. Unless they are those that were asked
    # for, one pair is enough: "to" and "zu" are the codes of Tongan and Zulu.
    most_pairs_above = 3 if file.langs else 0
    for position, row in enumerate(head):
        if sum(above.width() > 1 for above in head[:position]) > most_pairs_above:
            break
        if columns := named_columns(row.cells, file.langs, file.line(row.number)):
            return Header(position, columns)
    return None


def table_records(
    head: list[Row], rest: Iterable[Row], file: CorpusFile
) -> tuple[Layout, Iterator[Record]]:
    if header := find_header(head, file):
        titles = header.position
        layout = _headed_layout(head[titles], header.columns, file)
        body = head[titles + 1 :]
    else:
        body = list(itertools.dropwhile(lambda row: len(row.cells) < 2, head))
        titles = len(head) - len(body)
        layout = _bare_layout(body, file)
    file.skipped["title rows"] += titles
    return layout, _records(itertools.chain(body, rest), layout, file)


def _headed_layout(row: Row, columns: tuple[int, int], file: CorpusFile) -> Layout:
    if file.columns:  # numbers outweigh any header
        columns = numbered_columns(file.columns, len(row.cells), file.line(row.number))
    source, target = row.cells[columns[0]], row.cells[columns[1]]
    file.note_source(source)
    header = Record(source, target, row.cells, row.text)
    return Layout(width=len(row.cells), columns=columns, header=header)


def _bare_layout(head: Sequence[Row], file: CorpusFile) -> Layout:
    """The layout of a table without a header."""
    if not head:
        raise UserError(
            f"{file.name} has no two columns. Give a table with a pair in each row, or a file "
            "for each side with --source and --target. If it has commas or semicolons between its "
            "columns, and no header, end its name in .csv."
        )
    first = next((row for row in head if row.width() > 1), head[0])
    if file.columns:
        columns = numbered_columns(file.columns, len(first.cells), file.line(first.number))
        return Layout(width=len(first.cells), columns=columns)
    # A header that was not understood must not pass for a pair: the sides may be the other way.
    for row in head:
        found = [matches(wanted, row.cells) for wanted in file.langs or ()]
        if found == [[1], [0]] or (row is first and (any(found) or _names_two_sides(row))):
            raise which_columns(row.cells, file.line(row.number))
    if first.width() > 2:
        raise UserError(
            f"{file.line(first.number)} has {first.width()} columns. Choose two: by their headings "
            "with --langs or, if there is no header, by number, as in --columns=1,2."
        )
    if file.langs:
        file.notes.append(f"{file.name} has no header, so its first column is taken as the source.")
    return Layout()


def _names_two_sides(row: Row) -> bool:
    labels = set(map(parse_label, row.cells)) - {NO_LABEL}
    languages = set(map(mentioned, row.cells)) - {frozenset()}
    return len(labels) > 1 or len(languages) > 1


def _records(rows: Iterable[Row], layout: Layout, file: CorpusFile) -> Iterator[Record]:
    width = layout.width
    source_column, target_column = layout.columns
    # Where files were joined, the header comes again.
    headings = {_folded(pair[0], pair[1]) for pair in (file.langs, layout.header) if pair}
    for row in rows:
        if len(row.cells) > width and row.width() > width:
            if "\r" in row.text.replace("\r\n", ""):
                raise bare_carriage_return(file.line(row.number))
            raise UserError(
                f"{file.line(row.number)} has {row.width()} columns where {width} are expected, so "
                "a sentence may have been cut in two. Remove its separator or, in a CSV, quote it."
            )
        cells = row.cells + [""] * (width - len(row.cells))
        source, target = cells[source_column], cells[target_column]
        if headings and len(source) < MAX_LABEL_CHARACTERS:
            if _folded(source, target) in headings:
                file.skipped["repeated headers"] += 1
                continue
            if _folded(target, source) in headings:
                raise UserError(
                    f"{file.line(row.number)} is a header with the sides the other way round. Give "
                    "the file one order of columns, and one header at its top."
                )
        yield Record(source, target, row.values or cells, row.text, line=row.number)


def _folded(source: str, target: str) -> Pair:
    return source.strip(" \ufeff").casefold(), target.strip(" \ufeff").casefold()
