"""A translation piece by piece: what each cost, and where attention looked."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tf_introvnmt.inference.interface import Graph, Results
from tf_introvnmt.inference.request_batches import stack_padded

SEGMENTS_AT_ONCE = 32  # each holds its logits, length x vocabulary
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


class _Segment(NamedTuple):
    """A part of a row that was translated by itself, as it stands in one of the row's n best."""

    row: int
    rank: int  # of the hypothesis among its row's, where 0 is the best
    source_ids: np.ndarray
    target_ids: np.ndarray


def explain(
    graph: Graph, decoded: Results, n: int, z: np.ndarray, seeds: np.ndarray, spread: float
) -> list[list[Details]]:
    """Gives the details of each row's `n` best hypotheses, by running the model on them again.

    `decoded` is what `graph.decode` gave for these `z`, `seeds` and `spread`.
    """
    segments = list(_segments(decoded, n))
    by_row_and_rank: list[list[list[Details]]] = [[[] for _ in range(n)] for _ in seeds]
    for start in range(0, len(segments), SEGMENTS_AT_ONCE):
        batch = segments[start : start + SEGMENTS_AT_ONCE]
        rows = [segment.row for segment in batch]
        results = graph.explain(
            source=stack_padded([segment.source_ids for segment in batch]),
            ids=stack_padded([segment.target_ids for segment in batch]),
            z=z[rows],
            seeds=seeds[rows],
            spread=spread,
        )
        for segment, details in zip(batch, _unpadded(results, batch), strict=True):
            by_row_and_rank[segment.row][segment.rank].append(details)
    return [[_joined(hypothesis) for hypothesis in row] for row in by_row_and_rank]


def _segments(decoded: Results, n: int) -> Iterator[_Segment]:
    """Lists the segments of each row's `n` best hypotheses, in the order of the text."""
    beam_size = decoded["scores"].shape[1]
    source_ids = decoded["source_ids"].numpy()
    target_ids = decoded["ids"].numpy()
    for index, row in enumerate(decoded["lines"].numpy()):
        for rank in range(n):
            yield _Segment(row, rank, source_ids[index], target_ids[index * beam_size + rank])


def _unpadded(results: Results, batch: list[_Segment]) -> Iterator[Details]:
    """Cuts each segment's details out of the `results` of `graph.explain`."""
    arrays = {name: tensor.numpy() for name, tensor in results.items()}
    for i, segment in enumerate(batch):
        source_length = len(segment.source_ids)
        target_length = len(segment.target_ids)
        attention = arrays["attention"][i, :target_length, :source_length]
        yield Details(
            source_tokens=[piece.decode() for piece in arrays["source_tokens"][i, :source_length]],
            tokens=[piece.decode() for piece in arrays["tokens"][i, :target_length]],
            log_probs=arrays["log_probs"][i, :target_length].tolist(),
            alignment=attention.argmax(axis=1).tolist(),
            attention=attention.tolist(),
        )


def _joined(segments: list[Details]) -> Details:
    """Puts the details of a hypothesis together from those of its `segments`."""
    if len(segments) == 1:
        return segments[0]
    row = Details([], [], [], [], _joined_attention(segments))
    for segment in segments:
        offset = len(row.source_tokens)
        row.alignment.extend(offset + index for index in segment.alignment)
        row.source_tokens.extend(segment.source_tokens)
        row.tokens.extend(segment.tokens)
        row.log_probs.extend(segment.log_probs)
    return row


def _joined_attention(segments: list[Details]) -> list[list[float]] | None:
    """Sets the segments' matrices along the diagonal of one, unless that would be too large."""
    height = sum(len(segment.tokens) for segment in segments)
    width = sum(len(segment.source_tokens) for segment in segments)
    if height * width > MAX_JOINED_ATTENTION_CELLS:
        return None
    attention = np.zeros([height, width])
    top = left = 0
    for segment in segments:
        bottom = top + len(segment.tokens)
        right = left + len(segment.source_tokens)
        attention[top:bottom, left:right] = segment.attention
        top, left = bottom, right
    return [weights.tolist() for weights in attention]
