"""What every reader is given, and what it gives."""

import collections
import dataclasses
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Pair = tuple[str, str]

_TYPOGRAPHIC_SPACES = "\u00a0\u2000-\u200a\u202f\u205f\u3000"
_TYPOGRAPHIC_SPACE = re.compile(f"[{_TYPOGRAPHIC_SPACES}]")
_OTHER_WHITESPACE = re.compile(rf"[^\S{_TYPOGRAPHIC_SPACES}]+")


class Record(NamedTuple):
    """A pair as its file spells it, with what is needed to write its whole row again."""

    source: str
    target: str
    cells: Sequence[Any] = ()  # all of a table's row
    text: str = ""  # the row in the file's own syntax, if that is TSV, CSV or JSON
    number: int = 0  # of a row of Parquet, from 0
    line: int = 0  # where a table's row begins in its file, from 1


@dataclasses.dataclass(frozen=True)
class Layout:
    """How the rows of a file are laid out."""

    format: str = ""  # tsv, csv, xlsx, jsonl, json or parquet; empty if it has no rows to copy
    width: int = 2  # how many columns or fields a row has
    columns: tuple[int, int] = (0, 1)  # those of a table's source and target, from 0
    header: Record | None = None
    separator: str = "\t"


@dataclasses.dataclass
class CorpusFile:
    """A file with both sides: what the user said of it, and what its reader finds out."""

    name: str  # for messages
    langs: tuple[str, str] | None = None
    columns: tuple[int, int] | None = None  # from 1; for a table without a header
    layout: Layout = Layout()  # known once the first record has been read
    # What the file holds that is not a pair, by a plural such as "empty rows".
    skipped: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    notes: list[str] = dataclasses.field(default_factory=list)  # yet to be shown to the user

    def note_source(self, heading: str) -> None:
        """Says which side is the source, if only the file's order of columns has decided that."""
        if not self.langs:
            self.notes.append(f"{self.name}: '{heading.strip()}' is taken as the source.")

    def line(self, number: int) -> str:
        """How a message begins that is about this line."""
        return f"Line {number} of {self.name}"


def single_spaced(text: str) -> str:
    """The text on one line. No-break, thin and other typographic spaces inside it are kept."""
    if text.isascii() or not _TYPOGRAPHIC_SPACE.search(text):
        return " ".join(text.split())  # the same result, several times sooner
    return _OTHER_WHITESPACE.sub(" ", text.strip())
