"""ICU messages that choose between branches, as {n, plural, one {# file} other {# files}} does.

The words around a choice are moved into its branches, so that each is a whole sentence.
"""

import re
from typing import Any, NamedTuple

import pyicumessageformat

from tf_introvnmt.documents import codes
from tf_introvnmt.documents.languages import numbers_by_category
from tf_introvnmt.documents.memory import Translation, TranslationMemory, all_remarks
from tf_introvnmt.documents.texts import Count, split_margins, translate_text

MAX_DEPTH = 10
MAX_GROWTH = 30  # of a message, when the words around its choices are repeated in each branch
SYNTAX_CHARACTERS = 10  # about as many as a branch needs besides its sentence
CATEGORIES = "zero", "one", "two", "few", "many", "other"

_CHOICE = re.compile(r"\{\s*\w+\s*,\s*(?:plural|selectordinal|select)\s*,")
_PARSER = pyicumessageformat.Parser({"include_indices": True, "maximum_depth": MAX_DEPTH + 1})


class InvalidMessage(Exception):
    """Its text is a remark for the reviewer."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"This ICU message is not translated ({cause:.200}).")


class _Argument(NamedTuple):
    name: str
    spelling: str  # such as {name} or {n, number}


class _Hash(NamedTuple):
    """A #, which is the number of the plural around it."""

    name: str
    offset: int


class _Choice(NamedTuple):
    name: str
    kind: str  # plural, selectordinal or select
    offset: int
    branches: dict[str, list["_Part"]]


_Part = str | _Argument | _Hash | _Choice


class _Branch(NamedTuple):
    parts: list[_Part]
    sample: int | None  # a number for which it is chosen


def has_choice(text: str) -> bool:
    return bool(_CHOICE.search(text))


def translate_icu(text: str, memory: TranslationMemory) -> Translation:
    """The message, with a branch for each plural form of the target language too.

    Raises:
        InvalidMessage: It has a syntax error, or too many branches.
    """
    before, body, after = split_margins(text)
    try:
        parts = _parts(_PARSER.parse(body), body, None)
    except SyntaxError as error:
        raise InvalidMessage(str(error)) from None
    writer = _Writer(memory, MAX_GROWTH * len(body))
    message = writer.message(parts, None, {})
    return Translation(before + message + after, all_remarks(writer.sentences))


def _parts(nodes: list[Any], text: str, parent: Any) -> list[_Part]:
    """The parser's `nodes`, which lie in a branch of `parent` or at the top."""
    parts: list[_Part] = []
    for node in nodes:
        if isinstance(node, str):
            parts.append(node)
        elif node.get("hash"):
            parts.append(_Hash(node["name"], parent["offset"]))
        elif "options" in node:
            branches = {key: _parts(each, text, node) for key, each in node["options"].items()}
            parts.append(_Choice(node["name"], node["type"], node.get("offset", 0), branches))
        else:
            parts.append(_Argument(node["name"], text[node["start"] : node["end"]]))
    return parts


class _Writer:
    def __init__(self, memory: TranslationMemory, max_characters: int) -> None:
        self._memory = memory
        self._characters_left = max_characters
        self.sentences: list[Translation] = []

    def message(
        self, parts: list[_Part], parent: _Choice | None, samples: dict[str, int], depth: int = 0
    ) -> str:
        """The translation of `parts`, given a sample for the number of each plural around them."""
        index = next((i for i, part in enumerate(parts) if isinstance(part, _Choice)), None)
        if index is None:
            return self._sentence(parts, parent, samples)
        choice = parts[index]
        assert isinstance(choice, _Choice)
        if depth == MAX_DEPTH:
            raise InvalidMessage(f"a sentence of it depends on over {MAX_DEPTH} choices")
        written = [f"offset:{choice.offset}"] if choice.offset else []
        for selector, branch in _branches(choice, self._memory).items():
            whole = [*parts[:index], *branch.parts, *parts[index + 1 :]]
            sample = {} if branch.sample is None else {choice.name: branch.sample}
            message = self.message(whole, choice, samples | sample, depth + 1)
            written.append(f"{selector} {{{message}}}")
        return f"{{{choice.name}, {choice.kind}, {' '.join(written)}}}"

    def _sentence(self, parts: list[_Part], parent: _Choice | None, samples: dict[str, int]) -> str:
        numbers = codes.unused_numbers(part for part in parts if isinstance(part, str))
        spellings = {}
        shown = []
        count = None
        for part in parts:
            if isinstance(part, _Argument | _Hash):
                is_simple = isinstance(part, _Argument) and re.fullmatch(r"\{\w+\}", part.spelling)
                stand_in = f"{{{part.name}}}" if is_simple else f"<x{next(numbers)}/>"
                spellings[stand_in] = _spelling(part, parent)
                if part.name in samples and (count is None or isinstance(part, _Hash)):
                    count = Count(stand_in, samples[part.name])
                shown.append(stand_in)
            else:
                shown.append(str(part))
        sentence = "".join(shown)
        self._characters_left -= (
            len(sentence) + sum(map(len, spellings.values())) + SYNTAX_CHARACTERS
        )
        if self._characters_left < 0:
            raise InvalidMessage("it has too many combinations of branches")
        translation = translate_text(sentence, self._memory, count=count)
        self.sentences.append(translation.quoting(spellings))
        is_in_plural = parent is not None and parent.kind != "select"
        pieces = re.split(r"(\{\w+\}|<x\d+/>)", translation.text)
        return _joined(pieces, spellings, is_in_plural)


