"""Text to ids and back, for a program that calls the `keras.Model` itself."""

import itertools
from collections.abc import Iterable

import numpy as np

from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.checks import checked_pairs
from tf_introvnmt.text.cleaning import Cleaning, Side, clean_line
from tf_introvnmt.text.vocabulary import EOS, PAD, Vocabularies, Vocabulary


class Preprocessor:
    """Cleans and tokenizes pairs as training does. Get one from `load_preprocessor`.

    Attributes:
        vocabularies: The `source` and the `target` vocabulary. Their `pieces` spell each id.
    """

    def __init__(self, vocabularies: Vocabularies, cleaning: Cleaning) -> None:
        self.vocabularies = vocabularies
        self._cleaning = cleaning

    def __call__(self, sources: Iterable[str], targets: Iterable[str]) -> dict[str, np.ndarray]:
        """Turns pairs into the inputs of the model. No row is split into sentences.

        Args:
            sources: Raw text.
            targets: The translation of each source.

        Returns:
            The ids `source` [B, S] and `target` [B, T]. Each row ends with EOS, and is padded.
        """
        sources, targets = checked_pairs(sources, targets)
        return {
            "source": self._padded_ids(sources, "source", self.vocabularies.source),
            "target": self._padded_ids(targets, "target", self.vocabularies.target),
        }

    def detokenize(self, ids: Iterable[Iterable[int]]) -> list[str]:
        """Turns each row of target ids into text.

        Args:
            ids: [B, T], such as the argmax of the model's logits. A row is read up to its first
                EOS, since what the model predicts after that means nothing.
        """
        vocabulary = self.vocabularies.target
        texts = []
        for row in _checked_ids(ids, len(vocabulary)):
            text = vocabulary.decode(itertools.takewhile(lambda piece: piece != EOS, row))
            texts.append(clean_line(text, "target", self._cleaning))  # as `translate` does
        return texts

    def _padded_ids(self, texts: list[str], side: Side, vocabulary: Vocabulary) -> np.ndarray:
        cleaned = [clean_line(text, side, self._cleaning) for text in texts]
        rows = [vocabulary.model_input(ids) for ids in vocabulary.encode(cleaned)]
        padded = np.full([len(rows), max(map(len, rows), default=0)], PAD, np.int32)
        for padded_row, row in zip(padded, rows, strict=True):
            padded_row[: len(row)] = row
        return padded


def _checked_ids(ids: Iterable[Iterable[int]], vocab_size: int) -> list[list[int]]:
    remedy = "Give target ids [rows, tokens], such as the argmax of logits over their last axis."
    try:
        rows = [np.asarray(row).tolist() for row in ids]
        pieces = list(itertools.chain.from_iterable(rows))
    except (TypeError, ValueError):
        raise UserError(f"Got no rows of ids. {remedy}") from None
    for piece in pieces:
        if not isinstance(piece, int):
            raise UserError(f"Got a {type(piece).__name__} where an id is expected. {remedy}")
        if piece not in range(vocab_size):
            raise UserError(f"The id {piece} is not from 0 to {vocab_size - 1}. {remedy}")
    return rows
