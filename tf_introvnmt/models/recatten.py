"""Recurrent attention (Yang et al., 2017): each source word remembers the attention it has had."""

import tensorflow as tf

from tf_introvnmt.layers.attention import Attendable
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.lstm import LSTM
from tf_introvnmt.models.recurrent_decoder import Choose, Recurrence
from tf_introvnmt.models.rnnsearch import GRUDecoder

REACH = 5  # the paper's k: a word's state reads the weights this far to either side


class RecAttenDecoder(GRUDecoder):
    """RNNSearch's decoder, in which word j's key gains U d_j, and d_j = LSTM(d_j, a_{j-k..j+k})."""

    def _build_attention(self) -> None:
        super()._build_attention()
        size, units, dtype = self.config.history_size, self.config.attention_size, self.dtype_policy
        self.history = LSTM(2 * REACH + 1, size, name="history", dtype=dtype)
        self.history_key = linear("history_key", size, units, use_bias=False, dtype=dtype)

    def _first_state(self, source: Encoded) -> Tensors:
        shape = [*tf.unstack(tf.shape(source.mask)), self.config.history_size]
        zeros = tf.zeros(shape, self.compute_dtype)  # [B, S, size]
        return super()._first_state(source) | {"d": zeros, "cell": zeros}

    def _recurrence(self) -> Recurrence:
        plain, history_key = super()._recurrence(), self.history_key.bind()
        window_gates, remember = self.history.input_gates.bind(), self.history.bind()

        def recurrence(
            state: Tensors, inputs: Tensors, source: Attendable, choose: Choose | None
        ) -> tuple[Tensors, Tensors]:
            d, (rows, _, length, _) = state["d"], tf.unstack(tf.shape(source.keys))
            added = tf.reshape(history_key(d), [rows, -1, length, self.config.attention_size])
            new, outputs = plain(state, inputs, source._replace(keys=source.keys + added), choose)
            gates = window_gates(tf.cast(_windows(outputs["attention"]), d.dtype))
            before = tuple(tf.reshape(x, [-1, x.shape[2]]) for x in (d, state["cell"]))
            for name, x in zip(("d", "cell"), remember(before, gates), strict=True):
                new[name] = tf.reshape(x, [-1, length, x.shape[1]])
            return new, outputs

        return recurrence


def _windows(weights: tf.Tensor) -> tf.Tensor:
    """From [N, S] to each word's neighbourhood [N S, 2 k + 1], with zeros past the ends."""
    padded, length = tf.pad(weights, [[0, 0], [REACH, REACH]]), tf.shape(weights)[1]
    return tf.stack([tf.reshape(padded[:, i : i + length], [-1]) for i in range(2 * REACH + 1)], 1)
