"""Divides a translation into parts like those of its source, for cues and for their lines."""

# ruff: noqa: RUF001 (the punctuation of other scripts is meant)

import bisect
import itertools
import re

import numpy as np
import regex

from tf_introvnmt.documents import codes

# A cut after punctuation is worth this many characters of distance from the ideal place.
COMMA_BONUS = 6
STOP_BONUS = 10

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Before a word, or between two characters of a script that has no spaces.
_BREAK = regex.compile(
    rf"(?<= )(?![ !?:;»])|(?<=[{_UNSPACED}、。，！？])(?=[{_UNSPACED}])(?!\p{{M}})"
)
_SENTENCE_END = re.compile(r"[.!?][\"'”’»]?(?: |$)|[。！？]")


def divided(text: str, sources: list[str]) -> list[str] | None:
    """A part of `text` for each of the `sources`, or None if it has too few words for that.

    No part is empty, and none is cut inside a word or a code.
    """
    if len(sources) == 1:
        return [text]
    visible, breaks = _breaks(text)
    places = list(breaks)
    if len(places) < len(sources) - 1:
        return None
    cuts = [0]
    first = 0  # the first of the places that are still free
    for done, ideal in enumerate(_ideal_places(visible, sources), 1):
        last = len(places) - (len(sources) - 1 - done)  # each later cut needs a place too
        nearest = min(bisect.bisect(places, ideal, first, last), last - 1)
        near = range(max(first, nearest - STOP_BONUS), min(last, nearest + STOP_BONUS))
        best = min(near, key=lambda i: abs(places[i] - ideal) - _bonus(visible, places[i]))
        cuts.append(breaks[places[best]])
        first = best + 1
    return [text[start:end].strip() for start, end in itertools.pairwise([*cuts, len(text)])]


def balanced(parts: list[str]) -> list[str]:
    """The parts, with each pair of tags that a cut divides closed before it and opened after it."""
    codes_by_part = [codes.CODE.findall(part) for part in parts]
    all_codes = list(itertools.chain.from_iterable(codes_by_part))
    pairs = sorted(codes.tag_pairs(all_codes).items())
    results = []
    opening = ""
    for part, cut in zip(parts, itertools.accumulate(map(len, codes_by_part)), strict=True):
        divided_pairs = [(start, end) for start, end in pairs if start < cut <= end]
        closing = "".join(all_codes[end] for _, end in reversed(divided_pairs))
        results.append(opening + part + closing)
        opening = "".join(all_codes[start] for start, _ in divided_pairs)
    return results


def _breaks(text: str) -> tuple[str, dict[int, int]]:
    """The text without its tags, and for each place where that may be cut, the place in `text`."""
    in_codes = {
        i for code in codes.CODE.finditer(text) for i in range(code.start() + 1, code.end())
    }
    in_tags = {i for tag in codes.SUBTITLE_TAG.finditer(text) for i in range(*tag.span())}
    positions = [i for i in range(len(text)) if i not in in_tags]
    visible = "".join(text[i] for i in positions)
    first_word = len(visible) - len(visible.lstrip())
    last_word = len(visible.rstrip())
    breaks = {}
    for found in _BREAK.finditer(visible):
        place = found.start()
        if first_word < place < last_word:
            cut = positions[place - 1] + 1
            while text.startswith("</", cut) and cut in in_tags:  # it ends the words before it
                cut = text.index(">", cut) + 1
            if cut not in in_codes:
                breaks[place] = cut
    return visible, breaks


def _ideal_places(visible: str, sources: list[str]) -> list[float]:
    """Where the cuts would fall in proportion: within each sentence, if both have equally many."""
    parts = [codes.SUBTITLE_TAG.sub("", source) + " " for source in sources]
    source = "".join(parts)
    source_ends = _sentence_ends(source)
    ends = _sentence_ends(visible)
    if len(source_ends) != len(ends):
        source_ends = ends = []
    source_cuts = list(itertools.accumulate(map(len, parts[:-1])))
    ideal = np.interp(source_cuts, [0, *source_ends, len(source)], [0, *ends, len(visible) + 1])
    return list(map(float, ideal))


def _sentence_ends(text: str) -> list[int]:
    length = len(text.rstrip())
    return [end.end() for end in _SENTENCE_END.finditer(text) if end.end() < length]


def _bonus(visible: str, place: int) -> int:
    last = visible[max(0, place - 2) : place].strip()[-1:]
    if last and last in ".!?。！？":
        return STOP_BONUS
    return COMMA_BONUS if last and last in ",;:、，" else 0
