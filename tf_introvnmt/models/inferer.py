"""The inferer E: everything that reads sentences, and every prior and posterior."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.config import ModelConfig, Parts
from tf_introvnmt.data.pieces import PAD
from tf_introvnmt.layers.cudnn import through_keras
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import BidirectionalEncoder, Encoded, LSTMEncoder, read_backward
from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.gumbel import GumbelSample, embed_straight_through
from tf_introvnmt.layers.latent import (
    Gaussian,
    GaussianNetwork,
    SoftplusGaussianNetwork,
    SoftplusPosteriorNetwork,
)
from tf_introvnmt.layers.lstm import LSTM
from tf_introvnmt.layers.noise import Noise, dropout


class Reading(NamedTuple):
    """What E makes of a pair before D is run. A part is None in a model without that kind of z."""

    posterior: Gaussian | None  # of the sentence's z: [B, Z]
    cues: tf.Tensor | None  # [B, T, size], what each word's posterior is told of the target


class Inferer(keras.layers.Layer, abc.ABC):
    """The source encoder, and the networks that `parts` asks for.

    A sentence's z has `prior_network` and `posterior_network`. A word's z has `word_prior` and
    `word_posterior`, which read the decoder's features at that word.
    """

    ENCODER: type[BidirectionalEncoder]

    def __init__(
        self, config: ModelConfig, vocab_sizes: tuple[int, int], parts: Parts, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.config, self.vocab_sizes, self.parts = config, vocab_sizes, parts
        self.build()

    def build(self, input_shape: None = None) -> None:
        config, dtype = self.config, self.dtype_policy
        w, (source_size, target_size) = config.embedding_size, self.vocab_sizes
        self.source_embedding = Embedding(source_size, w, name="source_embedding", dtype=dtype)
        self.encoder = self.ENCODER(w, config.encoder_size, name="encoder", dtype=dtype)
        if self.parts.has_z:
            self.target_embedding = Embedding(target_size, w, name="target_embedding", dtype=dtype)
            self._build_latent()

    def call(self, source: tf.Tensor, noise: Noise | None = None) -> Encoded:
        """Encodes the source ids [B, S]."""
        embedded = dropout(self.source_embedding(source), self.config.dropout, noise)
        encoded: Encoded = self.encoder(embedded, tf.not_equal(source, PAD))
        return encoded

    def use_cudnn(self) -> None:
        """Hands every encoder's loop to cuDNN. Such a model can be trained, but not exported."""
        for rnn in self._rnns():
            rnn.call = through_keras(rnn)  # type: ignore[assignment,method-assign]

    def _rnns(self) -> list[GRU | LSTM]:
        return [self.encoder.forward, self.encoder.backward]

    def prior(self, source: Encoded) -> Gaussian | None:
        """The prior of the sentence's z."""
        return self.prior_network(source.summary) if self.parts.sentence_z else None

    def read(
        self, source: Encoded, targets: Sequence[tf.Tensor | GumbelSample], mask: tf.Tensor
    ) -> list[Reading]:
        """The paper's Enc(x, y) for several y of the same lengths, in one pass.

        Args:
            source: The encoded x.
            targets: Each is ids [B, T], or a sample through which gradient flows back to D.
            mask: [B, T], False on padding. A sampled id may be PAD without being padding.
        """
        if not self.parts.has_z:
            return [Reading(None, None)] * len(targets)
        embedded = tf.concat([self._embed_target(target) for target in targets], axis=0)
        tiles = [len(targets), 1]
        together = self._read(tf.tile(source.summary, tiles), embedded, tf.tile(mask, tiles))
        return [
            tf.nest.map_structure(
                lambda x, i=i: None if x is None else tf.split(x, len(targets))[i], together
            )
            for i in range(len(targets))
        ]

    def bind_word_posterior(self) -> Callable[[tf.Tensor, tf.Tensor], Gaussian]:
        """The map from the decoder's features and a reading's cues to q(z_i)."""
        network = self.word_posterior.bind()
        return lambda features, cues: network(tf.concat([features, cues], -1))

    def _embed_target(self, target: tf.Tensor | GumbelSample) -> tf.Tensor:
        # No dropout here: it would hide the very errors that E is to find in a generated sentence.
        if isinstance(target, GumbelSample):
            return embed_straight_through(target, self.target_embedding)
        return self.target_embedding(target)

    @abc.abstractmethod
    def _build_latent(self) -> None:
        """Makes the priors, the posteriors and whatever reads the target."""

    @abc.abstractmethod
    def _read(self, source_summary: tf.Tensor, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        """Reads the targets `embedded` [B, T, W]."""


class GRUInferer(Inferer):
    """VNMT's, in which source and target share the GRUs, and VRNMT's, whose cue is the word."""

    ENCODER = BidirectionalEncoder

    def _build_latent(self) -> None:
        config = self.config
        w, m, z = config.embedding_size, 2 * config.encoder_size, config.latent_size
        if self.parts.sentence_z:
            self.prior_network = GaussianNetwork(m, z, name="prior")
            self.posterior_network = GaussianNetwork(2 * m, z, name="posterior")
        if self.parts.word_z:
            features = w + config.decoder_size + m
            self.word_prior = GaussianNetwork(features, z, name="word_prior")
            self.word_posterior = GaussianNetwork(features + w, z, name="word_posterior")

    def _read(self, source_summary: tf.Tensor, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        posterior = None
        if self.parts.sentence_z:
            both = tf.concat([source_summary, self.encoder(embedded, mask).summary], -1)
            posterior = self.posterior_network(both)
        return Reading(posterior, embedded if self.parts.word_z else None)


class LSTMInferer(Inferer):
    """Schulz et al.'s: q(z_0) reads [h_m; b_n], and q(z_i) reads [t_{i-1}; z_{i-1}; r_i; y_i].

    The posteriors send no gradient into the states of the generative model.
    """

    ENCODER = LSTMEncoder

    def _build_latent(self) -> None:
        config, dtype = self.config, self.dtype_policy
        w, units, z = config.embedding_size, config.encoder_size, config.latent_size
        self.target_encoder = LSTMEncoder(w, units, name="target_encoder", dtype=dtype)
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

    def _read(self, source_summary: tf.Tensor, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        h_m, b_n = tf.stop_gradient(source_summary), self.target_encoder(embedded, mask).summary
        cues = None
        if self.parts.word_z:
            cues = tf.concat([read_backward(self.reverse_encoder, embedded, mask), embedded], -1)
        return Reading(self.posterior_network(tf.concat([h_m, b_n], -1)), cues)

    def bind_word_posterior(self) -> Callable[[tf.Tensor, tf.Tensor], Gaussian]:
        posterior = super().bind_word_posterior()
        return lambda features, cues: posterior(tf.stop_gradient(features), cues)
