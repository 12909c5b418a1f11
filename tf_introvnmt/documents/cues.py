"""Finds the cues among the lines of an SRT or WebVTT file."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from webvtt.errors import MalformedCaptionError
from webvtt.models import Timestamp
from webvtt.srt import SRTCueBlock
from webvtt.vtt import WebVTTCommentBlock, WebVTTCueBlock, WebVTTRegionBlock, WebVTTStyleBlock

from tf_introvnmt.documents.document import Document
from tf_introvnmt.errors import UserError

_TIMING_EXAMPLES = {"SRT": "00:00:01,000 --> 00:00:02,500", "WebVTT": "00:01.000 --> 00:02.500"}
_LIKE_TIMINGS = re.compile(r"\s*\d+:\d+[:.,]\d.{0,20}(?:->|\d:\d\d:\d)|\s*\d+:\d+:\d+[.,]\d")


class Cue(NamedTuple):
    start: float  # in seconds
    end: float
    text_lines: range  # indices into the file's lines


def srt_cues(lines: list[str], document: Document) -> list[Cue]:
    cues: list[Cue] = []
    blocks = list(_blocks(lines))
    for block, following in itertools.zip_longest(blocks, blocks[1:]):
        first_line = lines[block.start].strip()
        if cue := _cue(lines, block, SRTCueBlock.CUE_TIMINGS_PATTERN, "SRT", document):
            cues.append(cue)
        elif cues and not first_line.isdigit():  # players show text after an empty line too
            cues.append(cues[-1]._replace(text_lines=block))
        elif not (len(block) == 1 and following and "-->" in lines[following.start]):
            raise _no_timings(document, block.start + first_line.isdigit(), "SRT")
    return cues


def vtt_cues(lines: list[str], document: Document) -> list[Cue]:
    if not re.match(r"WEBVTT(\s|$)", lines[0]):
        raise document.damaged(1, "WebVTT", "it is not WEBVTT", "Begin the file with that word.")
    cues: list[Cue] = []
    for block in itertools.islice(_blocks(lines), 1, None):
        block_lines = [lines[index].strip() for index in block]
        other_kinds = WebVTTCommentBlock, WebVTTStyleBlock, WebVTTRegionBlock
        if not WebVTTCueBlock.is_valid(block_lines) and any(
            kind.is_valid(block_lines) for kind in other_kinds
        ):
            continue
        cue = _cue(lines, block, WebVTTCueBlock.CUE_TIMINGS_PATTERN, "WebVTT", document)
        if cue is None:
            if not cues or lines[block.start - 1] == "":
                raise _no_timings(document, block.start, "WebVTT")
            cue = cues[-1]._replace(text_lines=block)  # a line of spaces does not end a cue
        cues.append(cue)
    return cues


def _blocks(lines: list[str]) -> Iterator[range]:
    """Runs of lines with text. A cue starts a new one even where no empty line is before it."""
    for is_blank, run in itertools.groupby(range(len(lines)), lambda i: not lines[i].strip()):
        if is_blank:
            continue
        indices = list(run)
        start = indices[0]
        for index in indices[1:]:
            has_identifier = index == start + 1 and not re.search("-->|^WEBVTT", lines[start])
            if _LIKE_TIMINGS.match(lines[index]) and "-->" in lines[index] and not has_identifier:
                end = index - 1 if lines[index - 1].strip().isdigit() else index
                yield range(start, end)
                start = end
        yield range(start, indices[-1] + 1)


def _cue(
    lines: list[str], block: range, pattern: re.Pattern[str], kind: str, document: Document
) -> Cue | None:
    """None for a block that has nothing like timings."""
    for index in block[:2]:
        if timings := pattern.match(lines[index]):
            try:
                start, end = map(_seconds, timings.groups())
            except MalformedCaptionError:
                raise _no_timings(document, index, kind) from None
            return Cue(start, end, range(index + 1, block.stop))
        if _LIKE_TIMINGS.match(lines[index]):
            raise _no_timings(document, index, kind)
    return None


def _seconds(timestamp: str) -> float:
    time = Timestamp.from_string(timestamp.replace(",", "."))
    return 3600 * time.hours + 60 * time.minutes + time.seconds + time.milliseconds / 1000


def _no_timings(document: Document, index: int, kind: str) -> UserError:
    remedy = f"Write them as in {_TIMING_EXAMPLES[kind]}."
    return document.damaged(index + 1, kind, "a cue's times are missing or misspelt", remedy)
