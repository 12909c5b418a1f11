"""JSON Lines: an object a line, flat or with the texts under `translation`."""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from tf_introvnmt.data.formats.languages import matches
from tf_introvnmt.data.formats.reading import Pair, Reading
from tf_introvnmt.data.formats.tables import named_columns, which_columns
from tf_introvnmt.errors import UserError


def jsonl_pairs(lines: Iterable[str], reading: Reading) -> Iterator[Pair]:
    """The first record decides the keys, so that one with its keys in another order cannot swap."""
    keys: list[str] = []
    spellings = functools.lru_cache(maxsize=256)(matches)
    for number, line in enumerate(lines, 1):
        where = f"Line {number} of {reading.name}"
        if not line.strip():
            reading.skipped["empty rows"] += 1
            continue
        record = _record(line, where)
        names = tuple(record)
        if not keys:
            columns = named_columns(names, reading, where)
            if columns is None:
                raise which_columns(names, where)
            keys = [names[i] for i in columns]
        found = [spellings(key, names) for key in keys]
        source, target = (_text(record[names[i[0]]], where) if len(i) == 1 else "" for i in found)
        yield source, target


def _record(line: str, where: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UserError(
            f'{where} is not a JSON object. Write one a line, as in {{"en": "Hi", "de": "Hallo"}}.'
        )
    nested = [v for k, v in record.items() if k.casefold() == "translation" and isinstance(v, dict)]
    return nested[0] if nested else record


def _text(value: object, where: str) -> str:
    if isinstance(value, list | dict | bool):
        raise UserError(f"{where} has {json.dumps(value):.40} for a sentence. Give a string.")
    return "" if value is None else str(value).encode(errors="replace").decode()
