"""The one model class: an inferer and a decoder, and the ways of running them together."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.layers.base import PACKAGE, pass_on_freezing
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gumbel import GumbelSample
from tf_introvnmt.layers.latent import Latents, kl_divergence
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.noise import Noise, explicit_noise, noise_for
from tf_introvnmt.models.backbones import classes_of
from tf_introvnmt.models.decoder import WordLatent
from tf_introvnmt.models.inferer import Reading
from tf_introvnmt.models.part import ModelPart
from tf_introvnmt.text.vocabulary import PAD


@keras.saving.register_keras_serializable(PACKAGE)
class TranslationModel(ModelPart, keras.Model):
    """An inferer E and a decoder D, which in a model with z share no weight that trains.

    It works on ids. Each row of them ends with EOS (3), and is filled up with PAD (0).

    Every z is mean + stddev * epsilon. An `epsilon` is [B, L, Z]: a row for the sentence's z and
    one for each word's, where the model has them. Rows that it lacks count as zero.

    Attributes:
        inferer: E, which holds the source's embeddings, the encoder, the priors and the posteriors.
        decoder: D, which holds the target's embeddings, the attention and the output layer.
    """

    def __init__(self, *args: Any, name: str = "model", **kwargs: Any) -> None:
        super().__init__(*args, name=name, **kwargs)
        self.build(None)
        pass_on_freezing(self)

    def build(self, input_shape: Any = None) -> None:
        if self.built:
            return
        inferer_class, decoder_class = classes_of(self.parts, self.config)
        common: dict[str, Any] = {
            "parts": self.parts,
            "config": self.config,
            "vocab_sizes": self.vocab_sizes,
            "shared_embedding": self._make_shared_embedding(),
            "dtype": self.dtype_policy,
        }
        self.inferer = inferer_class(name="inferer", **common)
        self.decoder = decoder_class(name="decoder", memory_size=self.encoder.size, **common)

    def _make_shared_embedding(self) -> Embedding | None:
        """D's table, if E reads with it too. With a z, they share only one that does not train."""
        if self.parts.has_z:
            is_shared = self.config.pretrained_pieces is not None
        else:
            is_shared = self.config.shared_embedding
        if not is_shared:
            return None
        embedding = self.make_embedding("target", "embedding")
        if self.parts.has_z:
            embedding.trainable = False
        return embedding

    @property
    def encoder(self) -> keras.layers.Layer:
        """The source's encoder, which is a part of the inferer."""
        return self.inferer.encoder

    def summary(self, *args: Any, expand_nested: bool = True, **kwargs: Any) -> None:
        """Keras's summary, with the parts of E and D by the names that `training.freeze` takes."""
        super().summary(*args, expand_nested=expand_nested, **kwargs)

    def call(
        self, inputs: Sequence[tf.Tensor] | Mapping[str, tf.Tensor], training: bool = False
    ) -> tf.Tensor:
        """The logits [B, T, V] of each target id, given the source and the target ids before it.

        Args:
            inputs: The ids `source` [B, S] and `target` [B, T], as a pair or as a dict.
            training: If false, z is the prior's mean, as in search. If true, there is dropout, z is
                drawn from the posterior, and its KL per target token is added with `add_loss`.
                AEVNMT adds no loss, since its bound is on the source as well.
        """
        if isinstance(inputs, Mapping):
            inputs = inputs["source"], inputs["target"]
        source_ids, target = (tf.cast(ids, tf.int32) for ids in inputs)
        noise = noise_for(training)
        with explicit_noise():
            source = self.encode(source_ids, noise)
            epsilon = self.epsilon(target, noise)
            if noise and self.parts.infers_z_from_target:
                mask = tf.not_equal(target, PAD)
                reading = self.inferer.read(source, target, mask)
                outputs, latents = self.reconstruct(source, reading, target, mask, epsilon, noise)
                tokens = tf.reduce_sum(tf.cast(mask, tf.float32))
                self.add_loss(tf.reduce_sum(latents.kl()) / tokens)
            else:
                outputs = self.generate(source, target, epsilon, noise)
            return self.decoder.logits(outputs, noise)

    # Teacher forcing

    def encode(self, source: tf.Tensor, noise: Noise | None = None) -> Encoded:
        """E's encoding of the ids `source` [B, S]. With `noise` it has dropout."""
        encoded: Encoded = self.inferer(source, noise=noise, training=noise is not None)
        return encoded

    def epsilon(self, target: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        """Standard normal [B, L, Z] for every z of `target` [B, T]. Without `noise` it is zero."""
        rows, length = tf.unstack(tf.shape(target))
        size = self.config.latent_size
        shape = tf.stack([rows, self.latent_count(length), size])
        epsilon = noise.normal(shape) if noise and self.parts.has_z else tf.zeros(shape)
        return tf.ensure_shape(epsilon, [None, None, size])

    def latent_count(self, target_length: tf.Tensor) -> tf.Tensor:
        """L, for a target of this many tokens."""
        return int(self.parts.sentence_z) + int(self.parts.word_z) * target_length

    def generate(
        self,
        source: Encoded,
        target: tf.Tensor,
        epsilon: tf.Tensor,
        noise: Noise | None = None,
        keep_attention: bool = False,
    ) -> Tensors:
        """D's outputs for the ids `target` [B, T], with every z from its prior."""
        for_sentence, for_words = self._split_epsilon(epsilon, tf.shape(target)[1])
        z = self._draw_from_prior(source, for_sentence)
        words = self._words_from_prior(for_words)
        return self._decode(source, z, target, words, noise, keep_attention)

    def reconstruct(
        self,
        source: Encoded,
        reading: Reading,
        target: tf.Tensor,
        mask: tf.Tensor,
        epsilon: tf.Tensor,
        noise: Noise | None = None,
        stop_gradient: bool = False,
    ) -> tuple[Tensors, Latents]:
        """D's outputs for the ids `target` [B, T], with every z from its posterior, and those z.

        Args:
            source: The result of `encode`.
            reading: What `inferer.read` made of the pair.
            target: The ids that D reads.
            mask: [B, T], False on padding.
            epsilon: [B, L, Z].
            noise: For dropout.
            stop_gradient: Whether the KL of a word's z sends no gradient through D's states.
        """
        for_sentence, for_words = self._split_epsilon(epsilon, tf.shape(target)[1])
        z = None if reading.posterior is None else reading.posterior.draw(for_sentence)
        words = None
        if reading.cues is not None:
            inputs = {"epsilon": for_words, "cues": reading.cues}
            words = WordLatent(self._draw_word_from_posterior, inputs)
        outputs = self._decode(source, z, target, words, noise)

        latents = []
        if reading.posterior is not None:
            prior = self.inferer.prior(source)
            assert prior is not None
            latents.append(Latents.of_sentence(z, prior, reading.posterior, mask[:, 0]))
        if reading.cues is not None:  # outside D's loop, all positions take one product
            features = outputs["features"]
            if stop_gradient:
                features = tf.stop_gradient(features)
            word_z = tf.cast(outputs["z"], tf.float32)
            word_prior = self.inferer.word_prior(features)
            word_posterior = self.inferer.read_word(features, reading.cues)
            latents.append(Latents(word_z, word_prior, word_posterior, mask))
        return outputs, Latents.joined(latents)

    def judge(
        self,
        source: Encoded,
        target: tf.Tensor | GumbelSample,
        mask: tf.Tensor,
        noise: Noise | None = None,
        stop_gradient: bool = False,
    ) -> tf.Tensor:
        """E's verdict on a pair: the KL [B] from its posterior to its prior.

        `target` is ids [B, T], or a sample through which gradient flows back to D. The other
        arguments are those of `reconstruct`.
        """
        reading = self.inferer.read(source, target, mask)
        prior = self.inferer.prior(source)
        if reading.cues is None:
            assert reading.posterior is not None
            assert prior is not None
            return kl_divergence(reading.posterior, prior)
        # A word's prior and posterior read D's state. D gets the noise here that it gets on a
        # real pair, or E could tell the two apart by that alone.
        ids = target.ids if isinstance(target, GumbelSample) else target
        epsilon = self.epsilon(ids, noise)
        _, latents = self.reconstruct(source, reading, ids, mask, epsilon, noise, stop_gradient)
        return latents.kl()

    def log_probs(self, outputs: Tensors, target: tf.Tensor) -> tf.Tensor:
        """The log-probability [B, T] of each id of `target` under D's outputs; 0 on padding."""
        log_probs = tf.gather(tf.nn.log_softmax(self.decoder.logits(outputs)), target, batch_dims=2)
        return tf.where(tf.not_equal(target, PAD), log_probs, 0.0)

    # Search

    def start(self, source: tf.Tensor, epsilon: tf.Tensor) -> tuple[Any, Any]:
        """The condition and the state with which `step` begins on the ids `source` [B, S]."""
        encoded = self.encode(source)
        # One row more than there are, so that the last is zero. All later words take that one.
        for_sentence, for_words = self._split_epsilon(epsilon, tf.shape(epsilon)[1] + 1)
        z = self._draw_from_prior(encoded, for_sentence)
        condition, state = self.decoder.start(self._attended(encoded, z), z)
        position = tf.zeros([tf.shape(source)[0]], tf.int32)
        return (condition, for_words), (state, position)

    def step(
        self, previous: tf.Tensor, state: tuple[Any, tf.Tensor], condition: tuple[Any, tf.Tensor]
    ) -> tuple[tf.Tensor, tuple[Any, tf.Tensor]]:
        """`generate` for one position: from the last ids [B] to logits [B, V]."""
        decoder_state, position = state
        decoder_condition, epsilon = condition
        row = tf.minimum(position, tf.shape(epsilon)[1] - 1)
        words = self._words_from_prior(tf.gather(epsilon, row, batch_dims=1))
        logits, decoder_state = self.decoder.step(previous, decoder_state, decoder_condition, words)
        return logits, (decoder_state, position + 1)

    # What the two have in common

    def _decode(
        self,
        source: Encoded,
        z: tf.Tensor | None,
        target: tf.Tensor,
        words: WordLatent | None,
        noise: Noise | None,
        keep_attention: bool = False,
    ) -> Tensors:
        outputs: Tensors = self.decoder(
            source=self._attended(source, z),
            z=z,
            target=target,
            words=words,
            noise=noise,
            keep_attention=keep_attention,
            training=noise is not None,
        )
        return outputs

    def _attended(self, source: Encoded, z: tf.Tensor | None) -> Encoded:
        return source if z is None else self.inferer.given(source, z)

    def _split_epsilon(self, epsilon: tf.Tensor, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The sentence's row [B, Z], and the rows [B, words, Z] of that many words."""
        first_word = int(self.parts.sentence_z)
        missing = tf.maximum(first_word + words - tf.shape(epsilon)[1], 0)
        epsilon = tf.pad(epsilon, [[0, 0], [0, missing], [0, 0]])
        epsilon = tf.ensure_shape(epsilon, [None, None, self.config.latent_size])
        return epsilon[:, 0], epsilon[:, first_word : first_word + words]

    def _draw_from_prior(self, source: Encoded, epsilon: tf.Tensor) -> tf.Tensor | None:
        prior = self.inferer.prior(source)
        return None if prior is None else prior.draw(epsilon)

    def _words_from_prior(self, epsilon: tf.Tensor) -> WordLatent | None:
        if not self.parts.word_z:
            return None
        return WordLatent(self._draw_word_from_prior, {"epsilon": epsilon})

    def _draw_word_from_prior(self, features: tf.Tensor, inputs: Tensors) -> tf.Tensor:
        return self.inferer.word_prior(features).draw(inputs["epsilon"])

    def _draw_word_from_posterior(self, features: tf.Tensor, inputs: Tensors) -> tf.Tensor:
        return self.inferer.read_word(features, inputs["cues"]).draw(inputs["epsilon"])
