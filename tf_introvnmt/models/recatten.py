"""Recurrent attention (Yang et al., 2017): each source word remembers the attention it has had.

    a_ij = softmax_j(v . tanh(W s_i + U h_j + U' d_{i-1,j}))
    d_ij = LSTM(d_{i-1,j}, [a_{i,j-k} ... a_{i,j+k}])

The rest is RNNSearch. One LSTM serves all the source words, and each d starts at zero.
"""

import tensorflow as tf

from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.recurrent import LSTM
from tf_introvnmt.models.recurrent_decoder import Position
from tf_introvnmt.models.rnnsearch import GRUDecoder

REACH = 5  # k
WINDOW = 2 * REACH + 1


class RecAttenDecoder(GRUDecoder):
    def build_attention(self) -> None:
        super().build_attention()
        size, dtype = self.config.history_size, self.dtype_policy
        self.history = LSTM(WINDOW, size, name="history", dtype=dtype)
        self.history_key = Linear(
            size, self.config.attention_size, use_bias=False, name="history_key", dtype=dtype
        )

    def first_state(self, source: Encoded, z: tf.Tensor | None) -> Tensors:
        rows, length = tf.unstack(tf.shape(source.mask))
        zeros = tf.zeros([rows, length, self.config.history_size], self.compute_dtype)
        return super().first_state(source, z) | {"d": zeros, "cell": zeros}

    def recurrence(self, state: Tensors, position: Position) -> tuple[Tensors, Tensors]:
        source = position.source
        source = source._replace(keys=source.keys + self.history_key(state["d"]))
        s, c, attention = self.conditional_gru(state["s"], position.gates, source)
        d, cell = self._advance_history(state["d"], state["cell"], attention)
        return {"s": s, "d": d, "cell": cell}, {"s": s, "c": c, "attention": attention}

    def _advance_history(
        self, d: tf.Tensor, cell: tf.Tensor, attention: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The next `d` and `cell` [B, S, size]. To the LSTM, each source word is a row."""
        length, size = tf.shape(d)[1], self.config.history_size
        gates = self.history.input_gates(_windows(attention))
        d, cell = self.history.step(tf.reshape(d, [-1, size]), tf.reshape(cell, [-1, size]), gates)
        return tf.reshape(d, [-1, length, size]), tf.reshape(cell, [-1, length, size])


def _windows(weights: tf.Tensor) -> tf.Tensor:
    """From [B, S] to each word's neighbourhood [B S, WINDOW], with zeros past the ends."""
    length = tf.shape(weights)[1]
    padded = tf.pad(weights, [[0, 0], [REACH, REACH]])
    return tf.stack([tf.reshape(padded[:, i : i + length], [-1]) for i in range(WINDOW)], 1)
