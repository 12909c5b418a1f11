"""The inferer E: everything that reads sentences, and every prior and posterior."""

import abc
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gumbel import GumbelSample, embed_straight_through
from tf_introvnmt.layers.latent import Gaussian
from tf_introvnmt.layers.noise import Noise, dropout, noise_for
from tf_introvnmt.models.part import ModelPart
from tf_introvnmt.text.vocabulary import PAD


class Reading(NamedTuple):
    """What E makes of a pair before D is run. A part is None in a model without that kind of z.

    Attributes:
        posterior: q(z | x, y) of the sentence's z, over [B, Z].
        cues: [B, T, size], what the posterior of each word's z is told of the target.
    """

    posterior: Gaussian | None
    cues: tf.Tensor | None = None


class Inferer(ModelPart, SizedLayer, abc.ABC):
    """The source's embeddings and encoder and, in a model with z, its priors and posteriors.

    Attributes:
        source_embedding: The source's `Embedding`.
        target_embedding: E's table for the target, in a model that infers z from the target.
        encoder: The layer that `make_encoder` gave.
    """

    ROLE = "inferer"

    def __init__(self, *args: Any, shared_embedding: Embedding | None = None, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self._shared_embedding = shared_embedding
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        shared = self._shared_embedding
        if shared is not None and self.config.shared_embedding:
            self.source_embedding = shared
        else:
            self.source_embedding = self.make_embedding("source", "source_embedding")
        self.encoder = self.make_encoder()
        if self.parts.infers_z_from_target:
            self.target_embedding = shared or self.make_embedding("target", "target_embedding")
        if self.parts.has_z:
            self.build_latent()

    @abc.abstractmethod
    def make_encoder(self) -> keras.layers.Layer:
        """A built layer named "encoder", with M in its attribute `size`.

        Its `call(embedded, is_text, noise=None)` gives an `Encoded`.
        """

    @abc.abstractmethod
    def build_latent(self) -> None:
        """Makes the weights that a model with z adds: the priors and the posteriors."""

    @abc.abstractmethod
    def read_pair(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        """The posterior, given the target `embedded` [B, T, W] and its `mask` [B, T].

        The target comes embedded, so that gradient can reach a generated one.
        """

    def call(
        self, source: tf.Tensor, noise: Noise | None = None, training: bool = False
    ) -> Encoded:
        """Encodes the source ids [B, S]."""
        noise = noise_for(training, noise)
        embedded = dropout(self.source_embedding(source), self.config.dropout, noise)
        return self.encode(embedded, tf.not_equal(source, PAD), noise)

    def encode(self, embedded: tf.Tensor, is_text: tf.Tensor, noise: Noise | None) -> Encoded:
        """Encodes the source, once it is `embedded` [B, S, W]."""
        encoded: Encoded = self.encoder(embedded, is_text, noise=noise)
        return encoded

    def prior(self, source: Encoded) -> Gaussian | None:
        """p(z | x) of the sentence's z, or None if `self.parts.sentence_z` is false."""
        return self.prior_network(source.summary) if self.parts.sentence_z else None

    def given(self, source: Encoded, z: tf.Tensor) -> Encoded:
        """What D attends to, once the sentence's z [B, Z] is drawn."""
        return source

    def read(self, source: Encoded, target: tf.Tensor | GumbelSample, mask: tf.Tensor) -> Reading:
        """IntroVNMT's Enc(x, y).

        Args:
            source: The encoded x.
            target: Ids [B, T], or a sample through which gradient flows back to D.
            mask: [B, T], False on padding. A sampled id may be PAD without being padding.
        """
        # No dropout here: it would hide the very errors that E is to find in a generated sentence.
        if isinstance(target, GumbelSample):
            embedded = embed_straight_through(target, self.target_embedding)
        else:
            embedded = self.target_embedding(target)
        return self.read_pair(source, embedded, mask)

    def read_word(self, features: tf.Tensor, cues: tf.Tensor) -> Gaussian:
        """The posterior of a word's z. Its prior is `self.word_prior(features)`.

        Args:
            features: [..., size], what D knows as it is about to write that word.
            cues: [..., size], that word's part of a `Reading`.
        """
        posterior: Gaussian = self.word_posterior(tf.concat([features, cues], -1))
        return posterior
