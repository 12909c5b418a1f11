"""Keeps the pairs that a model trusts most. The corpus waits on disk, and never in memory."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from tf_introvnmt.data.cache import scratch_folder
from tf_introvnmt.data.readers.reading import Pair, Record
from tf_introvnmt.data.selection import CHUNK, Selection
from tf_introvnmt.errors import UserError
from tf_introvnmt.quality.pair_score import PairScore, trust
from tf_introvnmt.text.cleaning import clean_pair

# Why a pair is dropped, in the words of the account that the user gets.
EMPTY = "with an empty side"
TOO_LONG = "too long to score"
DISTRUSTED = "of lower quality"

Row = TypeVar("Row", Pair, Record)


class _Cutoff(NamedTuple):
    quality: float  # the lowest that is kept
    ties: int  # how many of the records that have exactly that quality are kept


class Filter:
    """Gives rows as they came and in their order, and counts in `selection` those that it drops.

    Args:
        try_scoring: Scores pairs, with None for one that is too long: `Translator.try_scoring`.
    """

    def __init__(self, try_scoring: Callable[[list[Pair]], list[PairScore | None]]) -> None:
        self._try_scoring = try_scoring
        self.selection = Selection()

    def at_least(self, threshold: float, rows: Iterable[Row]) -> Iterator[Row]:
        """Keeps the `rows` whose quality reaches `threshold`."""
        for chunk, qualities in self._judged(rows):
            self.selection.drop(DISTRUSTED, int(np.count_nonzero(qualities < threshold)))
            yield from itertools.compress(chunk, qualities >= threshold)

    def best(self, share: float, records: Iterable[Record]) -> Iterator[Record]:
        """Keeps the best `share` of all `records`, or as many as can be scored.

        A tie goes to the earlier record.
        """
        with scratch_folder() as scratch:
            records_path = scratch / "records"
            qualities_path = scratch / "qualities"
            self._store(records, records_path, qualities_path)
            wanted = max(1, round(share * self.selection.total))
            wanted = min(wanted, self.selection.kept)
            self.selection.drop(DISTRUSTED, self.selection.kept - wanted)
            if wanted:
                yield from _records_above(records_path, _cutoff(qualities_path, wanted))

    def _store(self, records: Iterable[Record], records_path: Path, qualities_path: Path) -> None:
        """Writes a line per record with its quality, and the qualities alone as an array."""
        with records_path.open("w", encoding="utf-8") as lines, qualities_path.open("wb") as array:
            for chunk, qualities in self._judged(records):
                for quality, record in zip(qualities.tolist(), chunk, strict=True):
                    lines.write(f"{quality}\t{json.dumps(record, ensure_ascii=False)}\n")
                array.write(qualities.tobytes())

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


def _cutoff(qualities_path: Path, wanted: int) -> _Cutoff:
    """Finds where the `wanted` highest of the stored qualities end."""
    qualities = np.memmap(qualities_path, np.float64, "r+")
    qualities.partition(-wanted)
    lowest = float(qualities[-wanted])
    return _Cutoff(lowest, ties=int(np.count_nonzero(qualities[-wanted:] == lowest)))


def _records_above(records_path: Path, cutoff: _Cutoff) -> Iterator[Record]:
    """Reads back the stored records that make the `cutoff`."""
    ties_left = cutoff.ties
    with records_path.open(encoding="utf-8") as lines:
        for line in lines:
            number, _, record = line.partition("\t")
            quality = float(number)
            is_kept_tie = quality == cutoff.quality and ties_left > 0
            if is_kept_tie:
                ties_left -= 1
            if is_kept_tie or quality > cutoff.quality:
                yield Record(*json.loads(record))
