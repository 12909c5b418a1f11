"""Cutting a row that a server finds too long in two, and joining the two translations."""

import statistics

import regex

from tf_introvnmt.inference.translator import Hypothesis, warned_hypothesis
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
    trailing_space = before.removeprefix(before.rstrip())
    leading_space = after.removesuffix(after.lstrip())
    gap = trailing_space + leading_space
    left = first.text.rstrip()
    right = second.text.lstrip()
    is_margin = bool(left) != bool(right)
    if not is_margin and not regex.search(f"[{LINE_BREAKS}]", gap):
        gap = " " if left and not _is_unspaced(left, right) else ""
    scores = [half.score for half in (first, second) if half.text.strip()]
    score = statistics.mean(scores or [first.score])
    return warned_hypothesis(left + gap + right, score, "\n".join(first.warnings + second.warnings))


def _is_unspaced(left: str, right: str) -> bool:
    """Whether the two texts meet in a script that puts no space between sentences."""
    meet_in_letters = _matches(UNSPACED_ENDING, left) and _matches(UNSPACED_BEGINNING, right)
    return meet_in_letters or _matches(WIDE_ENDING, left)


def _matches(pattern: str, text: str) -> bool:
    return bool(regex.fullmatch(pattern, text, regex.DOTALL))
