"""The content of an XLIFF source as a text with simple tags, and a target from its translation."""

import copy
import re
from typing import Any, NamedTuple

from lxml import etree

from tf_introvnmt.data.readers.inline_codes import local_name
from tf_introvnmt.documents import codes

# These hold text to translate. Any other element is copied whole.
CONTAINERS = {"g", "mrk", "pc"}
# For each empty code that starts a span, the one that ends it. Angular names its <x/> so instead.
SPAN_ENDS = {"bpt": "ept", "bx": "ex", "sc": "ec", "sm": "em"}

_TAG = re.compile(r"(<x\d+/>|</?g\d+>)")
_WRAPPED_LINE = re.compile(r"(?<![ \t])[ \t]*\n[ \t]\s*")


class _Edge(NamedTuple):
    span: tuple[str, str]  # which its start and its end share
    is_start: bool


class InlineText:
    """A source, in which <x1/> stands for a single code and <g2>...</g2> for a pair.

    Attributes:
        text: What is to be translated.
    """

    def __init__(self, source: Any, keeps_spaces: bool) -> None:
        self._numbers = codes.unused_numbers(source.itertext())
        self._elements: dict[str, Any] = {}  # by tag; the end tag of a container has None
        self._fixed: list[str] = []  # the tags that must keep their order
        self.text = self._content(source)
        if not keeps_spaces:  # then a line break with an indentation is only the XML's layout
            self.text = _WRAPPED_LINE.sub(" ", self.text)

    def spellings(self) -> dict[str, str]:
        """What a person knows each tag by: its code's own text, or else its element and id."""
        return {
            tag: code.get("equiv-text") or code.text or f"<{local_name(code)} id={code.get('id')}>"
            for tag, code in self._elements.items()
            if tag.endswith("/>")
        }

    def repeats_codes(self, translation: str) -> bool:
        tags = self._tags(translation)
        return len(set(tags)) < len(tags)

    def fill(self, target: Any, translation: str) -> None:
        """Replaces the content of `target`. The translation has every tag, well nested."""
        target[:] = []
        target.text = None
        parents = [target]
        last = None  # the element that the next text follows, if it is not its parent's first
        texts: list[str] = []
        for piece in [*self._in_order(_TAG.split(translation)), None]:
            if piece is not None and piece not in self._elements:
                texts.append(piece)
                continue
            if last is None:
                parents[-1].text = "".join(texts)
            else:
                last.tail = "".join(texts)
            texts = []
            if piece is None:
                break
            original = self._elements[piece]
            if original is None:
                last = parents.pop()
            elif _is_container(original):
                parents.append(etree.SubElement(parents[-1], original.tag, original.attrib))
                last = None
            else:
                last = copy.deepcopy(original)
                parents[-1].append(last)

    def _tags(self, text: str) -> list[str]:
        return [tag for tag in _TAG.findall(text) if tag in self._elements]

    def _in_order(self, pieces: list[str]) -> list[str]:
        fixed = set(self._fixed)
        if sum(piece in fixed for piece in pieces) != len(fixed):
            return pieces
        in_order = iter(self._fixed)
        return [next(in_order) if piece in fixed else piece for piece in pieces]

    def _content(self, element: Any) -> str:
        children = list(element)
        pairs = _span_pairs(children)
        end_tags: dict[int, str] = {}
        pieces = [element.text or ""]
        for index, child in enumerate(children):
            if index in end_tags:
                pieces.append(self._register(end_tags[index], child))
            elif index in pairs:
                number = next(self._numbers)
                end_tags[pairs[index]] = f"</g{number}>"
                pieces.append(self._register(f"<g{number}>", child))
            elif _is_container(child):
                number = next(self._numbers)
                pieces.append(self._register(f"<g{number}>", child))
                pieces.append(self._content(child))
                pieces.append(self._register(f"</g{number}>", None))
            else:
                pieces.append(self._register(f"<x{next(self._numbers)}/>", child))
                if _edge(child) or child.get("canReorder") in ("no", "firstNo"):
                    self._fixed.append(pieces[-1])
            pieces.append(child.tail or "")
        return "".join(pieces)

    def _register(self, tag: str, element: Any) -> str:
        self._elements[tag] = element
        return tag


def _is_container(element: Any) -> bool:
    if local_name(element) not in CONTAINERS or not (element.text or len(element)):
        return False
    return bool(element.get("translate") != "no" and element.get("mtype") != "protected")


def _edge(element: Any) -> _Edge | None:
    """None for a code that neither starts nor ends a span."""
    name = local_name(element)
    identifier = element.get("startRef") or element.get("rid") or element.get("id") or ""
    if name in SPAN_ENDS:
        return _Edge((SPAN_ENDS[name], identifier), is_start=True)
    if name in SPAN_ENDS.values():
        return _Edge((name, identifier), is_start=False)
    if name == "x" and (angular := re.fullmatch(r"(START|CLOSE)_(.+?)(_\d+)?", identifier)):
        return _Edge((name, angular[2]), is_start=angular[1] == "START")
    return None


def _span_pairs(siblings: list[Any]) -> dict[int, int]:
    """The index of each span's end, by that of its start."""
    names: dict[tuple[str, str], int] = {}
    tags = []
    for edge in map(_edge, siblings):
        if edge is None:
            tags.append("")
        else:
            name = names.setdefault(edge.span, len(names))
            tags.append(f"<{name}>" if edge.is_start else f"</{name}>")
    return codes.tag_pairs(tags)
