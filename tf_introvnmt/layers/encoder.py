"""The bidirectional encoder."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.layers.gru import GRU


class Encoded(NamedTuple):
    memory: tf.Tensor  # [B, S, M], meaningless where `mask` is False
    mask: tf.Tensor  # [B, S]
    summary: tf.Tensor  # [B, M], the mean of the memory: the paper's h_x or h_y


class BidirectionalEncoder(keras.layers.Layer):
    """Two GRUs. It takes embeddings, not ids, so that source and target can share it."""

    def __init__(self, input_size: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_size, self.units = input_size, units
        self.build()

    def build(self, input_shape: None = None) -> None:
        self.forward = GRU(self.input_size, self.units, name="forward", dtype=self.dtype_policy)
        self.backward = GRU(self.input_size, self.units, name="backward", dtype=self.dtype_policy)

    def call(self, embedded: tf.Tensor, is_text: tf.Tensor) -> Encoded:
        """Encodes `embedded` [B, S, W]. `is_text` [B, S] is False on the padding at the end."""
        lengths = tf.reduce_sum(tf.cast(is_text, tf.int32), axis=1)

        # Padding stays last in both directions, so neither loop needs a mask.
        def reverse(x: tf.Tensor) -> tf.Tensor:
            return tf.reverse_sequence(x, lengths, seq_axis=1, batch_axis=0)

        memory = tf.concat([self.forward(embedded), reverse(self.backward(reverse(embedded)))], -1)
        weights = (
            tf.cast(is_text, tf.float32) / tf.cast(tf.maximum(lengths, 1), tf.float32)[:, None]
        )
        summary = tf.matmul(tf.cast(weights, memory.dtype)[:, None], memory)
        return Encoded(memory, is_text, tf.squeeze(summary, 1))
