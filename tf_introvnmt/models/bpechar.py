"""The base character decoder of Chung et al. (2016): two GRUs, one above the other.

    c_i = attention([s2_{i-1}; y_{i-1}])
    s1_i = GRU(s1_{i-1}, [y_{i-1}; c_i])     s2_i = GRU(s2_{i-1}, [s1_i; c_i])
    logits = W_o tanh(W [y_{i-1}; s1_i; c_i; s2_i])

The encoder is RNNSearch's, over subwords.
"""

import tensorflow as tf

from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.recurrent import GRU
from tf_introvnmt.models.recurrent_decoder import Position, RecurrentDecoder


class StackedDecoder(RecurrentDecoder):
    LOOP_READS_WORD = True

    def query_size(self) -> int:
        return self.config.decoder_size + self.config.embedding_size

    def build_recurrence(self) -> None:
        w, h, m = self.config.embedding_size, self.config.decoder_size, self.memory_size
        dtype = self.dtype_policy
        self.word_rnn = GRU(w, h, name="lower_gru", dtype=dtype)
        self.context_gates = Linear(m, GRU.GATES * h, use_bias=False, name="context", dtype=dtype)
        self.upper_gru = GRU(h + m, h, name="upper_gru", dtype=dtype)
        self.upper_initial_state = Linear(m, h, name="upper_initial_state", dtype=dtype)
        self.readout = Linear(w + 2 * h + m, w, name="readout", dtype=dtype)

    def first_state(self, source: Encoded, z: tf.Tensor | None) -> Tensors:
        return {
            "s1": tf.tanh(self.initial_state(source.summary)),
            "s2": tf.tanh(self.upper_initial_state(source.summary)),
        }

    def recurrence(self, state: Tensors, position: Position) -> tuple[Tensors, Tensors]:
        query = tf.concat([state["s2"], position.embedded], -1)
        c, attention = self.attention(query, position.source)
        s1 = self.word_rnn.step(state["s1"], position.gates + self.context_gates(c))
        s1_and_c = tf.concat([s1, c], -1)
        s2 = self.upper_gru.step(state["s2"], self.upper_gru.input_gates(s1_and_c))
        return {"s1": s1, "s2": s2}, {"s1_and_c": s1_and_c, "s2": s2, "attention": attention}

    def output_sizes(self) -> dict[str, int]:
        h = self.config.decoder_size
        return {"s1_and_c": h + self.memory_size, "s2": h}

    def pre_activation(self, outputs: Tensors) -> tf.Tensor:
        parts = [outputs["embedded"], outputs["s1_and_c"], outputs["s2"]]
        return self.readout(tf.concat(parts, -1))
