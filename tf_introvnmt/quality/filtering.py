"""Keeps the pairs that a model trusts most. The corpus waits on disk, and never in memory."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

from tf_introvnmt.data.cache import scratch_folder
from tf_introvnmt.data.readers.reading import Pair, Record
from tf_introvnmt.data.selection import CHUNK, Selection
from tf_introvnmt.errors import UserError
from tf_introvnmt.quality.pair_score import PairScore, trust
from tf_introvnmt.text.cleaning import clean_pair

EMPTY, TOO_LONG, DISTRUSTED = "with an empty side", "too long to score", "of lower quality"

Row = TypeVar("Row", Pair, Record)


class Filter:
    """Gives rows as they came and in their order, and counts in `selection` those that it drops.

    Args:
        try_scoring: Scores pairs, with None for one that is too long: `Translator.try_scoring`.
    """

    def __init__(self, try_scoring: Callable[[list[Pair]], list[PairScore | None]]) -> None:
        self._try_scoring = try_scoring
        self.selection = Selection()

    def at_least(self, threshold: float, rows: Iterable[Row]) -> Iterator[Row]:
        for chunk, qualities in self._judged(rows):
            self.selection.drop(DISTRUSTED, int(np.count_nonzero(qualities < threshold)))
            yield from itertools.compress(chunk, qualities >= threshold)

    def best(self, share: float, records: Iterable[Record]) -> Iterator[Record]:
        """That share of all `records`, or as many as can be scored. A tie goes to the earlier."""
        with scratch_folder() as scratch:
            rows, numbers = scratch / "rows", scratch / "qualities"
            with rows.open("w", encoding="utf-8") as text, numbers.open("wb") as column:
                for chunk, qualities in self._judged(records):
                    for quality, record in zip(qualities.tolist(), chunk, strict=True):
                        text.write(f"{quality}\t{json.dumps(record, ensure_ascii=False)}\n")
                    column.write(qualities.tobytes())
            wanted = min(max(1, round(share * self.selection.total)), self.selection.kept)
            self.selection.drop(DISTRUSTED, self.selection.kept - wanted)
            if wanted:
                yield from _above(rows, *_cut(numbers, wanted))

    def _judged(self, rows: Iterable[Row]) -> Iterator[tuple[list[Row], np.ndarray]]:
        """The rows that can be scored, a chunk at a time, with their qualities."""
        rows = iter(rows)
        while chunk := list(itertools.islice(rows, CHUNK)):
            self.selection.kept += len(chunk)
            with_text = [row for row in chunk if all(clean_pair((row[0], row[1])))]
            self.selection.drop(EMPTY, len(chunk) - len(with_text))
            pairs = [(row[0], row[1]) for row in with_text]
            scores = self._try_scoring(pairs)
            fit = [row for row, score in zip(with_text, scores, strict=True) if score]
            self.selection.drop(TOO_LONG, len(with_text) - len(fit))
            qualities = np.array([trust(score) for score in scores if score], np.float64)
            if np.isnan(qualities).any():
                raise UserError("The model's scores are NaN: its training diverged. Use another.")
            yield fit, qualities


def _cut(numbers: Path, wanted: int) -> tuple[float, int]:
    """The lowest of the `wanted` highest numbers in the file, and how many of those equal it."""
    qualities = np.memmap(numbers, np.float64, "r+")
    qualities.partition(-wanted)
    lowest = float(qualities[-wanted])
    return lowest, int(np.count_nonzero(qualities[-wanted:] == lowest))


def _above(rows: Path, lowest: float, ties: int) -> Iterator[Record]:
    """The stored records of a quality above `lowest`, and the first `ties` that have just that."""
    with rows.open(encoding="utf-8") as text:
        for row in text:
            number, _, record = row.partition("\t")
            quality = float(number)
            ties -= quality == lowest
            if quality > lowest or (quality == lowest and ties >= 0):
                yield Record(*json.loads(record))
