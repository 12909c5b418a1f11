"""Text to ids and back, for a program that calls the `keras.Model` itself."""

from collections.abc import Iterable

import numpy as np

from tf_introvnmt.inference.checks import checked_pairs
from tf_introvnmt.text.cleaning import Cleaning, Side, clean_line
from tf_introvnmt.text.vocabulary import PAD, Vocabularies, Vocabulary


class Preprocessor:
    """Cleans and tokenizes pairs as training does. Get one from `load_preprocessor`."""

    def __init__(self, vocabularies: Vocabularies, cleaning: Cleaning) -> None:
        self.vocabularies = vocabularies
        self._cleaning = cleaning

    def __call__(self, sources: Iterable[str], targets: Iterable[str]) -> dict[str, np.ndarray]:
        """The ids `source` [B, S] and `target` [B, T] that the model takes. No row is split."""
        sources, targets = checked_pairs(sources, targets)
        return {
            "source": self._padded_ids(sources, "source", self.vocabularies.source),
            "target": self._padded_ids(targets, "target", self.vocabularies.target),
        }

    def detokenize(self, ids: Iterable[Iterable[int]]) -> list[str]:
        """The text of each row of target `ids` [B, T]."""
        return [self.vocabularies.target.decode(map(int, row)) for row in ids]

    def _padded_ids(self, texts: list[str], side: Side, vocabulary: Vocabulary) -> np.ndarray:
        cleaned = [clean_line(text, side, self._cleaning) for text in texts]
        rows = [vocabulary.model_input(ids) for ids in vocabulary.encode(cleaned)]
        padded = np.full([len(rows), max(map(len, rows), default=0)], PAD, np.int32)
        for padded_row, row in zip(padded, rows, strict=True):
            padded_row[: len(row)] = row
        return padded
