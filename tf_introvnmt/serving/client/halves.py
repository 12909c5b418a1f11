"""Cutting a row that a server finds too long in two, and joining the two translations."""

import statistics

import regex

from tf_introvnmt.inference.translator import Hypothesis
from tf_introvnmt.text.punctuation import (
    LINE_BREAKS,
    SURE_ENDS,
    UNSPACED_BEGINNING,
    UNSPACED_ENDING,
    WIDE_ENDING,
)

# Places to cut, best first. The client lacks the model's abbreviations, so it prefers a full stop
# that follows a word of some length in lower case.
CUTS = (
    rf"(?<=\S)\s*[{LINE_BREAKS}]",
    rf"(?<=\p{{Ll}}{{4}} ?[.!?])\s|(?<=[{SURE_ENDS}])[\s\p{{L}}]",
    r"(?<=[.!?])\s",
    r"(?<=\S)\s",
)


def halves(row: str) -> tuple[str, str]:
    """Cuts near the middle: after a line or a sentence if it can, else between words or in one."""
    cut = middle = len(row) // 2
    for pattern in CUTS:
        if places := [match.start() for match in regex.finditer(pattern, row.rstrip())]:
            cut = min(places, key=lambda place: abs(place - middle))
            break
    return row[:cut], row[cut:]


def rejoined(sources: tuple[str, str], first: Hypothesis, second: Hypothesis) -> Hypothesis:
    """The translation of a row from those of its halves, joined as the server joins sentences."""
    before, after = sources
    gap = before[len(before.rstrip()) :] + after[: len(after) - len(after.lstrip())]
    left, right = first.text.rstrip(), second.text.lstrip()
    is_margin = bool(left) != bool(right)
    if not is_margin and not regex.search(f"[{LINE_BREAKS}]", gap):
        gap = " " if left and not _is_unspaced(left, right) else ""
    scores = [half.score for half in (first, second) if half.text.strip()]
    return Hypothesis(left + gap + right, statistics.mean(scores or [first.score]))


def _is_unspaced(left: str, right: str) -> bool:
    def fits(pattern: str, text: str) -> bool:
        return bool(regex.fullmatch(pattern, text, regex.DOTALL))

    meet_in_letters = fits(UNSPACED_ENDING, left) and fits(UNSPACED_BEGINNING, right)
    return meet_in_letters or fits(WIDE_ENDING, left)
