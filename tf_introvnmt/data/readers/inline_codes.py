"""The text of a segment of TMX or XLIFF, with its inline codes made plain.

Formatting, which comes in pairs of codes, is dropped. A code that stands alone is either a
character, such as a line break, or a placeholder, which stays in the text.
"""

import html
import itertools
import re
from collections.abc import Mapping
from typing import Any

from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS, too_long
from tf_introvnmt.data.readers.reading import Pair, single_spaced

FORMATTING = {"bpt", "ept", "it", "ut"}  # what these hold is the original's markup, and not text
STANDALONE = {"ph", "x"}

# The characters that a standalone code may stand for, by its type or else by its original markup.
CHARACTER_CODES = {
    " ": re.compile(
        r"(x-|xlf:)?(html-)?([lpc]b|br|tab|(line|page|column)[-_ ]?break)"
        r"|<(\w+:)?(br|cr|tab|line-?break)\b[^>]*>|\\[nrt]|\{?\\(line|par|tab) ?\}?",
        re.IGNORECASE,
    ),
    "": re.compile(
        r"(x-|<(\w+:)?)?(shy|(soft|optional|discretionary)[-_ ]?hyphen)\s*/?>?|\{?\\-\}?|\xad",
        re.IGNORECASE,
    ),
    "-": re.compile(r"(x-|<(\w+:)?)?non?[-_ ]?break(ing)?[-_ ]?hyphen\s*/?>?|\\_", re.IGNORECASE),
}
# Markup that can be told from the words around it: {0}, {{ name }}, %s, $1, <img> or [name].
_RECOGNIZABLE = re.compile(r"\$?\{.{0,98}\}|<.{1,98}>|\[.{1,98}\]|[%$]\S{1,98}")


def local_name(element: Any) -> str:
    """An element's name without its namespace."""
    return str(element.tag).rpartition("}")[2]


def plain_pair(source: Any, target: Any, originals: Mapping[str, str], where: str) -> Pair:
    """The texts of two elements, either of which may be None.

    Args:
        source: The source's segment.
        target: Its translation, in which a placeholder is spelt as it is in the source.
        originals: The markup of those codes that only refer to it, by id.
        where: The place of the two, for a message.
    """
    sides = [[] if side is None else _parts(side, originals) for side in (source, target)]
    if any(isinstance(part, _Placeholder) for parts in sides for part in parts):
        _spell_placeholders(*sides)
    source_text, target_text = (single_spaced("".join(map(str, parts))) for parts in sides)
    if max(len(source_text), len(target_text)) > MAX_LINE_CHARACTERS:
        raise too_long(where)
    return source_text, target_text


class _Placeholder:
    def __init__(self, key: str | None, markup: str) -> None:
        self.key = key  # which pairs it with the other side's
        self.spelling = markup if _RECOGNIZABLE.fullmatch(markup) else ""

    def __str__(self) -> str:
        return self.spelling


def _parts(element: Any, originals: Mapping[str, str]) -> list[str | _Placeholder]:
    parts: list[str | _Placeholder] = [element.text or ""]
    for child in element:
        name = local_name(child)
        if name in STANDALONE:
            parts.append(_standalone(child, originals))
        elif name == "cp":  # a character that XML cannot hold
            parts.append(_character(child.get("hex", "")))
        elif name not in FORMATTING and not _is_deleted(child):
            parts += _parts(child, originals)
        parts.append(child.tail or "")
    return parts


def _is_deleted(element: Any) -> bool:
    """Whether this is a tracked deletion, as Trados or memoQ marks one."""
    change = next((value for key, value in element.items() if key.endswith("tctype")), None)
    return element.get("mtype") == "x-sdl-deleted" or change == "del"


def _character(hexadecimal: str) -> str:
    try:
        character = chr(int(hexadecimal, 16))
    except (ValueError, OverflowError):
        return " "
    return character if character.isprintable() else " "


def _standalone(code: Any, originals: Mapping[str, str]) -> str | _Placeholder:
    candidates = (
        code.get("equiv-text") or code.get("equiv"),
        "".join(code.itertext()),
        originals.get(code.get("dataRef") or code.get("id")),
        code.get("disp"),
    )
    markups = [markup.strip(" ") or markup for markup in candidates if markup]
    kinds = [code.get(name, "") for name in ("ctype", "subType", "type")]
    for character, pattern in CHARACTER_CODES.items():
        if any(pattern.fullmatch(html.unescape(each)) for each in (*kinds, *markups)):
            return character
    for markup in markups:
        text = html.unescape(markup)
        if text.isspace() or (len(text) == 1 and len(markup) > 1):  # as &nbsp; and &amp; are
            return text
    markup = next(filter(_RECOGNIZABLE.fullmatch, markups), "")
    return _Placeholder(code.get("x") or code.get("id"), markup)


def _spell_placeholders(source: list[str | _Placeholder], target: list[str | _Placeholder]) -> None:
    """Numbers those without a spelling as {1} and so on, and spells the target's like the source's.

    A target's placeholder is the source's with the same markup, or else with the same key. Those
    without a key are paired in their order.
    """
    taken = set(re.findall(r"\{\d+\}", "".join(map(str, source + target))))
    numbers = (f"{{{n}}}" for n in itertools.count(1) if f"{{{n}}}" not in taken)
    by_key: dict[str | int, str] = {}
    in_source: set[str] = set()
    for side in source, target:
        positions = itertools.count()
        for part in side:
            if not isinstance(part, _Placeholder):
                continue
            key = part.key or next(positions)
            if side is source:
                part.spelling = part.spelling or by_key.get(key) or next(numbers)
                by_key[key] = part.spelling
                in_source.add(part.spelling)
            elif part.spelling not in in_source:
                part.spelling = by_key.get(key) or part.spelling or next(numbers)
