"""A translation piece by piece: what each cost, and where attention looked."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tf_introvnmt.inference.interface import Graph
from tf_introvnmt.inference.request_batches import stack_padded

ROWS_AT_ONCE = 32  # each holds its logits, length x vocabulary
# The matrix of a row of many sentences is mostly zeros, and grows with the square of its length.
MAX_JOINED_ATTENTION_CELLS = 256 * 256


class Details(NamedTuple):
    """A translation piece by piece. `</s>` ends each sentence of the row, on both sides.

    Attributes:
        source_tokens: The source's pieces.
        tokens: The translation's pieces.
        log_probs: The log-probability of each token.
        alignment: For each token, the index of the source token that got the most attention.
        attention: For each token, the weight of each source token. None for a very long row.
    """

    source_tokens: list[str]
    tokens: list[str]
    log_probs: list[float]
    alignment: list[int]
    attention: list[list[float]] | None


def explain(
    graph: Graph, found: Mapping[str, Any], n: int, z: np.ndarray, seeds: np.ndarray, spread: float
) -> list[list[Details]]:
    """The details of each line's `n` best, from what `graph.decode` was given and has `found`."""
    lines, sources, ids = (found[key].numpy() for key in ("lines", "source_ids", "ids"))
    beam_size = found["scores"].shape[1]
    wanted = [(segment, k) for segment in range(len(lines)) for k in range(n)]
    parts: list[list[list[Details]]] = [[[] for _ in range(n)] for _ in seeds]
    for first in range(0, len(wanted), ROWS_AT_ONCE):
        segments, ranks = np.array(wanted[first : first + ROWS_AT_ONCE]).T
        x, y = [sources[i] for i in segments], [ids[i] for i in segments * beam_size + ranks]
        owners = lines[segments]
        seen = graph.explain(
            source=stack_padded(x),
            ids=stack_padded(y),
            z=z[owners],
            seeds=seeds[owners],
            spread=spread,
        )
        for line, k, details in zip(owners, ranks, _unpadded(seen, x, y), strict=True):
            parts[line][k].append(details)
    return [[_joined(segments) for segments in line] for line in parts]


def _unpadded(
    seen: Mapping[str, Any], sources: list[np.ndarray], targets: list[np.ndarray]
) -> Iterator[Details]:
    arrays = {name: tensor.numpy() for name, tensor in seen.items()}
    for row, (s, t) in enumerate(zip(map(len, sources), map(len, targets), strict=True)):
        attention = arrays["attention"][row, :t, :s]
        yield Details(
            [piece.decode() for piece in arrays["source_tokens"][row, :s]],
            [piece.decode() for piece in arrays["tokens"][row, :t]],
            arrays["log_probs"][row, :t].tolist(),
            attention.argmax(axis=1).tolist(),
            attention.tolist(),
        )


def _joined(segments: list[Details]) -> Details:
    if len(segments) == 1:
        return segments[0]
    width = sum(len(segment.source_tokens) for segment in segments)
    height = sum(len(segment.tokens) for segment in segments)
    attention: list[list[float]] = []
    has_attention = width * height <= MAX_JOINED_ATTENTION_CELLS
    row = Details([], [], [], [], attention if has_attention else None)
    for segment in segments:
        before = len(row.source_tokens)
        after = width - before - len(segment.source_tokens)
        if has_attention:
            attention += ([0.0] * before + x + [0.0] * after for x in segment.attention or ())
        row.alignment.extend(before + index for index in segment.alignment)
        row.source_tokens.extend(segment.source_tokens)
        row.tokens.extend(segment.tokens)
        row.log_probs.extend(segment.log_probs)
    return row
