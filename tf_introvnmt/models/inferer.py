"""The inferer E: everything that reads sentences, and every prior and posterior."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.config.systems import Parts
from tf_introvnmt.layers.cudnn import through_keras
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.gumbel import GumbelSample, embed_straight_through
from tf_introvnmt.layers.latent import (
    Gaussian,
    GaussianNetwork,
)
from tf_introvnmt.layers.lstm import LSTM
from tf_introvnmt.layers.noise import Noise, dropout
from tf_introvnmt.text.vocabulary import PAD


class Reading(NamedTuple):
    """What E makes of a pair before D is run. A part is None in a model without that kind of z."""

    posterior: Gaussian | None  # of the sentence's z: [B, Z]
    cues: tf.Tensor | None  # [B, T, size], what each word's posterior is told of the target


class Inferer(keras.layers.Layer, abc.ABC):
    """The source encoder, and the networks that `parts` asks for. As it stands, z is VNMT's.

    A sentence's z has `prior_network` and `posterior_network`. A word's z has `word_prior` and
    `word_posterior`, which read the decoder's features at that word.
    """

    def __init__(
        self,
        config: ModelConfig,
        vocab_sizes: tuple[int, int],
        parts: Parts,
        source_embedding: Embedding | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.config, self.vocab_sizes, self.parts = config, vocab_sizes, parts
        self._lent_embedding = source_embedding
        self.build()

    def build(self, input_shape: None = None) -> None:
        w, dtype = self.config.embedding_size, self.dtype_policy
        source_size, target_size = self.vocab_sizes
        self.source_embedding = self._lent_embedding or Embedding(
            source_size, w, name="source_embedding", dtype=dtype
        )
        self.encoder = self.make_encoder()
        if self.parts.infers_z_from_target:
            self.target_embedding = Embedding(target_size, w, name="target_embedding", dtype=dtype)
        if self.parts.has_z:
            self.build_latent()

    @abc.abstractmethod
    def make_encoder(self) -> keras.layers.Layer:
        """A layer from (embedded, is_text, noise) to `Encoded`, whose `size` is M."""

    def build_latent(self) -> None:
        """Makes the priors, the posteriors and whatever reads the target."""
        m, z = self.encoder.size, self.config.latent_size
        self.prior_network = GaussianNetwork(m, z, name="prior")
        self.posterior_network = GaussianNetwork(2 * m, z, name="posterior")

    def call(self, source: tf.Tensor, noise: Noise | None = None) -> Encoded:
        """Encodes the source ids [B, S]."""
        embedded = dropout(self.source_embedding(source), self.config.dropout, noise)
        return self._encode(embedded, tf.not_equal(source, PAD), noise)

    def given(self, source: Encoded, z: tf.Tensor) -> Encoded:
        """What D attends to, once the sentence's z [B, Z] is drawn."""
        return source

    def use_cudnn(self) -> None:
        """Hands every encoder's loop to cuDNN. Such a model can be trained, but not exported."""
        for rnn in self._rnns():
            rnn.call = through_keras(rnn)  # type: ignore[method-assign]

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
        source, mask = tf.nest.map_structure(
            lambda x: tf.concat([x] * len(targets), 0), (source, mask)
        )
        together = self.read_pair(source, embedded, mask)
        return [
            tf.nest.map_structure(
                lambda x, i=i: None if x is None else tf.split(x, len(targets))[i], together
            )
            for i in range(len(targets))
        ]

    def read_pair(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        """Reads the targets `embedded` [B, T, W], here with the source's own encoder."""
        both = tf.concat([source.summary, self.encoder(embedded, mask).summary], -1)
        return Reading(self.posterior_network(both), None)

    def bind_word_posterior(self) -> Callable[[tf.Tensor, tf.Tensor], Gaussian]:
        """The map from the decoder's features and a reading's cues to q(z_i)."""
        network = self.word_posterior.bind()
        return lambda features, cues: network(tf.concat([features, cues], -1))

    def _embed_target(self, target: tf.Tensor | GumbelSample) -> tf.Tensor:
        # No dropout here: it would hide the very errors that E is to find in a generated sentence.
        if isinstance(target, GumbelSample):
            return embed_straight_through(target, self.target_embedding)
        return self.target_embedding(target)

    def _encode(self, embedded: tf.Tensor, is_text: tf.Tensor, noise: Noise | None) -> Encoded:
        encoded: Encoded = self.encoder(embedded, is_text, noise=noise)
        return encoded

    def _rnns(self) -> list[GRU | LSTM]:
        return []
