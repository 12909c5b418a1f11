"""Running a signature on a request's rows: within a limit on their text, and a slice at a time."""

import functools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import tensorflow as tf
from werkzeug.exceptions import RequestEntityTooLarge

from tf_introvnmt.serving.preview.lanes import Lanes
from tf_introvnmt.serving.protocol import REFUSED, REFUSED_PAIR
from tf_introvnmt.serving.signatures import Signature

MAX_TEXT_BYTES = 256 * 2**10  # in a request; it holds 1,024 long sentences
SLICE_BYTES = 4096  # in one call of the model, unless a single row has more
LEAST_ROW_BYTES = 32  # A shorter row costs as much, since its search still takes several steps.

# How a signature marks a row that is over its limit. The other outputs are those of a blank row.
REFUSAL = {"score": REFUSED, "scores": REFUSED, **REFUSED_PAIR}

Columns = Mapping[str, Sequence[bytes | int]]
Arrays = dict[str, np.ndarray]


def input_specs(signature: Signature) -> dict[str, tf.TensorSpec]:
    """The inputs of a signature, by name."""
    unnamed, named = signature.structured_input_signature
    return {spec.name: spec for spec in (*unnamed, *named.values())}


def predict_rows(signature: Signature, columns: Columns, lanes: Lanes) -> Arrays:
    """The signature's outputs for the `columns`. Slicing is safe, as no row depends on another.

    A row that is over the limit by itself is marked as refused, as an export marks one that is over
    its own limit. So a client that sends such rows again in parts works with every export.
    """
    is_refused = _row_bytes(columns) > MAX_TEXT_BYTES
    columns = _with_blank_rows(columns, is_refused)
    row_bytes = _row_bytes(columns)
    if row_bytes.sum() > MAX_TEXT_BYTES:
        raise RequestEntityTooLarge(
            f"The request has {row_bytes.sum():,} bytes of text. Send at most {MAX_TEXT_BYTES:,} "
            "at a time, by dividing its rows among several requests."
        )

    sizes = np.maximum(row_bytes, LEAST_ROW_BYTES)
    order = np.argsort(sizes, kind="stable")  # Rows of like length need little padding.
    calls = [functools.partial(_call, signature, columns, rows) for rows in _slices(order, sizes)]
    parts = lanes.run(int(sizes.sum()), calls)

    places = np.argsort(order)
    outputs = {name: np.concatenate([part[name] for part in parts])[places] for name in parts[0]}
    for name in outputs.keys() & REFUSAL.keys():
        outputs[name][is_refused] = REFUSAL[name]
    return outputs


def _row_bytes(columns: Columns) -> np.ndarray:
    rows = zip(*columns.values(), strict=True)
    totals = [sum(len(value) for value in row if isinstance(value, bytes)) for row in rows]
    return np.array(totals, np.int64)


def _with_blank_rows(columns: Columns, is_blank: np.ndarray) -> Columns:
    return {
        name: [
            b"" if is_blank[row] and isinstance(value, bytes) else value
            for row, value in enumerate(column)
        ]
        for name, column in columns.items()
    }


def _slices(order: np.ndarray, sizes: np.ndarray) -> Iterator[list[int]]:
    """Cuts `order` into runs of rows. A request without rows has one slice, which is empty."""
    rows: list[int] = []
    total = 0
    for row in order:
        if rows and total + sizes[row] > SLICE_BYTES:
            yield rows
            rows = []
            total = 0
        rows.append(row)
        total += sizes[row]
    yield rows


def _call(signature: Signature, columns: Columns, rows: list[int]) -> Arrays:
    inputs = {
        name: tf.constant([columns[name][row] for row in rows], spec.dtype)
        for name, spec in input_specs(signature).items()
    }
    return {name: tensor.numpy() for name, tensor in signature(**inputs).items()}
