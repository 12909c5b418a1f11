"""The decoder of Schulz et al. (2018): their baseline, SENT and, with a z for each word, SDEC."""

import tensorflow as tf

from tf_introvnmt.layers.attention import Attendable
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.lstm import LSTM
from tf_introvnmt.models.recurrent_decoder import Choose, Recurrence, RecurrentDecoder


class LSTMDecoder(RecurrentDecoder):
    """u_i = LSTM(t_{i-1}, y_{i-1}, z_i), c_i = attention(u_i) and t_i = W [u_i; c_i].

    A word's z is chosen from [t_{i-1}; z_{i-1}].
    """

    Z_GAIN = 0.5  # with less, a word's z is slow to come into use

    def _build_recurrence(self) -> None:
        config, dtype = self.config, self.dtype_policy
        w, h, m = config.embedding_size, config.decoder_size, 2 * config.encoder_size
        self.word_rnn = LSTM(w, h, name="lstm", dtype=dtype)
        self.merge = linear("merge", h + m, h, dtype=dtype)
        self.readout = linear("readout", h, w, dtype=dtype)

    def _first_state(self, source: Encoded) -> Tensors:
        hidden = self._first_hidden(source)
        return {"t": hidden, "cell": tf.zeros_like(hidden)}

    def _recurrence(self) -> Recurrence:
        lstm, attend, merge = self.word_rnn.bind(), self.attention.bind(), self.merge.bind()
        latent_gates = self.latent_gates.bind() if self.parts.word_z else None

        def recurrence(
            state: Tensors, inputs: Tensors, source: Attendable, choose: Choose | None
        ) -> tuple[Tensors, Tensors]:
            gates, chain, outputs = inputs["gates"], {}, {}
            if choose and latent_gates:
                outputs["features"] = tf.concat([state["t"], state["z"]], -1)
                chain["z"] = outputs["z"] = choose(outputs["features"])
                gates += latent_gates(chain["z"])
            u, cell = lstm((state["t"], state["cell"]), gates)
            c, outputs["attention"] = attend(u, source)
            t = merge(tf.concat([u, c], -1))
            return chain | {"t": t, "cell": cell}, outputs | {"t": t}

        return recurrence

    def _output_sizes(self) -> dict[str, int]:
        h, z = self.config.decoder_size, self.config.latent_size
        return {"t": h, "features": h + z, "z": z} if self.parts.word_z else {"t": h}

    def _readout(self, outputs: Tensors) -> tf.Tensor:
        return self.readout(outputs["t"])
