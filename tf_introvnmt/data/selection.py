"""Which pairs are fit to train on, and an account of the others. It needs no TensorFlow."""

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tf_introvnmt.config.schema import UNITS_PER_PIECE, TextConfig
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.text.cleaning import DEFAULT_CLEANING, Cleaning, clean_pair
from tf_introvnmt.text.vocabulary import Vocabulary

CHUNK = 10_000  # pairs at once, which bounds the memory that tokenizing takes


class Chunk(NamedTuple):
    pairs: list[Pair]  # clean
    ids: list[list[list[int]]]  # of the sources and of the targets, if there are vocabularies


class Selection:
    """Drops pairs with an empty side and, given a config and its vocabularies, long pairs."""

    def __init__(
        self,
        config: TextConfig | None = None,
        vocabularies: Iterable[Vocabulary] = (),
        cleaning: Cleaning = DEFAULT_CLEANING,
    ) -> None:
        self._config = config
        self._cleaning = cleaning
        self._vocabularies = list(vocabularies)
        self.kept = 0
        self.dropped = collections.Counter[str]()

    def chunks(self, pairs: Iterable[Pair]) -> Iterator[Chunk]:
        """The pairs that are kept. Any other is counted under the first reason that applies."""
        cleaned = (clean_pair(pair, self._cleaning) for pair in pairs)
        while chunk := list(itertools.islice(cleaned, CHUNK)):
            ids = [
                vocabulary.encode([pair[side] for pair in chunk])
                for side, vocabulary in enumerate(self._vocabularies)
            ]
            keep = np.ones(len(chunk), bool)
            for reason, has_fault in self._faults(chunk, ids):
                self.dropped[reason] += int(np.count_nonzero(keep & has_fault))
                keep &= ~has_fault
            self.kept += int(keep.sum())
            ids = [list(itertools.compress(side, keep)) for side in ids]
            yield Chunk(list(itertools.compress(chunk, keep)), ids)

    def drop(self, reason: str, count: int) -> None:
        """Takes back `count` of the pairs that were kept."""
        self.kept -= count
        self.dropped[reason] += count

    @property
    def total(self) -> int:
        return self.kept + self.dropped.total()

    def account(self, what: str) -> str:
        reasons = " and ".join(f"{count:,} {reason}" for reason, count in (+self.dropped).items())
        kept = f"Kept {self.kept:,} of {self.total:,} {what}"
        return f"{kept}; dropped {reasons}." if reasons else f"{kept}."

    def _faults(
        self, pairs: list[Pair], ids: list[list[list[int]]]
    ) -> Iterator[tuple[str, np.ndarray]]:
        yield "with an empty side", np.array([not (source and target) for source, target in pairs])
        if config := self._config:
            source, target = (np.array(list(map(len, side))) for side in ids)
            yield "with an empty side", np.minimum(source, target) == 0  # "▁" alone has no piece
            pieces = np.maximum(source, target / UNITS_PER_PIECE[config.target_unit])
            yield f"over text.max_length={config.max_length} pieces", pieces > config.max_length
            if config.max_words is not None:
                words = np.array([max(x.count(" "), y.count(" ")) + 1 for x, y in pairs])
                yield f"over text.max_words={config.max_words} words", words > config.max_words
