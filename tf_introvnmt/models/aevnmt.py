"""AEVNMT (Eikema and Aziz, 2019): one z per sentence, which explains the source and the target.

    q(z | x) = N(g(summary(GRU(x))))         p(z) = N(0, I)
    p(x | z) = a GRU language model, which starts from tanh(W z)
    p(y | x, z) = RNNSearch, whose encoder starts from tanh(W z), with s_0 = tanh(W h_x + W_z z)

Translation draws z from q(z | x), and the target adds nothing to it. So to the rest of the package
q is both the prior and the posterior. Only `objectives/joint_elbo.py` knows p(z) and p(x | z).
"""

from typing import Any

import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.embedding import previous_ids
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gumbel import GumbelSample
from tf_introvnmt.layers.latent import Gaussian, SoftplusPosteriorNetwork
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.noise import Noise, dropout
from tf_introvnmt.layers.recurrent import GRU
from tf_introvnmt.models.decoder import Decoder, weak_projection
from tf_introvnmt.models.inferer import Reading
from tf_introvnmt.models.rnnsearch import GRUDecoder, GRUInferer


class LanguageModel(SizedLayer):
    """The body of p(x | z). Its embeddings and its output layer are the source's table."""

    def __init__(
        self, embedding_size: int, units: int, latent_size: int, vocab_size: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.embedding_size = embedding_size
        self.units = units
        self.latent_size = latent_size
        self.vocab_size = vocab_size
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        w, h, dtype = self.embedding_size, self.units, self.dtype_policy
        self.initial_state = Linear(self.latent_size, h, name="initial_state", dtype=dtype)
        self.gru = GRU(w, h, name="gru", dtype=dtype)
        self.readout = Linear(h, w, name="readout", dtype=dtype)
        self.output_bias = self.add_weight(
            (self.vocab_size,), "zeros", name="output_bias", autocast=False
        )

    def call(self, previous: tf.Tensor, z: tf.Tensor) -> tf.Tensor:
        """From the last words [B, S, W] and z [B, Z] to what the output layer reads [B, S, W]."""
        return self.readout(self.gru(previous, tf.tanh(self.initial_state(z))))


class AEVNMTInferer(GRUInferer):
    """The translation's encoder can run only once z is drawn, which is in `given`."""

    def build_latent(self) -> None:
        config, dtype = self.config, self.dtype_policy
        m, z = self.encoder.size, config.latent_size
        self.latent_encoder = self.bidirectional_gru("latent_encoder")
        self.posterior_network = SoftplusPosteriorNetwork(m, z, name="posterior")
        self.encoder_state = weak_projection(
            z, m, Decoder.Z_GAIN, name="encoder_state", dtype=dtype
        )
        self.language_model = LanguageModel(
            embedding_size=config.embedding_size,
            units=config.decoder_size,
            latent_size=z,
            vocab_size=self.vocab_sizes[0],
            name="language_model",
            dtype=dtype,
        )

    def encode(self, embedded: tf.Tensor, is_text: tf.Tensor, noise: Noise | None) -> Encoded:
        """Until z is `given`, the memory holds the embeddings and the summary is q's."""
        summary = self.latent_encoder(tf.stop_gradient(embedded), is_text).summary
        return Encoded(embedded, is_text, summary)

    def prior(self, source: Encoded) -> Gaussian:
        q: Gaussian = self.posterior_network(source.summary)
        return q

    def read(self, source: Encoded, target: tf.Tensor | GumbelSample, mask: tf.Tensor) -> Reading:
        return Reading(self.prior(source))

    def given(self, source: Encoded, z: tf.Tensor) -> Encoded:
        initial = tf.tanh(self.encoder_state(z))
        encoded: Encoded = self.encoder(source.memory, source.mask, initial=initial)
        return encoded

    def source_logits(self, source: tf.Tensor, z: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        """The logits [B, S, V] of p(x_j | x_<j, z) at each position of the ids `source` [B, S]."""
        previous = dropout(self.source_embedding(previous_ids(source)), self.config.dropout, noise)
        hidden = dropout(self.language_model(previous, z), self.config.dropout, noise)
        return self.source_embedding.logits(hidden, self.language_model.output_bias)


class AEVNMTDecoder(GRUDecoder):
    """RNNSearch's decoder, in which z enters the first state and nothing else."""

    def build_latent(self) -> None:
        self.latent_state = self.z_projection(self.config.decoder_size, "latent_state")

    def sentence_gates(self, z: tf.Tensor | None) -> None:
        """z adds nothing to the gates."""

    def first_state(self, source: Encoded, z: tf.Tensor | None) -> Tensors:
        return {"s": tf.tanh(self.initial_state(source.summary) + self.latent_state(z))}
