"""The conditional GRU of RNNSearch and VNMT and, with a z for each word, of VRNMT."""

import tensorflow as tf

from tf_introvnmt.layers.attention import Attendable
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.recurrent_decoder import Choose, Recurrence, RecurrentDecoder


class GRUDecoder(RecurrentDecoder):
    """One GRU reads the last word and z, and a second reads what attention then finds.

    A word's z is chosen from [y_{i-1}; s_i; c_i]. It enters that word's readout and the next state.
    """

    def _build_recurrence(self) -> None:
        config, dtype = self.config, self.dtype_policy
        w, h, m = config.embedding_size, config.decoder_size, 2 * config.encoder_size
        self.word_rnn = GRU(w, h, name="word_gru", dtype=dtype)
        self.context_gru = GRU(m, h, name="context_gru", dtype=dtype)
        self.readout = linear("readout", w + h + m, w, dtype=dtype)
        if self.parts.word_z:
            self.latent_readout = self.from_z("latent_readout", w)

    def _first_state(self, source: Encoded) -> Tensors:
        return {"s": self._first_hidden(source)}

    def _recurrence(self) -> Recurrence:
        read_word, attend = self.word_rnn.bind(), self.attention.bind()
        context_gates, read_context = self.context_gru.input_gates.bind(), self.context_gru.bind()
        latent_gates = self.latent_gates.bind() if self.parts.word_z else None

        def recurrence(
            state: Tensors, inputs: Tensors, source: Attendable, choose: Choose | None
        ) -> tuple[Tensors, Tensors]:
            gates = inputs["gates"] + latent_gates(state["z"]) if latent_gates else inputs["gates"]
            s = read_word(state["s"], gates)
            c, attention = attend(s, source)
            s = read_context(s, context_gates(c))
            if choose is None:
                return {"s": s}, {"s": s, "c": c, "attention": attention}
            features = tf.concat([inputs["embedded"], s, c], -1)
            z = choose(features)
            return {"s": s, "z": z}, {"features": features, "z": z, "attention": attention}

        return recurrence

    def _output_sizes(self) -> dict[str, int]:
        config = self.config
        w, h, m = config.embedding_size, config.decoder_size, 2 * config.encoder_size
        if self.parts.word_z:
            return {"features": w + h + m, "z": config.latent_size}
        return {"s": h, "c": m}

    def _readout(self, outputs: Tensors) -> tf.Tensor:
        if self.parts.word_z:
            return self.readout(outputs["features"]) + self.latent_readout(outputs["z"])
        return self.readout(tf.concat([outputs["embedded"], outputs["s"], outputs["c"]], -1))
