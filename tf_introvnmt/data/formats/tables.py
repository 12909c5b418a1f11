"""From a table's rows to pairs: finding the header, and the two columns."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tf_introvnmt.console import note
from tf_introvnmt.data.formats.languages import (
    FILLERS,
    MAX_LABEL_CHARACTERS,
    matches,
    mentioned,
    parse_label,
)
from tf_introvnmt.data.formats.reading import Pair, Reading
from tf_introvnmt.errors import UserError

HEAD_ROWS = 20  # a header is among the first this many rows that are not empty


class Row(NamedTuple):
    number: int  # of its line in the file
    cells: list[str]

    def width(self) -> int:
        """Spreadsheets add empty cells at the end, which do not count."""
        return max((i + 1 for i, cell in enumerate(self.cells) if cell.strip()), default=0)


def named_columns(labels: Sequence[str], reading: Reading, where: str) -> tuple[int, int] | None:
    """Where the source and the target are under these headings or keys, if they say."""
    parsed = [parse_label(label) for label in labels]
    languages = [i for i, label in enumerate(parsed) if label.language]
    by_language = [matches(wanted, labels) for wanted in reading.langs or ()]
    by_side = [[i for i, label in enumerate(parsed) if label.side == side] for side in (0, 1)]
    if by_language and all(by_language) and by_language[0] != by_language[1]:
        found = by_language
    elif all(by_side):
        found = by_side
        # Beside a "text", a "source" is where that came from.
        has_text = not FILLERS.isdisjoint(label.strip().casefold() for label in labels)
        is_other = reading.langs and any(parsed[i].language for side in by_side for i in side)
        if has_text or is_other or any(by_language):
            raise which_columns(labels, where)
    else:
        # "id" and "no" are the codes of two languages, and more often head a row's number.
        languages = [i for i in languages if labels[i].strip().casefold() not in ("id", "no")]
        if reading.langs or len(languages) < 2 or len({parsed[i] for i in languages}) < 2:
            return None
        found = [languages[:1], languages[1:]]
    if len(found[0]) > 1 or len(found[1]) > 1:
        raise which_columns([labels[i] for i in sorted(found[0] + found[1])], where)
    return found[0][0], found[1][0]


def which_columns(labels: Iterable[str], where: str) -> UserError:
    listed = ", ".join(f"'{label.strip():.30}'" for label in itertools.islice(labels, 12))
    return UserError(
        f"{where} has {listed}, and it is not clear which are the source and the target. "
        "Name those two with --langs, as the file spells them, or number a table's with --columns."
    )


def find_header(head: Sequence[Row], reading: Reading) -> tuple[int, tuple[int, int]] | None:
    """Which of the first rows is the header, and its columns."""
    for index, row in enumerate(head):
        # Below a few pairs, two languages' names are one more. Unless they are those that were
        # asked for, one pair is enough: "to" and "zu" are the codes of Tongan and Zulu.
        if sum(above.width() > 1 for above in head[:index]) > (3 if reading.langs else 0):
            break
        if columns := named_columns(row.cells, reading, _place(row, reading)):
            return index, columns
    return None


def passes_for_header(pair: Pair) -> bool:
    """Whether a table that begins with `pair` would lose it, or be refused."""
    head, reading = [Row(1, list(pair))], Reading("", None, None)
    try:
        _bare_columns(head, reading)
        return find_header(head, reading) is not None
    except UserError:
        return True


def split_head(rows: Iterable[Row], reading: Reading) -> tuple[list[Row], Iterator[Row]]:
    """The first rows that are not empty, and the others."""

    def filled() -> Iterator[Row]:
        for row in rows:
            if any(map(str.strip, row.cells)):
                yield row
            else:
                reading.skipped["empty rows"] += 1

    rest = filled()
    return list(itertools.islice(rest, HEAD_ROWS)), rest


def table_pairs(head: list[Row], rest: Iterable[Row], reading: Reading) -> Iterator[Pair]:
    headings = [reading.langs] if reading.langs else []
    if header := find_header(head, reading):
        titles, (source, target) = header
        cells, first = head[titles].cells, titles + 1
        source, target = _chosen(head[titles], reading) or (source, target)
        width, headings = len(cells), [*headings, (cells[source], cells[target])]
        if not reading.langs:
            note(f"{reading.name}: '{cells[source].strip()}' is taken as the source.")
    else:
        titles = first = len(list(itertools.takewhile(lambda row: len(row.cells) < 2, head)))
        (source, target), width = _bare_columns(head[first:], reading)
    reading.skipped["title rows"] += titles
    repeats = set(map(_folded, headings))  # of the header, where files were joined
    for row in itertools.chain(head[first:], rest):
        if len(row.cells) > width and row.width() > width:
            raise UserError(
                f"{_place(row, reading)} has {row.width()} columns where {width} are expected, so "
                "a sentence may have been cut in two. Remove its separator or, in a CSV, quote it."
            )
        cells = row.cells + [""] * (width - len(row.cells))
        pair = cells[source], cells[target]
        if repeats and len(pair[0]) < MAX_LABEL_CHARACTERS:
            if _folded(pair) in repeats:
                reading.skipped["repeated headers"] += 1
                continue
            if _folded(pair)[::-1] in repeats:
                raise UserError(
                    f"{_place(row, reading)} is a header with the sides the other way round. Give "
                    "the file one order of columns, and one header at its top."
                )
        yield pair


def _folded(pair: Pair) -> Pair:
    source, target = (text.strip(" \ufeff").casefold() for text in pair)
    return source, target


def _chosen(row: Row, reading: Reading) -> tuple[int, int] | None:
    """The columns that were given by number, which outweigh any header."""
    if reading.columns and max(reading.columns) > len(row.cells):
        raise UserError(f"{_place(row, reading)} has {len(row.cells)} columns. Lower --columns.")
    return reading.columns and (reading.columns[0] - 1, reading.columns[1] - 1)


def _bare_columns(head: Sequence[Row], reading: Reading) -> tuple[tuple[int, int], int]:
    """The two columns of a table without a header, and how many a row may have."""
    if not head:
        raise UserError(
            f"{reading.name} has no two columns. Give a table with a pair in each row, or a file "
            "for each side with --source and --target."
        )
    first = next((row for row in head if row.width() > 1), head[0])
    if columns := _chosen(first, reading):
        return columns, len(first.cells)
    # A header that was not understood must not pass for a pair: the sides may be the other way.
    for row in head:
        found = [matches(wanted, row.cells) for wanted in reading.langs or ()]
        labels = {parse_label(cell) for cell in row.cells} - {(None, (), None)}
        languages = set(map(mentioned, row.cells)) - {frozenset()}
        if found == [[1], [0]] or (
            row is first and (any(found) or len(labels) > 1 or len(languages) > 1)
        ):
            raise which_columns(row.cells, _place(row, reading))
    if first.width() > 2:
        raise UserError(
            f"{_place(first, reading)} has {first.width()} columns. Choose two: by their headings "
            "with --langs or, if there is no header, by number, as in --columns=1,2."
        )
    if reading.langs:
        note(f"{reading.name} has no header, so its first column is taken as the source.")
    return (0, 1), 2


def _place(row: Row, reading: Reading) -> str:
    return f"Line {row.number} of {reading.name}"
