"""The base character decoder of Chung et al. (2016): two GRUs, one above the other."""

import tensorflow as tf

from tf_introvnmt.layers.attention import Attendable
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.recurrent_decoder import Choose, Recurrence, RecurrentDecoder


class StackedDecoder(RecurrentDecoder):
    """c = attention([s2; y]), then s1 = GRU(s1, [y; c]) and s2 = GRU(s2, [s1; c])."""

    ATTENDS_WITH_WORD = True

    def _build_recurrence(self) -> None:
        config, dtype = self.config, self.dtype_policy
        w, h, m = config.embedding_size, config.decoder_size, 2 * config.encoder_size
        self.word_rnn = GRU(w, h, name="lower_gru", dtype=dtype)
        self.context_gates = linear("context", m, 3 * h, use_bias=False, dtype=dtype)
        self.upper_gru = GRU(h + m, h, name="upper_gru", dtype=dtype)
        self.upper_initial_state = linear("upper_initial_state", m, h, dtype=dtype)
        self.readout = linear("readout", w + 2 * h + m, w, dtype=dtype)

    def _first_state(self, source: Encoded) -> Tensors:
        upper = tf.tanh(self.upper_initial_state(source.summary))
        return {"s1": self._first_hidden(source), "s2": upper}

    def _recurrence(self) -> Recurrence:
        attend, context_gates = self.attention.bind(), self.context_gates.bind()
        lower, upper = self.word_rnn.bind(), self.upper_gru.bind()
        upper_gates = self.upper_gru.input_gates.bind()

        def recurrence(
            state: Tensors, inputs: Tensors, source: Attendable, choose: Choose | None
        ) -> tuple[Tensors, Tensors]:
            c, attention = attend(tf.concat([state["s2"], inputs["embedded"]], -1), source)
            s1 = lower(state["s1"], inputs["gates"] + context_gates(c))
            s1_c = tf.concat([s1, c], -1)
            s2 = upper(state["s2"], upper_gates(s1_c))
            return {"s1": s1, "s2": s2}, {"s1_c": s1_c, "s2": s2, "attention": attention}

        return recurrence

    def _output_sizes(self) -> dict[str, int]:
        h = self.config.decoder_size
        return {"s1_c": h + 2 * self.config.encoder_size, "s2": h}

    def _readout(self, outputs: Tensors) -> tf.Tensor:
        return self.readout(tf.concat([outputs["embedded"], outputs["s1_c"], outputs["s2"]], -1))
