"""Progress messages. They go to stderr, so that stdout holds results alone."""

import contextlib
import contextvars
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_recorded = contextvars.ContextVar[list[str] | None]("recorded", default=None)


def note(message: str) -> None:
    """Prints a line without tearing a progress bar."""
    tqdm.write(message, file=sys.stderr)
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
