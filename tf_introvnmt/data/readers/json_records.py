"""JSON Lines and JSON arrays: an object for each pair, flat or with a `translation` in it."""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS, too_long
from tf_introvnmt.data.readers.columns import named_columns, which_columns
from tf_introvnmt.data.readers.languages import matches
from tf_introvnmt.data.readers.reading import CorpusFile, Layout, Record
from tf_introvnmt.errors import UserError

_REMEDY = 'Write objects such as {"en": "Hi", "de": "Hallo"}, one per line or all in one array.'

_Item = tuple[str, Any, str]  # where it is, its value, and its text


def json_lines_records(lines: Iterable[str], file: CorpusFile) -> Iterator[Record]:
    items = (
        (file.line(number), _parse(line.strip(), number, file), line.strip())
        for number, line in enumerate(lines, 1)
        if line.strip()
    )
    return _records(items, "jsonl", file)


def json_array_records(text: str, file: CorpusFile) -> Iterator[Record]:
    items = (
        (f"Item {number} of {file.name}", value, json.dumps(value, ensure_ascii=False))
        for number, value in enumerate(_parse(text, 1, file), 1)
    )
    return _records(items, "json", file)


def _parse(text: str, first_line: int, file: CorpusFile) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        where = file.line(first_line + error.lineno - 1)
        cause = error.msg.removesuffix(" at")
    except (ValueError, RecursionError):
        where = file.line(first_line)
        cause = "it is nested too deeply, or a number is too long"
    raise UserError(f"{where} is not a JSON object or array ({cause}). {_REMEDY}")


def _records(items: Iterable[_Item], format: str, file: CorpusFile) -> Iterator[Record]:
    """The first object decides the keys, so that one with its keys in another order cannot swap."""
    keys: list[str] = []
    spellings = functools.lru_cache(maxsize=256)(matches)
    for where, whole, text in items:
        if not isinstance(whole, dict):
            raise UserError(f"{where} is not a JSON object but {text:.40}. {_REMEDY}")
        fields = _translation(whole)
        names = tuple(fields)
        if not keys:
            columns = named_columns(names, file.langs, where)
            if columns is None:
                raise which_columns(names, where)
            keys = [names[i] for i in columns]
            file.note_source(keys[0])
            width = len(whole) if fields is whole else len(whole) - 1 + len(fields)
            file.layout = Layout(format, width)
        found = [spellings(key, names) for key in keys]
        source, target = (fields[names[i[0]]] if len(i) == 1 else None for i in found)
        yield Record(sentence(source, where), sentence(target, where), text=text)


def _translation(whole: dict[str, Any]) -> dict[str, Any]:
    for key, value in whole.items():
        if key.casefold() == "translation" and isinstance(value, dict):
            return value
    return whole


def sentence(value: object, where: str) -> str:
    """The text of a field of JSON or Parquet, which may be a number or null too."""
    if isinstance(value, list | dict | bool):
        raise UserError(f"{where} has {value!r:.40} for a sentence. Give a string.")
    if isinstance(value, bytes):
        value = value.decode()
    text = "" if value is None else str(value).encode(errors="replace").decode()
    if len(text) > MAX_LINE_CHARACTERS:
        raise too_long(where)
    return text
