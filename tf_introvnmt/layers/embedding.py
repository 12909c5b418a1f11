"""A table of piece embeddings that can also serve as the output layer."""

from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.layers.linear import matmul
from tf_introvnmt.text.vocabulary import BOS


def shifted(ids: tf.Tensor) -> tf.Tensor:
    """The id before each of `ids` [B, T]."""
    return tf.pad(ids[:, :-1], [[0, 0], [1, 0]], constant_values=BOS)


class Embedding(keras.layers.Layer):
    def __init__(self, vocab_size: int, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocab_size, self.size = vocab_size, size
        # Rows of length one suit the output layer; scaled up, they have unit variance as inputs.
        self.scale = size**0.5
        self.build()

    def build(self, input_shape: None = None) -> None:
        initializer = keras.initializers.RandomNormal(stddev=1 / self.scale)
        self.table = self.add_weight(
            (self.vocab_size, self.size), initializer, name="table", autocast=False
        )

    def read(self) -> tf.Tensor:
        """The table. After one lookup in the variable itself, every read of it would be a copy."""
        return tf.convert_to_tensor(self.table.value)

    def call(self, ids: tf.Tensor) -> tf.Tensor:
        """Ids [...] to embeddings [..., W]."""
        return tf.cast(tf.gather(self.read(), ids) * self.scale, self.compute_dtype)

    def similarities(self, x: tf.Tensor) -> tf.Tensor:
        """The product of `x` [..., W] with every row of the table: [..., V]."""
        return matmul(x, tf.cast(self.read(), self.compute_dtype), transpose=True)
