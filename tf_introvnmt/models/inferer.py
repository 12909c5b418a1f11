"""The inferer E: everything that reads sentences."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.config import ModelConfig
from tf_introvnmt.data.pieces import PAD
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import BidirectionalEncoder, Encoded
from tf_introvnmt.layers.gumbel import GumbelSample, embed_straight_through
from tf_introvnmt.layers.latent import DiagonalGaussian, Distribution
from tf_introvnmt.layers.noise import Noise, dropout


class Inferer(keras.layers.Layer):
    """The source encoder and, if `latent`, the prior p(z | x) and the posterior q(z | x, y).

    Source and target share the encoder's GRUs, and each has its own embeddings.
    """

    def __init__(
        self, config: ModelConfig, vocab_sizes: tuple[int, int], latent: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.config, self.vocab_sizes, self.latent = config, vocab_sizes, latent
        self.build()

    def build(self, input_shape: None = None) -> None:
        config, dtype = self.config, self.dtype_policy
        w, m, z = config.embedding_size, 2 * config.encoder_size, config.latent_size
        source_size, target_size = self.vocab_sizes
        self.source_embedding = Embedding(source_size, w, name="source_embedding", dtype=dtype)
        self.encoder = BidirectionalEncoder(w, config.encoder_size, name="encoder", dtype=dtype)
        if self.latent:
            self.target_embedding = Embedding(target_size, w, name="target_embedding", dtype=dtype)
            self.prior_network = DiagonalGaussian(m, z, name="prior")
            self.posterior_network = DiagonalGaussian(2 * m, z, name="posterior")

    def call(self, source: tf.Tensor, noise: Noise | None = None) -> Encoded:
        """Encodes the source ids [B, S]."""
        embedded = dropout(self.source_embedding(source), self.config.dropout, noise)
        encoded: Encoded = self.encoder(embedded, tf.not_equal(source, PAD))
        return encoded

    def prior(self, source: Encoded) -> Distribution:
        return self.prior_network.distribution(source.summary)

    def posterior(self, source: Encoded, target: tf.Tensor, mask: tf.Tensor) -> Distribution:
        """The paper's Enc(x, y), for the ids `target` [B, T]. `mask` is False on padding."""
        return self.posteriors(source, [target], mask)[0]

    def posteriors(
        self, source: Encoded, targets: Sequence[tf.Tensor | GumbelSample], mask: tf.Tensor
    ) -> list[Distribution]:
        """Enc(x, y) for several y of the same lengths, read in one pass.

        Args:
            source: The encoded x.
            targets: Each is ids [B, T], or a sample through which gradient flows back to D.
            mask: [B, T], False on padding. A sampled id may be PAD without being padding.
        """
        embedded = tf.concat([self._embed_target(target) for target in targets], axis=0)
        summaries = self.encoder(embedded, tf.tile(mask, [len(targets), 1])).summary
        return [
            self.posterior_network.distribution(tf.concat([source.summary, summary], -1))
            for summary in tf.split(summaries, len(targets))
        ]

    def _embed_target(self, target: tf.Tensor | GumbelSample) -> tf.Tensor:
        # No dropout here: it would hide the very errors that E is to find in a generated sentence.
        if isinstance(target, GumbelSample):
            return embed_straight_through(target, self.target_embedding)
        return self.target_embedding(target)
