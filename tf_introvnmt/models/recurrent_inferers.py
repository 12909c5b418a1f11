"""The inferers of the GRU systems and of the LSTM systems."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_introvnmt.layers.encoder import BidirectionalEncoder, Encoded, LSTMEncoder, read_backward
from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.latent import (
    Gaussian,
    GaussianNetwork,
    SoftplusGaussianNetwork,
    SoftplusPosteriorNetwork,
)
from tf_introvnmt.layers.lstm import LSTM
from tf_introvnmt.models.inferer import Inferer, Reading


class RecurrentInferer(Inferer):
    ENCODER: type[BidirectionalEncoder]

    def make_encoder(self) -> keras.layers.Layer:
        return self._bidirectional("encoder")

    def _bidirectional(self, name: str) -> BidirectionalEncoder:
        sizes = self.config.embedding_size, self.config.encoder_size
        return self.ENCODER(*sizes, name=name, dtype=self.dtype_policy)

    def _rnns(self) -> list[GRU | LSTM]:
        return [self.encoder.forward, self.encoder.backward]


class GRUInferer(RecurrentInferer):
    """VNMT's, in which source and target share the GRUs, and VRNMT's, whose cue is the word."""

    ENCODER = BidirectionalEncoder

    def build_latent(self) -> None:
        if not self.parts.word_z:
            return super().build_latent()
        w, z = self.config.embedding_size, self.config.latent_size
        features = w + self.config.decoder_size + self.encoder.size
        self.word_prior = GaussianNetwork(features, z, name="word_prior")
        self.word_posterior = GaussianNetwork(features + w, z, name="word_posterior")

    def read_pair(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        if self.parts.word_z:
            return Reading(None, embedded)
        return super().read_pair(source, embedded, mask)


class LSTMInferer(RecurrentInferer):
    """Schulz et al.'s: q(z_0) reads [h_m; b_n], and q(z_i) reads [t_{i-1}; z_{i-1}; r_i; y_i].

    The posteriors send no gradient into the states of the generative model.
    """

    ENCODER = LSTMEncoder

    def build_latent(self) -> None:
        config, dtype = self.config, self.dtype_policy
        w, units, z = config.embedding_size, config.encoder_size, config.latent_size
        self.target_encoder = self._bidirectional("target_encoder")
        self.prior_network = SoftplusGaussianNetwork(2 * units, z, name="prior")
        self.posterior_network = SoftplusPosteriorNetwork(4 * units, z, name="posterior")
        if self.parts.word_z:
            features, cues = config.decoder_size + z, units + w
            self.reverse_encoder = LSTM(w, units, name="reverse_encoder", dtype=dtype)
            self.word_prior = SoftplusGaussianNetwork(features, z, name="word_prior")
            self.word_posterior = SoftplusPosteriorNetwork(
                features + cues, z, name="word_posterior"
            )

    def _rnns(self) -> list[GRU | LSTM]:
        rnns = super()._rnns()
        if self.parts.has_z:
            rnns += [self.target_encoder.forward, self.target_encoder.backward]
        return [*rnns, self.reverse_encoder] if self.parts.word_z else rnns

    def read_pair(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        h_m, b_n = tf.stop_gradient(source.summary), self.target_encoder(embedded, mask).summary
        cues = None
        if self.parts.word_z:
            cues = tf.concat([read_backward(self.reverse_encoder, embedded, mask), embedded], -1)
        return Reading(self.posterior_network(tf.concat([h_m, b_n], -1)), cues)

    def bind_word_posterior(self) -> Callable[[tf.Tensor, tf.Tensor], Gaussian]:
        posterior = super().bind_word_posterior()
        return lambda features, cues: posterior(tf.stop_gradient(features), cues)
