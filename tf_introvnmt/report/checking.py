"""What a team gains if it checks only the lines that the model trusts least."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from tf_introvnmt.text.word_starts import UNSPACED

CHECKED_SHARES = 0.1, 0.2
MIN_LINES = 20  # so that the smaller share is at least two
_WORD = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")


class Catch(NamedTuple):
    """Each field is a share."""

    lines: float  # that are checked
    words: float  # of all the translations' words, that those lines hold
    errors: float  # of all the wrong words, that they hold
    bad_lines: float | None  # of the lines in which most words are wrong, if there are any


def catches(
    trusts: Sequence[float], translations: Sequence[str], references: Sequence[Sequence[str]]
) -> list[Catch]:
    """The catch at each of the `CHECKED_SHARES`. There is none without enough lines, or errors."""
    words = [_words(text) for text in translations]
    errors = np.array(
        [
            min(_edits(own, _words(reference)) for reference in its_references)
            for own, its_references in zip(words, references, strict=True)
        ]
    )
    if len(trusts) < MIN_LINES or not errors.any():
        return []
    lengths = np.array([max(len(each), 1) for each in words])
    is_bad = errors > lengths / 2
    least_trusted_first = np.argsort(trusts, kind="stable")

    def catch(share: float) -> Catch:
        checked = least_trusted_first[: round(share * len(trusts))]
        bad_lines = _share(is_bad, checked) if is_bad.any() else None
        return Catch(share, _share(lengths, checked), _share(errors, checked), bad_lines)

    return [catch(share) for share in CHECKED_SHARES]


def _words(text: str) -> list[str]:
    words: list[str] = _WORD.findall(text.casefold())
    return words


def _edits(words: list[str], reference: list[str]) -> int:
    """How many words must be replaced, removed or added to give the `reference`."""
    changes = difflib.SequenceMatcher(a=words, b=reference, autojunk=False).get_opcodes()
    return sum(
        max(end - start, its_end - its_start)
        for kind, start, end, its_start, its_end in changes
        if kind != "equal"
    )


def _share(values: np.ndarray, rows: np.ndarray) -> float:
    return float(values[rows].sum() / values.sum())
