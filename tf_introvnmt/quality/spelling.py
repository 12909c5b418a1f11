"""What the ids of one side say about their words, without any model."""

from typing import NamedTuple

import numpy as np
import regex
import tensorflow as tf

from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID, PAD, WORD_START, Vocabulary
from tf_introvnmt.text.word_starts import BYTE_PIECE, word_starts

BYTES_PER_LETTER = 2  # about, for one that the vocabulary lacks
_LETTER = regex.compile(r"\p{L}")


class Grouping(NamedTuple):
    """The pieces of ids [B, T] in words, of which there are also T, padding included."""

    word_of_piece: tf.Tensor  # [B, T]
    is_piece: tf.Tensor  # [B, T], False on padding
    is_visible: tf.Tensor  # [B, T], for each word; EOS and a lone space are not

    def sum(self, values: tf.Tensor) -> tf.Tensor:
        """For each word, the sum [B, T] of the `values` [B, T] of its pieces."""
        rows, length = tf.unstack(tf.shape(self.word_of_piece))
        words = tf.range(rows)[:, None] * length + self.word_of_piece
        values = tf.where(self.is_piece, values, 0.0)
        sums = tf.math.unsorted_segment_sum(values, words, rows * length)
        return tf.reshape(sums, [rows, length])

    def sizes(self) -> tf.Tensor:
        """How many pieces each word [B, T] has. One of padding counts 1."""
        return tf.maximum(self.sum(tf.ones_like(self.is_piece, tf.float32)), 1.0)

    def mean(self, values: tf.Tensor) -> tf.Tensor:
        return self.sum(values) / self.sizes()


class Spelling:
    """Tables with an entry for each piece [V] of a vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._starts_word = word_starts(vocabulary.pieces)
        texts = [""] * FIRST_TEXT_ID + vocabulary.pieces[FIRST_TEXT_ID:]
        is_byte = np.array([bool(BYTE_PIECE.fullmatch(text)) for text in texts])

        def table(counts: list[int]) -> np.ndarray:
            return np.where(is_byte, 1 / BYTES_PER_LETTER, counts).astype(np.float32)

        self._characters = table([len(text) for text in texts])
        self._visible = table([len(text.strip(WORD_START)) for text in texts])
        self._letters = table([len(_LETTER.findall(text)) for text in texts])

    def group(self, ids: tf.Tensor) -> Grouping:
        starts = tf.cast(tf.gather(self._starts_word, ids), tf.int32)
        word_of_piece = tf.cumsum(starts, axis=1) - starts[:, :1]
        grouping = Grouping(word_of_piece, tf.not_equal(ids, PAD), is_visible=None)
        return grouping._replace(is_visible=grouping.sum(tf.gather(self._visible, ids)) > 0)

    def characters(self, ids: tf.Tensor) -> tf.Tensor:
        """How many characters each of the `ids` spells."""
        return tf.gather(self._characters, ids)

    def letters(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._letters, ids)
