"""A table of piece embeddings that can also serve as the output layer."""

from typing import Any

import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.linear import matmul, normal
from tf_introvnmt.text.vocabulary import BOS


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
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        shape = self.vocab_size, self.size
        self.table = self.add_weight(shape, normal(1 / self.scale), name="table", autocast=False)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.gather(self._read_table(), ids) * self.scale, self.compute_dtype)

    def similarities(self, x: tf.Tensor) -> tf.Tensor:
        """The product of `x` [..., W] with every row of the table: [..., V]."""
        return matmul(x, tf.cast(self._read_table(), self.compute_dtype), transpose=True)

    def logits(self, hidden: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
        """The output layer tied to this table: from `hidden` [..., W] to float32 [..., V]."""
        # While the rows are flat, TensorFlow fuses the bias into the product.
        rows = tf.reshape(hidden, [-1, self.size])
        products = tf.cast(self.similarities(rows), tf.float32)
        logits = tf.nn.bias_add(products, tf.cast(bias, tf.float32))
        return tf.reshape(logits, [*tf.unstack(tf.shape(hidden))[:-1], self.vocab_size])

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

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        pretrained = super().call(tf.minimum(ids, self.pretrained_size - 1))
        if not self.added_size:
            return pretrained
        rows = tf.gather(
            tf.convert_to_tensor(self.added), tf.maximum(ids - self.pretrained_size, 0)
        )
        added = tf.cast(rows * self.scale, self.compute_dtype)
        return tf.where((ids < self.pretrained_size)[..., None], pretrained, added)

    def similarities(self, x: tf.Tensor) -> tf.Tensor:
        pretrained = super().similarities(x)
        if not self.added_size:
            return pretrained
        added = matmul(x, tf.cast(self.added, self.compute_dtype), transpose=True)
        return tf.concat([pretrained, added], -1)
