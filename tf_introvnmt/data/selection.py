"""Which pairs are fit to train on, and an account of the others. It needs no TensorFlow."""

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tf_introvnmt.config.schema import UNITS_PER_PIECE, TextConfig
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.text.cleaning import DEFAULT_CLEANING, Cleaning, clean_pair
from tf_introvnmt.text.vocabulary import Vocabularies

CHUNK = 10_000  # pairs at once, which bounds the memory that tokenizing takes
EMPTY_SIDE = "with an empty side"
REPEATED = "that repeat an earlier one too often"


class Chunk(NamedTuple):
    """Some clean pairs, with their ids. Without vocabularies, the two lists of ids are empty."""

    pairs: list[Pair]
    source_ids: list[list[int]]
    target_ids: list[list[int]]

    def where(self, is_kept: np.ndarray) -> "Chunk":
        return Chunk(
            list(itertools.compress(self.pairs, is_kept)),
            list(itertools.compress(self.source_ids, is_kept)),
            list(itertools.compress(self.target_ids, is_kept)),
        )


class Selection:
    """Drops pairs with an empty side and, given a config, long and often repeated ones.

    Attributes:
        kept: How many pairs have been kept so far.
        dropped: How many have been dropped for each reason.
    """

    def __init__(
        self,
        config: TextConfig | None = None,
        vocabularies: Vocabularies | None = None,
        cleaning: Cleaning = DEFAULT_CLEANING,
    ) -> None:
        self._config = config
        self._vocabularies = vocabularies
        self._cleaning = cleaning
        self._repeats = collections.Counter[int]()  # by a pair's hash, which takes less memory
        self.kept = 0
        self.dropped = collections.Counter[str]()

    def chunks(self, pairs: Iterable[Pair]) -> Iterator[Chunk]:
        """Gives the pairs that are kept, and counts any other under the first reason that fits."""
        cleaned = (clean_pair(pair, self._cleaning) for pair in pairs)
        while some_pairs := list(itertools.islice(cleaned, CHUNK)):
            chunk = self._encoded(some_pairs)
            is_kept = np.ones(len(chunk.pairs), bool)
            for reason, applies in self._reasons_to_drop(chunk):
                self.dropped[reason] += int(np.count_nonzero(is_kept & applies))
                is_kept &= ~applies
            self.kept += int(np.count_nonzero(is_kept))
            yield chunk.where(is_kept)

    def drop(self, reason: str, count: int) -> None:
        """Takes back `count` of the pairs that were kept."""
        self.kept -= count
        self.dropped[reason] += count

    @property
    def total(self) -> int:
        return self.kept + self.dropped.total()

    def account(self, what: str) -> str:
        """Says in one sentence how many pairs, which it calls `what`, were kept and dropped."""
        kept = f"Kept {self.kept:,} of {self.total:,} {what}"
        dropped = [f"{count:,} {reason}" for reason, count in self.dropped.items() if count > 0]
        return f"{kept}; dropped {' and '.join(dropped)}." if dropped else f"{kept}."

    def _encoded(self, pairs: list[Pair]) -> Chunk:
        if self._vocabularies is None:
            return Chunk(pairs, [], [])
        source_ids = self._vocabularies.source.encode([source for source, _ in pairs])
        target_ids = self._vocabularies.target.encode([target for _, target in pairs])
        return Chunk(pairs, source_ids, target_ids)

    def _reasons_to_drop(self, chunk: Chunk) -> Iterator[tuple[str, np.ndarray]]:
        """Gives each reason, and for each pair whether it applies."""
        yield EMPTY_SIDE, np.array([not (source and target) for source, target in chunk.pairs])
        config = self._config
        if config is None:
            return

        source_lengths = np.array([len(ids) for ids in chunk.source_ids])
        target_lengths = np.array([len(ids) for ids in chunk.target_ids])
        yield EMPTY_SIDE, (source_lengths == 0) | (target_lengths == 0)  # "▁" alone has no piece

        target_pieces = target_lengths / UNITS_PER_PIECE[config.target_unit]
        pieces = np.maximum(source_lengths, target_pieces)
        yield f"over text.max_length={config.max_length} pieces", pieces > config.max_length

        if config.max_words is not None:
            words = np.array([max(map(count_words, pair)) for pair in chunk.pairs])
            yield f"over text.max_words={config.max_words} words", words > config.max_words

        if config.max_repeats is not None:
            copies = np.array([self._count_copy(pair) for pair in chunk.pairs])
            yield REPEATED, copies > config.max_repeats

    def _count_copy(self, pair: Pair) -> int:
        """Gives how often the pair has come, this time included."""
        self._repeats[hash(pair)] += 1
        return self._repeats[hash(pair)]


def count_words(clean_text: str) -> int:
    """Counts the words of a text that is not empty, and has one space between each two."""
    return clean_text.count(" ") + 1
