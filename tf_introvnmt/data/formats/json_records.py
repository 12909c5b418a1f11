"""JSON Lines and JSON arrays: an object for each pair, flat or with a `translation` in it."""

import functools
import json
import re
from collections.abc import Iterator
from typing import Any

from tf_introvnmt.data.formats.columns import named_columns, which_columns
from tf_introvnmt.data.formats.languages import matches
from tf_introvnmt.data.formats.reading import CorpusFile, Layout, Record
from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS
from tf_introvnmt.errors import UserError

_DECODER = json.JSONDecoder()
_WHITESPACE = re.compile(r"\s*")


def json_records(text: Iterator[str], file: CorpusFile) -> Iterator[Record]:
    """The first object decides the keys, so that one with its keys in another order cannot swap."""
    scanner = _Scanner(text, file)
    is_array = scanner.take("[")
    keys: list[str] = []
    spellings = functools.lru_cache(maxsize=256)(matches)
    for where, whole, spelt in scanner.items() if is_array else scanner.objects():
        fields = _translation(whole)
        names = tuple(fields)
        if not keys:
            columns = named_columns(names, file.langs, where)
            if columns is None:
                raise which_columns(names, where)
            keys = [names[i] for i in columns]
            file.note_source(keys[0])
            width = len(whole) if fields is whole else len(whole) - 1 + len(fields)
            file.layout = Layout("json" if is_array else "jsonl", width)
        found = [spellings(key, names) for key in keys]
        source, target = (fields[names[i[0]]] if len(i) == 1 else None for i in found)
        yield Record(sentence(source, where), sentence(target, where), text=spelt)


def _translation(whole: dict[str, Any]) -> dict[str, Any]:
    for key, value in whole.items():
        if key.casefold() == "translation" and isinstance(value, dict):
            return value
    return whole


def sentence(value: object, where: str) -> str:
    """The text of a field, which may be a number or null too."""
    if isinstance(value, list | dict | bool):
        raise UserError(f"{where} has {value!r:.40} for a sentence. Give a string.")
    return "" if value is None else str(value).encode(errors="replace").decode()


def _no_object(where: str, detail: str) -> UserError:
    return UserError(
        f"{where} is not a JSON object {detail}. Write one for each pair, as in "
        '{"en": "Hi", "de": "Hallo"}, on lines of their own or in one array.'
    )


class _Scanner:
    """Hands a long text to Python's JSON parser an object at a time, so memory stays small."""

    def __init__(self, parts: Iterator[str], file: CorpusFile) -> None:
        self._parts, self._file = parts, file
        self._text, self._position, self._line = "", 0, 1
        self._has_more = True

    def objects(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        """For each object of JSON Lines: where it is, its value and its text."""
        while self._next_character():
            yield self._object()

    def items(self) -> Iterator[tuple[str, dict[str, Any], str]]:
        """As `objects`, for an array whose [ has been taken."""
        while not self.take("]"):
            yield self._object()
            if not self.take(",") and self._next_character() != "]":
                raise self._invalid("a comma or the closing ] is missing")
        if self._next_character():
            raise self._invalid("there is more after the array")

    def take(self, character: str) -> bool:
        """Passes over `character`, if it comes next."""
        is_next = self._next_character() == character
        self._position += is_next
        return is_next

    def _object(self) -> tuple[str, dict[str, Any], str]:
        where = self._file.line(self._line)
        start = self._position
        try:
            value, end = _DECODER.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            is_cut_off = error.pos - start > MAX_LINE_CHARACTERS / 2 or "Unterminated" in error.msg
            if self._has_more and is_cut_off:
                raise _no_object(where, f"of up to {MAX_LINE_CHARACTERS:,} characters") from None
            raise _no_object(where, f"({error.msg.removesuffix(' at')})") from None
        except (ValueError, RecursionError):
            raise _no_object(where, "of an ordinary depth, with ordinary numbers") from None
        if not isinstance(value, dict):
            raise _no_object(where, f"but {self._text[start:end]:.40}")
        self._advance(end)
        return where, value, self._text[start:end]

    def _next_character(self) -> str:
        """Passes over whitespace, and reads as far ahead as an object may be long."""
        while True:
            if whitespace := _WHITESPACE.match(self._text, self._position):
                self._advance(whitespace.end())
            if not self._has_more or len(self._text) - self._position >= MAX_LINE_CHARACTERS:
                return self._text[self._position : self._position + 1]
            self._read_ahead()

    def _read_ahead(self) -> None:
        parts = [self._text[self._position :]]
        length = 0
        while self._has_more and length < MAX_LINE_CHARACTERS:
            parts.append(next(self._parts, ""))
            length += len(parts[-1])
            self._has_more = bool(parts[-1])
        self._text, self._position = "".join(parts), 0

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _invalid(self, cause: str) -> UserError:
        return UserError(
            f"{self._file.line(self._line)} is not valid JSON: {cause}. Correct it, or export the "
            "file again."
        )
