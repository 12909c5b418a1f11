"""A file in one language: plain lines, IWSLT's `train.tags`, or mteval XML or SGML."""

import html.parser
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tf_introvnmt.console import note
from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS, read_lines, too_long
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath

_PROLOGUE = re.compile(r"\s*<[?!]")
_MTEVAL = re.compile(r"\s*(<\?.*?>)?\s*<(mteval|srcset|refset|tstset)[\s>]", re.IGNORECASE)
_FIRST_TALK = re.compile(r"\s*(<url>\s*http.*</url>|<doc docid=.*>)\s*$")
_TALK_METADATA = re.compile(
    r"\s*</?(doc|url|keywords|speaker|talkid|title|description|reviewer|translator)[\s>]"
)
# SGML as published has bare & and < in its text. All but the two tags that matter becomes text.
_BARE = re.compile(r"&(?!#?\w+;)|<(?!/?(?:doc|seg)[\s>])", re.IGNORECASE)


class Sentence(NamedTuple):
    text: str
    place: str | None = None  # in the format's own terms, which the other side must share
    document: str = ""  # the id of its document in a test set


def read_sentences(path: StrPath, encoding: str = "utf-8") -> Iterator[Sentence]:
    """Reads a file's sentences. Its format is known by its first lines, so a pipe may hold any."""
    lines = read_lines(path, encoding)
    head = []
    for line in itertools.islice(lines, 5):
        head.append(line)
        if _MTEVAL.match(line) or not _PROLOGUE.match(line):  # typed text is not waited for
            break
    lines = itertools.chain(head, lines)
    if head and _MTEVAL.match(head[-1]):
        yield from _segments(lines, str(path))
    elif head and _FIRST_TALK.match(head[-1]):
        yield from _talks(lines, str(path))
    else:
        yield from map(Sentence, lines)


def _talks(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    talk = 0
    number = 0  # of the line within its talk
    skipped = 0
    for line in lines:
        if tag := _TALK_METADATA.match(line):
            skipped += 1
            if tag[1] == "url":
                talk += 1
                number = 0
        else:
            number += 1
            yield Sentence(line.strip(), f"line {number} of talk {talk}")
    note(f"{name}: skipped {skipped:,} lines of talks' titles and other tags.")


def _segments(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    parser = _SegmentParser(name)
    for line in lines:
        parser.feed(_BARE.sub(lambda bare: html.escape(bare[0]), line + "\n"))
        yield from parser.found
        parser.found.clear()
    parser.check_closed()


class _SegmentParser(html.parser.HTMLParser):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.document = ""
        self.place = ""
        self.documents = 0
        self.found: list[Sentence] = []
        self.parts: list[str] | None = None  # of the open segment
        self.length = 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.check_closed()
        if tag == "doc":
            self.document = dict(attrs).get("docid") or ""
            self.documents += 1
        else:
            self.place = f"segment {dict(attrs).get('id')} of document {self.documents}"
            self.parts = []
            self.length = 0

    def handle_data(self, data: str) -> None:
        if self.parts is not None:
            self.parts.append(data)
            self.length += len(data)
            if self.length > MAX_LINE_CHARACTERS:
                raise too_long(f"In {self.name}, {self.place}")

    def handle_endtag(self, tag: str) -> None:
        if tag == "seg" and self.parts is not None:
            text = "".join(self.parts).strip().replace("\n", " ")
            self.found.append(Sentence(text, self.place, self.document))
            self.parts = None

    def check_closed(self) -> None:
        if self.parts is not None:
            raise UserError(
                f"In {self.name}, {self.place} has no </seg>. Add it, or get the file again."
            )
