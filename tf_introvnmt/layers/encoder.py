"""What an encoder gives, and the bidirectional encoders."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.layers.bptt import own_gradient
from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.lstm import LSTM
from tf_introvnmt.layers.noise import Noise


class Encoded(NamedTuple):
    memory: tf.Tensor  # [B, S, M], meaningless where `mask` is False
    mask: tf.Tensor  # [B, S]
    summary: tf.Tensor  # [B, M], the whole sentence: the papers' h_x, h_y, h_m or b_n


def masked_mean(memory: tf.Tensor, is_text: tf.Tensor) -> tf.Tensor:
    """The mean [B, M] of `memory` [B, S, M] over all but the padding."""
    lengths = tf.cast(tf.maximum(_lengths(is_text), 1), tf.float32)
    return _weighted_sum(memory, tf.cast(is_text, tf.float32) / lengths[:, None])


def read_backward(
    rnn: keras.layers.Layer, embedded: tf.Tensor, is_text: tf.Tensor, first: tf.Tensor | None = None
) -> tf.Tensor:
    """States [B, S, units], of which each has read from the sentence's end to its own position."""
    # Padding stays last, so the loop needs no mask.
    rows, length = tf.unstack(tf.shape(is_text))
    places = tf.where(is_text, _lengths(is_text)[:, None] - 1 - tf.range(length), tf.range(length))
    places += length * tf.range(rows)[:, None]

    def move(x: tf.Tensor) -> tf.Tensor:  # whole rows, where `reverse_sequence` moves each number
        return tf.gather(tf.reshape(x, [-1, x.shape[-1]]), places)

    @own_gradient(rnn.trainable)
    def reverse(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        return move(x), move

    return reverse(rnn(reverse(embedded), first))


class BidirectionalEncoder(keras.layers.Layer):
    """Two GRUs, summarized by their mean.

    It takes embeddings, not ids, so that source and target can share it.
    """

    RNN: type[GRU | LSTM] = GRU

    def __init__(self, input_size: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_size, self.units, self.size = input_size, units, 2 * units
        self.build()

    def build(self, input_shape: None = None) -> None:
        sizes, dtype = (self.input_size, self.units), self.dtype_policy
        self.forward = self.RNN(*sizes, name="forward", dtype=dtype)
        self.backward = self.RNN(*sizes, name="backward", dtype=dtype)

    def call(
        self,
        embedded: tf.Tensor,
        is_text: tf.Tensor,
        noise: Noise | None = None,
        first: tf.Tensor | None = None,
    ) -> Encoded:
        """Encodes `embedded` [B, S, W]. `is_text` [B, S] is False on the padding at the end.

        It has no dropout of its own. `first` [B, M] is where the two directions start, if not at 0.
        """
        there, back = (None, None) if first is None else tf.split(first, 2, -1)
        states = (
            self.forward(embedded, there),
            read_backward(self.backward, embedded, is_text, back),
        )
        memory = tf.concat(states, -1)
        return Encoded(memory, is_text, self._summarize(memory, is_text))

    def _summarize(self, memory: tf.Tensor, is_text: tf.Tensor) -> tf.Tensor:
        return masked_mean(memory, is_text)


class LSTMEncoder(BidirectionalEncoder):
    """Two LSTMs, summarized by the state in which each ends."""

    RNN = LSTM

    def _summarize(self, memory: tf.Tensor, is_text: tf.Tensor) -> tf.Tensor:
        last = _weighted_sum(memory, tf.one_hot(_lengths(is_text) - 1, tf.shape(memory)[1]))
        return tf.concat([last[:, : self.units], memory[:, 0, self.units :]], -1)


def _lengths(is_text: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(is_text, tf.int32), axis=1)


def _weighted_sum(memory: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    return tf.squeeze(tf.matmul(tf.cast(weights, memory.dtype)[:, None], memory), 1)
