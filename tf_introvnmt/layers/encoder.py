"""What an encoder gives, and the bidirectional encoders.

An encoder takes embeddings and not ids, so that the source and the target can share it.
"""

from typing import Any, ClassVar, NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.layers.recurrent import GRU, LSTM, RecurrentLayer


class Encoded(NamedTuple):
    """A batch of sentences, as an encoder has read them.

    Attributes:
        memory: [B, S, M], a state per position. It is meaningless where `mask` is False.
        mask: [B, S], False on padding.
        summary: [B, M], the whole sentence in one vector: the papers' h_x, h_y, h_m or b_n.
    """

    memory: tf.Tensor
    mask: tf.Tensor
    summary: tf.Tensor


def masked_mean(memory: tf.Tensor, is_text: tf.Tensor) -> tf.Tensor:
    """The mean [B, M] of `memory` [B, S, M] over the positions where `is_text` [B, S] is True."""
    lengths = tf.cast(tf.maximum(_lengths(is_text), 1), tf.float32)
    return _weighted_sum(memory, tf.cast(is_text, tf.float32) / lengths[:, None])


def read_backward(
    rnn: RecurrentLayer, embedded: tf.Tensor, is_text: tf.Tensor, initial: tf.Tensor | None = None
) -> tf.Tensor:
    """States [B, S, units], of which each has read from the sentence's end to its own position."""
    # Padding stays last, so the loop needs no mask.
    lengths = _lengths(is_text)
    states = rnn(tf.reverse_sequence(embedded, lengths, seq_axis=1), initial)
    return tf.reverse_sequence(states, lengths, seq_axis=1)


class GRUEncoder(SizedLayer):
    """A GRU in each direction. The summary is the mean of their states, and M is 2 `units`."""

    RNN: ClassVar[type[RecurrentLayer]] = GRU

    def __init__(self, input_size: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_size = input_size
        self.units = units
        self.size = 2 * units
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        dtype = self.dtype_policy
        self.forward = self.RNN(self.input_size, self.units, name="forward", dtype=dtype)
        self.backward = self.RNN(self.input_size, self.units, name="backward", dtype=dtype)

    def call(
        self,
        embedded: tf.Tensor,
        is_text: tf.Tensor,
        noise: Noise | None = None,
        initial: tf.Tensor | None = None,
    ) -> Encoded:
        """Encodes `embedded` [B, S, W]. `is_text` [B, S] is False on the padding at the end.

        It has no dropout, and so no use for `noise`. `initial` [B, M] is where the two directions
        start, if not at zero.
        """
        left, right = (None, None) if initial is None else tf.split(initial, 2, -1)
        forward = self.forward(embedded, left)
        backward = read_backward(self.backward, embedded, is_text, right)
        memory = tf.concat([forward, backward], -1)
        return Encoded(memory, is_text, self._summarize(memory, is_text))

    def _summarize(self, memory: tf.Tensor, is_text: tf.Tensor) -> tf.Tensor:
        return masked_mean(memory, is_text)


class LSTMEncoder(GRUEncoder):
    """An LSTM in each direction. The summary is the state in which each of them ends."""

    RNN = LSTM

    def _summarize(self, memory: tf.Tensor, is_text: tf.Tensor) -> tf.Tensor:
        last_word = _weighted_sum(memory, tf.one_hot(_lengths(is_text) - 1, tf.shape(memory)[1]))
        first_word = memory[:, 0]
        return tf.concat([last_word[:, : self.units], first_word[:, self.units :]], -1)


def _lengths(is_text: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(is_text, tf.int32), axis=1)


def _weighted_sum(memory: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    return tf.squeeze(tf.matmul(tf.cast(weights, memory.dtype)[:, None], memory), 1)
