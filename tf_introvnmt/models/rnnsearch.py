"""RNNSearch (Bahdanau et al., 2015), with the conditional GRU of dl4mt.

    h = [GRU(x); GRU(reversed x)]      s_0 = tanh(W mean(h))
    s'_i = GRU(s_{i-1}, y_{i-1})       c_i = attention(s'_i, h)       s_i = GRU(s'_i, c_i)
    logits = W_o tanh(W [y_{i-1}; s_i; c_i])

With VNMT's z (`vnmt.py`), the first GRU reads z beside y_{i-1}.
"""

import tensorflow as tf

from tf_introvnmt.layers.attention import AttendedSource
from tf_introvnmt.layers.encoder import Encoded, GRUEncoder
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.recurrent import GRU
from tf_introvnmt.models.recurrent_decoder import Position, RecurrentDecoder
from tf_introvnmt.models.vnmt import VNMTInferer


class GRUInferer(VNMTInferer):
    """The inferer of RNNSearch, VNMT and IntroVNMT, whose encoder is a bidirectional GRU."""

    def make_encoder(self) -> GRUEncoder:
        return self.bidirectional_gru("encoder")

    def bidirectional_gru(self, name: str) -> GRUEncoder:
        w, units = self.config.embedding_size, self.config.encoder_size
        return GRUEncoder(w, units, name=name, dtype=self.dtype_policy)


class GRUDecoder(RecurrentDecoder):
    """The decoder of RNNSearch, VNMT and IntroVNMT.

    One GRU reads the last word and z, and a second reads what attention then finds.
    """

    def build_recurrence(self) -> None:
        w, h, m = self.config.embedding_size, self.config.decoder_size, self.memory_size
        dtype = self.dtype_policy
        self.word_rnn = GRU(w, h, name="word_gru", dtype=dtype)
        self.context_gru = GRU(m, h, name="context_gru", dtype=dtype)
        self.readout = Linear(w + h + m, w, name="readout", dtype=dtype)

    def first_state(self, source: Encoded, z: tf.Tensor | None) -> Tensors:
        return {"s": tf.tanh(self.initial_state(source.summary))}

    def recurrence(self, state: Tensors, position: Position) -> tuple[Tensors, Tensors]:
        s, c, attention = self.conditional_gru(state["s"], position.gates, position.source)
        return {"s": s}, {"s": s, "c": c, "attention": attention}

    def conditional_gru(
        self, s: tf.Tensor, gates: tf.Tensor, source: AttendedSource
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """From s_{i-1} and the last word's gates to s_i, c_i and the attention's weights."""
        s = self.word_rnn.step(s, gates)
        c, attention = self.attention(s, source)
        s = self.context_gru.step(s, self.context_gru.input_gates(c))
        return s, c, attention

    def output_sizes(self) -> dict[str, int]:
        return {"s": self.config.decoder_size, "c": self.memory_size}

    def pre_activation(self, outputs: Tensors) -> tf.Tensor:
        return self.readout(tf.concat([outputs["embedded"], outputs["s"], outputs["c"]], -1))
