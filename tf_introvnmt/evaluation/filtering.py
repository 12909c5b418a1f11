"""Keeps the pairs that a model trusts most. The corpus waits on disk, and never in memory."""

import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tf_introvnmt.data.cache import scratch_folder
from tf_introvnmt.data.formats.reading import Pair
from tf_introvnmt.data.selection import Selection
from tf_introvnmt.decoding.requests import can_score
from tf_introvnmt.decoding.translator import PairScore, Translator
from tf_introvnmt.errors import UserError
from tf_introvnmt.models.manifest import Manifest

TOO_LONG, DISTRUSTED = "too long to score", "of lower quality"


def trust(score: PairScore) -> float:
    """`quality` or, from a model that has none, the geometric mean of the tokens' probabilities."""
    return math.exp(score.log_prob / score.tokens) if score.quality is None else score.quality


class Filter:
    """Gives clean pairs in their order, and counts in `selection` those that it drops."""

    def __init__(self, translator: Translator, manifest: Manifest, batch_size: int) -> None:
        self._translator, self._manifest, self._batch_size = translator, manifest, batch_size
        self.selection = Selection()

    def at_least(self, threshold: float, pairs: Iterable[Pair]) -> Iterator[Pair]:
        for chunk, qualities in self._judged(pairs):
            self.selection.drop(DISTRUSTED, int(np.count_nonzero(qualities < threshold)))
            yield from itertools.compress(chunk, qualities >= threshold)

    def best(self, share: float, pairs: Iterable[Pair]) -> Iterator[Pair]:
        """That share of all `pairs`, or as many as can be scored. A tie goes to the earlier."""
        with scratch_folder() as scratch:
            rows, numbers = scratch / "rows", scratch / "qualities"
            with rows.open("w", encoding="utf-8") as text, numbers.open("wb") as column:
                for chunk, qualities in self._judged(pairs):
                    for quality, (source, target) in zip(qualities.tolist(), chunk, strict=True):
                        text.write(f"{quality}\t{source}\t{target}\n")
                    column.write(qualities.tobytes())
            wanted = min(max(1, round(share * self.selection.total)), self.selection.kept)
            self.selection.drop(DISTRUSTED, self.selection.kept - wanted)
            if wanted:
                yield from _above(rows, *_cut(numbers, wanted))

    def _judged(self, pairs: Iterable[Pair]) -> Iterator[tuple[list[Pair], np.ndarray]]:
        for chunk, _ in self.selection.chunks(pairs):
            fit = [pair for pair in chunk if all(can_score(x, self._manifest) for x in pair)]
            self.selection.drop(TOO_LONG, len(chunk) - len(fit))
            sources, targets = [x for x, _ in fit], [y for _, y in fit]
            scores = self._translator.score(sources, targets, batch_size=self._batch_size)
            qualities = np.array([trust(score) for score in scores], np.float64)
            if np.isnan(qualities).any():
                raise UserError("The model's scores are NaN: its training diverged. Use another.")
            yield fit, qualities


def _cut(numbers: Path, wanted: int) -> tuple[float, int]:
    """The lowest of the `wanted` highest numbers in the file, and how many of those equal it."""
    qualities = np.memmap(numbers, np.float64, "r+")
    qualities.partition(-wanted)
    lowest = float(qualities[-wanted])
    return lowest, int(np.count_nonzero(qualities[-wanted:] == lowest))


def _above(rows: Path, lowest: float, ties: int) -> Iterator[Pair]:
    with rows.open(encoding="utf-8") as text:
        for row in text:
            quality, source, target = row[:-1].split("\t")
            ties -= float(quality) == lowest
            if float(quality) > lowest or (float(quality) == lowest and ties >= 0):
                yield source, target
