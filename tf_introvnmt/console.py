"""Progress messages. They go to stderr, so that stdout holds results alone."""

import contextlib
import contextvars
import re
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_recorded = contextvars.ContextVar[list[str] | None]("recorded", default=None)

_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # the control characters, except the tab and the newline
    r"\u2028\u2029"  # Unicode's own line breaks
    r"\u202a-\u202e\u2066-\u2069"  # what reorders the rest of a line
    r"\ud800-\udfff]"  # what an undecodable byte of a file's name becomes
)


def printable(text: str) -> str:
    r"""The text with each control character spelled out, as in \x1b, so that no terminal obeys it.

    Tabs and newlines stay. It is for text that a person reads; results that are data stay exact.
    """
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def note(message: str) -> None:
    """Prints a line without tearing a progress bar. It may quote any text of the user's."""
    tqdm.write(printable(message), file=sys.stderr)
    if (notes := _recorded.get()) is not None:
        notes.append(message)


@contextlib.contextmanager
def recording() -> Iterator[list[str]]:
    """Gives a list that fills with the notes of the block."""
    notes: list[str] = []
    token = _recorded.set(notes)
    try:
        yield notes
    finally:
        _recorded.reset(token)


def progress(pairs: Iterable[T], what: str, total: int | None = None) -> Iterable[T]:
    """Shows a bar on a terminal, if going through `pairs` takes more than a moment."""
    return tqdm(pairs, what, total, leave=False, unit=" pairs", disable=None, delay=2)


def warn(message: str) -> None:
    note(f"Warning: {message}")
