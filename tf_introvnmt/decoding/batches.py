"""Cutting a request into batches for the inference graph."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

CHARACTERS_A_ROW = 200  # a batch of longer lines has fewer rows, to bound its memory
AT_ONCE = 2  # a search is a chain of small ops, and one alone leaves a core idle


def batches(batch_size: int, *sides: Sequence[str]) -> Iterator[list[int]]:
    """Groups the indices of lines, or pairs, of like length, so that little is padding."""
    lengths = [max(map(len, texts)) for texts in zip(*sides, strict=True)]
    rows: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = (len(rows) + 1) * max(lengths[row], CHARACTERS_A_ROW)
        if rows and padded > batch_size * CHARACTERS_A_ROW:
            yield rows
            rows = []
        rows.append(row)
    if rows:
        yield rows


def side_by_side(work: Callable[[list[int]], None], groups: Iterable[list[int]]) -> None:
    """Calls `work` on every group of rows, a few at a time. An error drops those not begun."""
    with ThreadPoolExecutor(AT_ONCE) as pool:
        for _ in pool.map(work, groups):
            pass


def stack_padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """Arrays [(length), ...] as one, with zeros after the shorter."""
    first = arrays[0]
    stacked = np.zeros([len(arrays), max(map(len, arrays)), *first.shape[1:]], first.dtype)
    for row, array in zip(stacked, arrays, strict=True):
        row[: len(array)] = array
    return stacked
