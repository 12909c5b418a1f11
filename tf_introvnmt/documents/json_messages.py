"""Nested JSON message files. Each string is replaced where it stands, so all else is as it was."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from tf_introvnmt.documents import icu
from tf_introvnmt.documents.document import Document, Tally, TranslatedDocument
from tf_introvnmt.documents.languages import numbers_by_category
from tf_introvnmt.documents.memory import Translation, TranslationMemory
from tf_introvnmt.documents.messages import translate_message
from tf_introvnmt.documents.texts import Count
from tf_introvnmt.errors import UserError

MAX_DEPTH = 100
# Chrome's and FormatJS's files have a record for each message, of which only one field is text.
MESSAGE_FIELDS = {"message", "defaultMessage"}
RECORD_FIELDS = {*MESSAGE_FIELDS, "description", "placeholders", "id"}

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*:)?|[][{},]')
_COUNT = re.compile(r"\{\{\s*count\s*\}\}|%?\{count\}")


class _String(NamedTuple):
    path: tuple[str | int, ...]  # the keys and indices that lead to it
    value: str
    start: int
    end: int
    line: int


def translate_json(document: Document, memory: TranslationMemory) -> TranslatedDocument:
    text = document.text()
    has_records = _has_records(_parse(text, document))
    strings = list(_strings(text, document))
    is_icu = any(icu.has_choice(string.value) for string in strings)
    is_escaped = text.isascii() and bool(re.search(r"\\u(?!00[0-7])", text))
    tally = Tally()
    pieces = []
    position = 0
    for string in strings:
        translation = Translation(string.value)
        if _is_message(string.path, has_records):
            translation = _translate(string, memory, is_icu)
        if translation.remarks:
            tally.note(
                string.line, translation.remarks, ".".join(f"{key!s:.80}" for key in string.path)
            )
        if translation.text == string.value:
            tally.kept += 1
            continue
        tally.translated += 1
        pieces.append(text[position : string.start])
        pieces.append(json.dumps(translation.text, ensure_ascii=is_escaped))
        position = string.end
    return tally.result(document, "".join(pieces) + text[position:])


def _parse(text: str, document: Document) -> Any:
    try:
        return json.loads(text, parse_int=float)  # an int of 5,000 digits would be refused
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        remedy = "Correct it. JSON allows no comments, and no comma after the last item."
        raise document.damaged(error.lineno, "JSON", cause, remedy) from None
    except RecursionError:
        raise _too_deep(document) from None


def _too_deep(document: Document) -> UserError:
    return UserError(f"{document.name} is nested over {MAX_DEPTH} levels deep. Flatten it.")


def _strings(text: str, document: Document) -> Iterator[_String]:
    """Each string that is no key, of a text that is valid JSON."""
    path: list[str | int] = []
    line = 1
    counted_to = 0
    for token in _TOKEN.finditer(text):
        if token["colon"]:
            path[-1] = json.loads(token["string"])
        elif token["string"]:
            line += text.count("\n", counted_to, token.start())
            counted_to = token.start()
            yield _String(tuple(path), json.loads(token[0]), token.start(), token.end(), line)
        elif token[0] in "[{":
            path.append(0)
            if len(path) > MAX_DEPTH:
                raise _too_deep(document)
        elif token[0] in "]}":
            path.pop()
        elif isinstance(path[-1], int):
            path[-1] += 1


def _has_records(root: Any) -> bool:
    if not isinstance(root, dict | list):
        return False
    records = root.values() if isinstance(root, dict) else root
    return all(
        isinstance(record, dict) and MESSAGE_FIELDS & record.keys() and set(record) <= RECORD_FIELDS
        for record in records
    )


def _is_message(path: tuple[str | int, ...], has_records: bool) -> bool:
    if has_records:
        return path[1] in MESSAGE_FIELDS
    return not any(str(key).startswith("@") or key == "$schema" for key in path)


def _translate(string: _String, memory: TranslationMemory, is_icu: bool) -> Translation:
    try:
        return translate_message(string.value, memory, _count(string, memory), is_icu=is_icu)
    except icu.InvalidMessage as error:
        return Translation(string.value, (str(error),))


def _count(string: _String, memory: TranslationMemory) -> Count | None:
    """i18next names a plural form at the end of its key, as in files_one, and Rails by a key."""
    placeholder = _COUNT.search(string.value)
    if not placeholder or not string.path:
        return None
    category = str(string.path[-1]).rpartition("_")[2]
    numbers = numbers_by_category(memory.target_language or "en").get(category)
    if not numbers:
        return None
    # Where the target has one form for all numbers, the source's "other" still does not fit 1.
    is_plural = category == "other" and numbers[0] == 1
    return Count(placeholder[0], numbers[1] if is_plural else numbers[0])
