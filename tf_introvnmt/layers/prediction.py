"""The output layer's result, with its factors: the logits are a step's largest tensor."""

from typing import NamedTuple

import tensorflow as tf


class Prediction(NamedTuple):
    """The logits [..., V], which are `hidden` times the transposed `table`, plus `bias`."""

    logits: tf.Tensor  # float32
    hidden: tf.Tensor  # [..., W]
    table: tf.Tensor  # [V, W]
    bias: tf.Tensor  # [V]

    @classmethod
    def of(cls, hidden: tf.Tensor, table: tf.Tensor, bias: tf.Tensor) -> "Prediction":
        """Multiplies in the dtype of `hidden`; `table` and `bias` are float32."""
        rows = tf.reshape(hidden, [-1, hidden.shape[-1]])
        products = tf.matmul(rows, tf.cast(table, rows.dtype), transpose_b=True)
        # While the rows are flat, TensorFlow fuses the bias into the product.
        logits = tf.nn.bias_add(tf.cast(products, tf.float32), bias)
        logits = tf.reshape(logits, [*tf.unstack(tf.shape(hidden))[:-1], table.shape[0]])
        return cls(logits, tf.cast(hidden, tf.float32), table, bias)

    def mean_logit(self) -> tf.Tensor:
        """The mean [...] over the vocabulary, from the factors and so with no pass over it."""
        products = tf.reduce_sum(self.hidden * tf.reduce_mean(self.table, 0), -1)
        return products + tf.reduce_mean(self.bias)
