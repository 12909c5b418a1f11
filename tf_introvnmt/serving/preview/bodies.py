"""The JSON of a predict request and of its answer, in TF Serving's row and column formats."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from werkzeug.exceptions import BadRequest, RequestEntityTooLarge

from tf_introvnmt.serving.protocol import MAX_ROWS

# Parsing stops every other thread, and takes seconds for megabytes of tiny values.
MAX_STRINGS = 16 * MAX_ROWS
MAX_STRUCTURE_BYTES = 256 * MAX_ROWS  # all but a body's strings and spaces

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)


def parse_object(body: bytes) -> dict[str, Any]:
    structure = _STRING.sub(b"", body, count=MAX_STRINGS).translate(None, b" \t\r\n")
    if len(structure) > MAX_STRUCTURE_BYTES:
        raise RequestEntityTooLarge(
            f"The request has too many JSON values. Send at most {MAX_ROWS:,} rows."
        )
    try:
        # TF Serving passes on bytes that are not UTF-8, so they are kept until `_value`.
        request = json.loads(body.decode(errors="surrogateescape"))
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"JSON Parse error: {error}") from None
    if not isinstance(request, dict):
        raise BadRequest('The body is not a JSON object. Send one such as {"instances": ["text"]}.')
    return request


def input_columns(
    request: Mapping[str, Any], specs: Mapping[str, tf.TensorSpec]
) -> dict[str, list[bytes | int]]:
    """A column of values for each of a signature's input `specs`."""
    if "instances" in request and "inputs" in request:
        raise BadRequest("The request has both 'inputs' and 'instances'. Send only one of them.")
    if "instances" in request:
        columns = _from_rows(request["instances"], list(specs))
    elif "inputs" in request:
        columns = _from_columns(request["inputs"], list(specs))
    else:
        raise BadRequest("Missing 'inputs' or 'instances' key")
    for name, column in columns.items():
        if not isinstance(column, list):
            raise BadRequest(f"The input '{name}' is not a list. Give one value for each row.")
        if len(column) > MAX_ROWS:
            raise BadRequest(f"The request has {len(column):,} rows. Send at most {MAX_ROWS:,}.")
    if len(set(map(len, columns.values()))) > 1:
        raise BadRequest(f"Give {' and '.join(specs)} the same number of rows.")
    return {name: [_value(each, spec) for each in columns[name]] for name, spec in specs.items()}


def answer(request: Mapping[str, Any], outputs: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The `outputs` in the format of the `request`."""
    columns = {name: _decoded(array.tolist()) for name, array in outputs.items()}
    if "inputs" in request:
        return {"outputs": columns}
    rows = zip(*columns.values(), strict=True)
    return {"predictions": [dict(zip(columns, row, strict=True)) for row in rows]}


def _from_rows(rows: Any, names: list[str]) -> dict[str, Any]:
    if not isinstance(rows, list) or not rows:
        raise BadRequest("No values in 'instances' array. Give a list with an entry for each row.")
    if len(names) == 1 and not _is_named(rows[0]):
        return {names[0]: rows}
    for number, row in enumerate(rows):
        if not _is_named(row) or row.keys() != set(names):
            raise BadRequest(
                f"Failed to process element: {number} of 'instances' list. "
                f"It must be an object whose keys are: {', '.join(sorted(names))}"
            )
    return {name: [row[name] for row in rows] for name in names}


def _from_columns(columns: Any, names: list[str]) -> dict[str, Any]:
    if len(names) == 1 and not _is_named(columns):
        return {names[0]: columns}
    for name in names:
        if not _is_named(columns) or name not in columns:
            raise BadRequest(f"Missing named input: {name} in 'inputs' object.")
    return {name: columns[name] for name in names}


def _is_named(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() != {"b64"}


def _value(value: Any, spec: tf.TensorSpec) -> bytes | int:
    match value:
        case str() if spec.dtype == tf.string:
            try:
                return value.encode(errors="surrogateescape")
            except UnicodeError:
                raise BadRequest("JSON Parse error: a string has half a surrogate pair.") from None
        case {"b64": str(text)} if spec.dtype == tf.string and len(value) == 1:
            try:
                return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
            except ValueError:
                raise BadRequest("Unable to base64 decode") from None
        case int() if spec.dtype == tf.int64 and type(value) is int and -(2**63) <= value < 2**63:
            return value
    raise BadRequest(f"A value of '{spec.name}' is not of expected type: {spec.dtype.name}")


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_decoded, value))
    return value.decode() if isinstance(value, bytes) else value
