"""The LSTM decoder that reads the convolutional encoder (Gehring et al., 2017)."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.layers.attention import Attendable, padding_bias, weigh
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.lstm import LSTM
from tf_introvnmt.models.recurrent_decoder import Choose, Recurrence, RecurrentDecoder

Attend = Callable[[tf.Tensor, tf.Tensor, Attendable], tuple[tf.Tensor, tf.Tensor]]


class DotAttention(keras.layers.Layer):
    """The energy of word j is (W s + y) . k_j, over a memory that holds keys beside values."""

    def __init__(self, state_size: int, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state_size, self.size = state_size, size
        self.build()

    def build(self, input_shape: None = None) -> None:
        self.query = linear("query", self.state_size, self.size, dtype=self.dtype_policy)

    def prepare(self, source: Encoded) -> Attendable:
        keys, values = tf.split(source.memory, 2, -1)
        # Our embeddings have unit variance, so unscaled the softmax would begin saturated.
        return Attendable(keys[:, None] * self.size**-0.5, values, padding_bias(source.mask))

    def bind(self) -> Attend:
        """The map from states [B K, H] and last words [B K, W] to contexts and weights."""
        query = self.query.bind()

        def attend(s: tf.Tensor, y: tf.Tensor, source: Attendable) -> tuple[tf.Tensor, tf.Tensor]:
            keys = tf.squeeze(source.keys, 1)
            queries = tf.reshape(query(s) + y, [tf.shape(keys)[0], -1, self.size])
            return weigh(tf.matmul(queries, keys, transpose_b=True), source)

        return attend


class ConvDecoder(RecurrentDecoder):
    """c_i = attention(s_{i-1}, y_{i-1}) and s_i = LSTM(s_{i-1}, [y_{i-1}; c_i]), from zeros."""

    ATTENDS_WITH_WORD = True

    def _build_attention(self) -> None:
        sizes = self.config.decoder_size, self.config.embedding_size
        self.attention = DotAttention(*sizes, name="attention", dtype=self.dtype_policy)

    def _build_recurrence(self) -> None:
        w, h, dtype = self.config.embedding_size, self.config.decoder_size, self.dtype_policy
        self.word_rnn = LSTM(w, h, name="lstm", dtype=dtype)
        self.context_gates = linear("context", w, 4 * h, use_bias=False, dtype=dtype)
        self.readout = linear("readout", h, w, dtype=dtype)

    def _first_state(self, source: Encoded) -> Tensors:
        zeros = tf.zeros([tf.shape(source.mask)[0], self.config.decoder_size], self.compute_dtype)
        return {"s": zeros, "cell": zeros}

    def _recurrence(self) -> Recurrence:
        attend: Attend = self.attention.bind()
        lstm, context_gates = self.word_rnn.bind(), self.context_gates.bind()

        def recurrence(
            state: Tensors, inputs: Tensors, source: Attendable, choose: Choose | None
        ) -> tuple[Tensors, Tensors]:
            c, attention = attend(state["s"], inputs["embedded"], source)
            s, cell = lstm((state["s"], state["cell"]), inputs["gates"] + context_gates(c))
            return {"s": s, "cell": cell}, {"s": s, "attention": attention}

        return recurrence

    def _output_sizes(self) -> dict[str, int]:
        return {"s": self.config.decoder_size}

    def _readout(self, outputs: Tensors) -> tf.Tensor:
        return self.readout(outputs["s"])