def _branches(choice: _Choice, memory: TranslationMemory) -> dict[str, _Branch]:
    """The source's branches, and those that the target language needs besides."""
    branches = {selector: _Branch(parts, None) for selector, parts in choice.branches.items()}
    if choice.kind == "select":
        return branches
    is_ordinal = choice.kind == "selectordinal"
    source_numbers = numbers_by_category(memory.source_language, is_ordinal)
    source_numbers = source_numbers or numbers_by_category("en", is_ordinal)
    target_numbers = numbers_by_category(memory.target_language, is_ordinal)
    source_category = {n: category for category, ns in source_numbers.items() for n in ns}
    other = choice.branches["other"]

    def parts_for(number: int) -> list[_Part]:
        return choice.branches.get(source_category[number], other)

    # Without the target's forms, the source's are the best guess.
    for category, all_numbers in (target_numbers or source_numbers).items():
        numbers = [n for n in all_numbers if f"={n + choice.offset}" not in choice.branches]
        if len(numbers) > 1 and _shows_number(other, choice):
            # "A file" cannot serve a form that 21 takes too, as Russian's "one" does.
            numbers = [n for n in numbers if _shows_number(parts_for(n), choice)]
        if numbers and (target_numbers or category in branches):
            sample = next((n for n in numbers if source_category[n] == category), numbers[0])
            branches[category] = _Branch(parts_for(sample), sample)
    exact = [selector for selector in branches if selector not in CATEGORIES]
    return {each: branches[each] for each in (*exact, *CATEGORIES) if each in branches}


def _shows_number(parts: list[_Part], choice: _Choice) -> bool:
    return any(isinstance(part, _Argument | _Hash) and part.name == choice.name for part in parts)


def _spelling(part: _Argument | _Hash, parent: _Choice | None) -> str:
    """A # means its number only directly inside its own plural. Elsewhere it is spelt out."""
    if isinstance(part, _Argument):
        return part.spelling
    if parent and parent.kind != "select" and (parent.name, parent.offset) == part:
        return "#"
    if part.offset:
        return f"{{{part.name}, plural, offset:{part.offset} other {{#}}}}"
    return f"{{{part.name}, number}}"


def _joined(pieces: list[str], spellings: dict[str, str], is_in_plural: bool) -> str:
    """The arguments among `pieces` as they are spelt, and the text between them quoted."""
    written = []
    text: list[str] = []
    for piece in pieces:
        if piece in spellings:
            written += [_quoted("".join(text), is_in_plural), spellings[piece]]
            text = []
        else:
            text.append(piece)
    return "".join([*written, _quoted("".join(text), is_in_plural)])


def _quoted(text: str, is_in_plural: bool) -> str:
    """The text, with nothing left that ICU would take for syntax. "It's" stays as it is."""
    special = "{}#" if is_in_plural else "{}"

    def quote(run: re.Match[str]) -> str:
        doubled = run[0].replace("'", "''")
        apostrophes = len(doubled) - len(doubled.lstrip("'"))
        rest = doubled[apostrophes:]
        return doubled[:apostrophes] + (f"'{rest}'" if rest else "")

    return re.sub(rf"(?!'[\w ])[{special}']+", quote, text)
