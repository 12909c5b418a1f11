"""The stochastic decoder SDEC (Schulz et al., 2018), and that paper's two baselines.

    p(z_0) = N(f_0(h_m))                     q(z_0) = N(g_0(h_m, b_n))
    p(z_i) = N(f(t_{i-1}, z_{i-1}))          q(z_i) = N(g(t_{i-1}, z_{i-1}, r_i, y_i))
    u_i = LSTM(t_{i-1}, y_{i-1}, z_i)        c_i = attention(u_i)     t_i = W [u_i; c_i]
    logits = W_o tanh(W_r t_i)

t_i is the decoder's state at word i, u_i its LSTM's output, and c_i what attention finds. h_m and
b_n summarize the source and the target, each read by a bidirectional LSTM. r_i is the state of an
LSTM that has read the target from its end back to y_i. The posteriors send no gradient into h_m, t
or z_{i-1}.

f_0, g_0, f and g are the inferer's `prior_network`, `posterior_network`, `word_prior` and
`word_posterior`. `Position.draw_z` draws from q(z_i) in training, and from p(z_i) in search.

SENT has no chain: its z_i is z_0. The `lstm` system has no z at all.
"""

import tensorflow as tf

from tf_introvnmt.layers.encoder import Encoded, LSTMEncoder, read_backward
from tf_introvnmt.layers.latent import Gaussian, SoftplusGaussianNetwork, SoftplusPosteriorNetwork
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.recurrent import LSTM
from tf_introvnmt.models.inferer import Inferer, Reading
from tf_introvnmt.models.recurrent_decoder import Position, RecurrentDecoder


class LSTMInferer(Inferer):
    """The baseline's encoder and, in SENT, p(z_0) and q(z_0)."""

    def make_encoder(self) -> LSTMEncoder:
        return self._bidirectional_lstm("encoder")

    def build_latent(self) -> None:
        m, z = self.encoder.size, self.config.latent_size
        self.target_encoder = self._bidirectional_lstm("target_encoder")
        self.prior_network = SoftplusGaussianNetwork(m, z, name="prior")
        self.posterior_network = SoftplusPosteriorNetwork(2 * m, z, name="posterior")

    def read_pair(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        h_m = tf.stop_gradient(source.summary)
        b_n = self.target_encoder(embedded, mask).summary
        return Reading(self.posterior_network(tf.concat([h_m, b_n], -1)))

    def _bidirectional_lstm(self, name: str) -> LSTMEncoder:
        w, units = self.config.embedding_size, self.config.encoder_size
        return LSTMEncoder(w, units, name=name, dtype=self.dtype_policy)


class LSTMDecoder(RecurrentDecoder):
    """The decoder of the baseline and of SENT."""

    Z_GAIN = 0.5  # with less, a word's z is slow to come into use

    def build_recurrence(self) -> None:
        w, h, m = self.config.embedding_size, self.config.decoder_size, self.memory_size
        dtype = self.dtype_policy
        self.word_rnn = LSTM(w, h, name="lstm", dtype=dtype)
        self.merge = Linear(h + m, h, name="merge", dtype=dtype)
        self.readout = Linear(h, w, name="readout", dtype=dtype)

    def first_state(self, source: Encoded, z: tf.Tensor | None) -> Tensors:
        t = tf.tanh(self.initial_state(source.summary))
        return {"t": t, "cell": tf.zeros_like(t)}

    def recurrence(self, state: Tensors, position: Position) -> tuple[Tensors, Tensors]:
        return self._transition(state, position.gates, position)

    def output_sizes(self) -> dict[str, int]:
        return {"t": self.config.decoder_size}

    def pre_activation(self, outputs: Tensors) -> tf.Tensor:
        return self.readout(outputs["t"])

    def _transition(
        self, state: Tensors, gates: tf.Tensor, position: Position
    ) -> tuple[Tensors, Tensors]:
        u, cell = self.word_rnn.step(state["t"], state["cell"], gates)
        c, attention = self.attention(u, position.source)
        t = self.merge(tf.concat([u, c], -1))
        return {"t": t, "cell": cell}, {"t": t, "attention": attention}


class SDECInferer(LSTMInferer):
    """Adds p(z_i) and q(z_i)."""

    def build_latent(self) -> None:
        super().build_latent()
        w, units, z = self.config.embedding_size, self.config.encoder_size, self.config.latent_size
        features = self.config.decoder_size + z  # [t_{i-1}; z_{i-1}]
        cues = units + w  # [r_i; y_i]
        self.reverse_encoder = LSTM(w, units, name="reverse_encoder", dtype=self.dtype_policy)
        self.word_prior = SoftplusGaussianNetwork(features, z, name="word_prior")
        self.word_posterior = SoftplusPosteriorNetwork(features + cues, z, name="word_posterior")

    def read_pair(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        q_0 = super().read_pair(source, embedded, mask).posterior
        r = read_backward(self.reverse_encoder, embedded, mask)
        return Reading(q_0, cues=tf.concat([r, embedded], -1))

    def read_word(self, features: tf.Tensor, cues: tf.Tensor) -> Gaussian:
        return super().read_word(tf.stop_gradient(features), cues)


class SDECDecoder(LSTMDecoder):
    """Draws z_i before each word."""

    def sentence_gates(self, z: tf.Tensor | None) -> None:
        """z_0 only begins the chain, and never enters the LSTM itself."""

    def first_state(self, source: Encoded, z: tf.Tensor | None) -> Tensors:
        return super().first_state(source, z) | {"z": tf.cast(z, self.compute_dtype)}

    def recurrence(self, state: Tensors, position: Position) -> tuple[Tensors, Tensors]:
        features = tf.concat([state["t"], state["z"]], -1)  # what p(z_i) and q(z_i) read
        z = position.draw_z(features)
        state, outputs = self._transition(state, position.gates + self.latent_gates(z), position)
        return state | {"z": z}, outputs | {"features": features, "z": z}

    def output_sizes(self) -> dict[str, int]:
        h, z = self.config.decoder_size, self.config.latent_size
        return {"t": h, "features": h + z, "z": z}
