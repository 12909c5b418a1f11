"""A table of piece embeddings that can also serve as the output layer."""

from typing import Any

import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.linear import add_bias, matmul, normal
from tf_introvnmt.text.vocabulary import BOS

MAX_NUMBERS_HELD_TWICE = 2**22  # 16 MB


def previous_ids(ids: tf.Tensor) -> tf.Tensor:
    """The id before each of `ids` [B, T]. Before the first comes BOS."""
    return tf.pad(ids[:, :-1], [[0, 0], [1, 0]], constant_values=BOS)


class Embedding(SizedLayer):
    """From ids [...] to their embeddings [..., size]."""

    def __init__(self, vocab_size: int, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocab_size = vocab_size
        self.size = size
        # Rows of length one suit the output layer; scaled up, they have unit variance as inputs.
        self.scale = size**0.5
        self.columns: tf.Variable | None = None  # see `transpose_for_search`
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        shape = self.vocab_size, self.size
        self.table = self.add_weight(shape, normal(1 / self.scale), name="table", autocast=False)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        if self.looks_up_in_table():
            rows = self._rows(ids)
        else:
            columns = tf.gather(tf.convert_to_tensor(self.columns), ids, axis=1)  # [W, ...]
            rows = tf.transpose(columns, [*range(1, columns.shape.rank), 0])
        return tf.cast(rows * self.scale, self.compute_dtype)

    def similarities(self, x: tf.Tensor) -> tf.Tensor:
        """The product of `x` [..., W] with every row of the table: [..., V]."""
        return self._products(x) if self.columns is None else matmul(x, self.columns)

    def transpose_for_search(self) -> None:
        """From now on it uses a copy [W, V] of its table, so its weights must not change again.

        For the few rows of one sentence's beam, a product with that is up to ten times as fast.
        """
        columns = tf.transpose(self._rows(tf.range(self.vocab_size)))
        self.columns = tf.Variable(columns, trainable=False)

    def looks_up_in_table(self) -> bool:
        """A lookup is quicker there than in the transposed copy, so a small table stays in use."""
        return self.columns is None or self.vocab_size * self.size <= MAX_NUMBERS_HELD_TWICE

    def logits(self, hidden: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
        """The output layer tied to this table: from `hidden` [..., W] to float32 [..., V]."""
        products = tf.cast(self.similarities(hidden), tf.float32)
        return add_bias(products, tf.cast(bias, tf.float32))

    def _rows(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.gather(self._read_table(), ids)

    def _products(self, x: tf.Tensor) -> tf.Tensor:
        return matmul(x, tf.cast(self._read_table(), self.compute_dtype), transpose=True)

    def _read_table(self) -> tf.Tensor:
        # After one lookup in the variable itself, every read of it would be a copy.
        return tf.convert_to_tensor(self.table)


class PretrainedEmbedding(Embedding):
    """A `table` of `pretrained_size` rows that never train, and rows `added` after them that do.

    The table is a quarter of t5-small's weights. Frozen, it costs no gradient and no optimizer
    state, E and D can share it, and the words that a small corpus lacks stay as they were.
    """

    def __init__(self, vocab_size: int, size: int, pretrained_size: int, **kwargs: Any) -> None:
        self.pretrained_size = pretrained_size
        self.added_size = vocab_size - pretrained_size
        super().__init__(vocab_size, size, **kwargs)

    def build(self, input_shape: None = None) -> None:
        shape = self.pretrained_size, self.size
        self.table = self.add_weight(shape, "zeros", trainable=False, name="table", autocast=False)
        if self.added_size:
            shape = self.added_size, self.size
            self.added = self.add_weight(shape, "zeros", name="added", autocast=False)

    def _rows(self, ids: tf.Tensor) -> tf.Tensor:
        pretrained = super()._rows(tf.minimum(ids, self.pretrained_size - 1))
        if not self.added_size:
            return pretrained
        added = tf.gather(
            tf.convert_to_tensor(self.added), tf.maximum(ids - self.pretrained_size, 0)
        )
        return tf.where((ids < self.pretrained_size)[..., None], pretrained, added)

    def _products(self, x: tf.Tensor) -> tf.Tensor:
        pretrained = super()._products(x)
        if not self.added_size:
            return pretrained
        added = matmul(x, tf.cast(self.added, self.compute_dtype), transpose=True)
        return tf.concat([pretrained, added], -1)
