"""Translators' files: TMX, and XLIFF 1 and 2."""

import itertools
from collections.abc import Iterable, Iterator
from typing import IO, Any

from lxml import etree

from tf_introvnmt.data.formats.languages import matches
from tf_introvnmt.data.formats.reading import Pair, Reading
from tf_introvnmt.data.formats.tables import which_columns
from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS, too_long
from tf_introvnmt.errors import UserError

UNITS = "{*}tu", "{*}trans-unit", "{*}unit"
CODES = {"bpt", "ept", "it", "ph", "ut", "x"}  # what these hold is the original's markup, not text
PLACEHOLDERS = {"ph", "x"}
UNTRANSLATED = {"new", "needs-translation", "initial"}
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def memory_pairs(file: IO[bytes], reading: Reading) -> Iterator[Pair]:
    units = _units(file, reading.name)
    first = next(units, None)
    if first is None:
        raise UserError(
            f"{reading.name} holds no unit of TMX or XLIFF. If it is one side of a test set, "
            "give it and the other with --source and --target."
        )
    read = _tmx_pairs if _name(first) == "tu" else _xliff_pairs
    return read(itertools.chain([first], units), reading)


def _units(file: IO[bytes], name: str) -> Iterator[Any]:
    """Each unit, which is forgotten once it has been read."""
    options: Any = {"resolve_entities": "internal", "remove_comments": True, "remove_pis": True}
    try:
        for _, unit in etree.iterparse(file, tag=UNITS, **options):
            yield unit
            unit.clear()
            while unit.getprevious() is not None:
                del unit.getparent()[0]
    except etree.XMLSyntaxError as error:
        raise UserError(
            f"{name} is not valid XML, or needs an outside entity ({' '.join(error.msg.split())}). "
            "Correct it, or export it again."
        ) from None


def _tmx_pairs(units: Iterable[Any], reading: Reading) -> Iterator[Pair]:
    langs, seen, count = reading.langs, dict[str, None](), 0
    for unit in units:
        variants, where = unit.findall("{*}tuv"), f"Line {unit.sourceline} of {reading.name}"
        tags = [variant.get(XML_LANG) or variant.get("lang", "") for variant in variants]
        seen |= dict.fromkeys(tags)
        if not reading.langs and len({tag.casefold() for tag in seen}) > 2:
            raise which_columns(seen, reading.name)
        if not langs and len(tags) == 2:
            first = _declared_source(unit)
            langs = (tags[1], tags[0]) if matches(first, tags) == [1] else (tags[0], tags[1])
        found = [matches(wanted, tags) for wanted in langs or ("", "")]
        if not all(found) or found[0] == found[1]:
            reading.skipped["units without both languages"] += 1
            continue
        if any(len({tags[i].casefold() for i in side}) > 1 for side in found):
            raise which_columns(tags, where)
        for pair in itertools.product(*found):  # a language twice is two translations
            source, target = (_text(variants[i].find("{*}seg"), where) for i in pair)
            count += 1
            yield source, target
    if not count:
        raise which_columns(seen, reading.name)


def _declared_source(unit: Any) -> str:
    header = unit.getroottree().find("{*}header")
    return str(unit.get("srclang") or ("" if header is None else header.get("srclang", "")))


def _xliff_pairs(units: Iterable[Any], reading: Reading) -> Iterator[Pair]:
    first: list[str] = []
    for unit in units:
        where = f"Line {unit.sourceline} of {reading.name}"
        holders = [unit, *unit.iterancestors()]
        tags = [
            next((tag for holder in holders for key in keys if (tag := holder.get(key))), "")
            for keys in (("source-language", "srcLang"), ("target-language", "trgLang"))
        ]
        first = first or tags
        order = _order(tags, reading.langs or (first[0], first[1]))
        if order is None:
            raise which_columns(tags, where)
        for segment in unit.findall("{*}segment") or [unit]:
            elements = segment.find("{*}source"), segment.find("{*}target")
            texts = [_text(element, where) for element in elements]
            states = {each.get("state") for each in (segment, elements[1]) if each is not None}
            is_copy = texts[0] == texts[1] and states & UNTRANSLATED
            if is_copy or any(holder.get("translate") == "no" for holder in holders):
                reading.skipped["units marked as not translated"] += 1
            else:
                yield texts[order[0]], texts[order[1]]


def _order(tags: list[str], langs: tuple[str, str]) -> tuple[int, int] | None:
    """Which of a file's source and target is to be which side. A missing tag fits any language."""
    for order in (0, 1), (1, 0):
        wanted = zip(langs, order, strict=True)
        if all(not tags[i] or i in matches(language, tags) for language, i in wanted):
            return order
    return None


def _text(element: Any, where: str) -> str:
    """The text inside `element`, without its inline tags."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        tail = child.tail or ""
        if _name(child) not in CODES:
            parts.append(_text(child, where))
        elif _name(child) in PLACEHOLDERS and tail[:1].isalnum():
            parts.append(" ")  # it may stand for a line break
        parts.append(tail)
    if sum(map(len, parts)) > MAX_LINE_CHARACTERS:
        raise too_long(where)
    return "".join(parts)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
