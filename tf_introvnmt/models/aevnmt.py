"""The inferer of AEVNMT (Eikema and Aziz, 2019), whose z explains the source and the target."""

from collections.abc import Sequence

import tensorflow as tf

from tf_introvnmt.layers.autoencoding import LanguageModel
from tf_introvnmt.layers.embedding import shifted
from tf_introvnmt.layers.encoder import BidirectionalEncoder, Encoded
from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.gumbel import GumbelSample
from tf_introvnmt.layers.latent import Gaussian, SoftplusPosteriorNetwork
from tf_introvnmt.layers.linear import faint
from tf_introvnmt.layers.lstm import LSTM
from tf_introvnmt.layers.noise import Noise, dropout
from tf_introvnmt.layers.prediction import Prediction
from tf_introvnmt.models.decoder import Decoder
from tf_introvnmt.models.inferer import Reading
from tf_introvnmt.models.recurrent_inferers import RecurrentInferer


class AutoEncodingInferer(RecurrentInferer):
    """q(z | x) has an encoder of its own, and z is where the translation's encoder starts.

    Translation draws z from q(z | x), and the target adds nothing to it. So to the rest of the
    package that is both the prior and the posterior. Only training knows the prior N(0, I).
    """

    ENCODER = BidirectionalEncoder

    def build_latent(self) -> None:
        config, dtype = self.config, self.dtype_policy
        m, z = self.encoder.size, config.latent_size
        self.latent_encoder = self._bidirectional("latent_encoder")
        self.posterior_network = SoftplusPosteriorNetwork(m, z, name="posterior")
        self.encoder_state = faint("encoder_state", z, m, Decoder.Z_GAIN, dtype=dtype)
        self.language_model = LanguageModel(
            config, self.vocab_sizes[0], name="language_model", dtype=dtype
        )

    def prior(self, source: Encoded) -> Gaussian:
        posterior: Gaussian = self.posterior_network(source.summary)
        return posterior

    def read(
        self, source: Encoded, targets: Sequence[tf.Tensor | GumbelSample], mask: tf.Tensor
    ) -> list[Reading]:
        return [Reading(self.prior(source), None)] * len(targets)

    def given(self, source: Encoded, z: tf.Tensor) -> Encoded:
        first = tf.tanh(self.encoder_state(z))
        encoded: Encoded = self.encoder(source.memory, source.mask, first=first)
        return encoded

    def predict_source(self, source: tf.Tensor, z: tf.Tensor, noise: Noise | None) -> Prediction:
        """p(x_j | x_<j, z) at each position of the ids `source` [B, S]."""
        embedding, rate = self.source_embedding, self.config.dropout
        hidden = self.language_model(dropout(embedding(shifted(source)), rate, noise), z)
        bias = tf.cast(self.language_model.output_bias, tf.float32)
        return Prediction.of(dropout(hidden, rate, noise), embedding.read(), bias)

    def _encode(self, embedded: tf.Tensor, is_text: tf.Tensor, noise: Noise | None) -> Encoded:
        """Until z is `given`, the memory holds the embeddings and the summary is q's."""
        summary = self.latent_encoder(tf.stop_gradient(embedded), is_text).summary
        return Encoded(embedded, is_text, summary)

    def _rnns(self) -> list[GRU | LSTM]:
        own = self.latent_encoder.forward, self.latent_encoder.backward, self.language_model.gru
        return [*super()._rnns(), *own]
