"""What each speaker says in a cue, apart from the dashes, names and tags around it."""

# ruff: noqa: RUF001 (the punctuation of other scripts is meant)

import re
from typing import NamedTuple

from tf_introvnmt.documents import codes

_TAG = codes.SUBTITLE_TAG.pattern
_DASH = r"[-‐–—](?!\d)|>>|&gt;&gt;"
_NAME = r"[A-ZÀ-Þ][A-ZÀ-Þ0-9 .'#-]{1,30}:(?=\s|$)"
_ELLIPSIS = r"\.\.\.|…"
_NEW_SPEAKER = re.compile(rf"(?:\s|(?!<v[ .]){_TAG})*+(?:{_DASH}|{_NAME}|<v[ .])")
_PREFIX_PART = re.compile(rf"\s+|{_TAG}|{_DASH}|{_NAME}|{_ELLIPSIS}|[♪♫]")
_SUFFIX_PART = re.compile(rf"\s+|{_TAG}|[♪♫]|(?P<text>.)")
_SOUND = re.compile(r"\[[^][]*\]|\([^()]*\)")
# As in "- Yes. - No.", where two speakers share a line.
_DASH_IN_LINE = re.compile(r"(?<=[.!?…]) (?=[-–—] ?[^\W\d])")


class Turn(NamedTuple):
    prefix: str
    lines: list[str]  # the words, as they were broken into lines
    suffix: str  # with what separates it from the cue's next turn

    @property
    def text(self) -> str:
        return " ".join(self.lines)

    @property
    def is_sound(self) -> bool:
        """Whether this is a song or a sound such as [door slams], and so no part of a sentence."""
        return bool(_SOUND.fullmatch(self.text) or re.search("[♪♫]", self.prefix + self.suffix))

    @property
    def speaker(self) -> str:
        """What marks it as a speaker's, which is empty if nothing does."""
        return "".join(re.findall(rf"<v[ .][^<>]*>|{_NAME}|{_DASH}", _without_styles(self.prefix)))


def turns_of(lines: list[str]) -> list[Turn]:
    """The turns of a cue with these lines."""
    texts: list[list[str]] = []
    follows_sound = False
    for line in lines:
        is_sound = bool(_SOUND.fullmatch(codes.SUBTITLE_TAG.sub("", line).strip("-–— ")))
        if not texts or is_sound or follows_sound or _NEW_SPEAKER.match(line):
            texts.append([])
        first, *others = _DASH_IN_LINE.split(line) if _NEW_SPEAKER.match(line) else [line]
        texts[-1].append(first)
        for other in others:
            texts[-1].append(" ")
            texts.append([other])
        texts[-1].append("\n")
        follows_sound = is_sound
    return [_turn("".join(pieces)) for pieces in texts]


def _without_styles(prefix: str) -> str:
    return re.sub(rf"(?!<v[ .])(?:{_TAG})", "", prefix)


def _turn(text: str) -> Turn:
    start = 0
    while part := _PREFIX_PART.match(text, start):
        start = part.end()
    words = (part for part in _SUFFIX_PART.finditer(text, start) if part["text"])
    end = max((part.end() for part in words), default=start)
    # A tag whose partner lies among the words belongs with them.
    tags = list(codes.SUBTITLE_TAG.finditer(text))
    pairs = codes.tag_pairs([tag[0] for tag in tags])
    for opening, closing in ((tags[i], tags[j]) for i, j in pairs.items()):  # from the inside out
        if start <= opening.start() < end or start <= closing.start() < end:
            start = min(start, opening.start())
            end = max(end, closing.end())
    lines = [line.strip() for line in text[start:end].split("\n")]
    return Turn(text[:start], lines, text[end:])
