"""The one model class: an inferer and a decoder, and the ways of running them together."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.config.systems import Parts
from tf_introvnmt.errors import UserError
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gumbel import GumbelSample
from tf_introvnmt.layers.latent import Latents, kl_divergence
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.backbones import classes_of
from tf_introvnmt.models.decoder import WordLatent
from tf_introvnmt.models.inferer import Reading
from tf_introvnmt.text.vocabulary import PAD

Weights = Mapping[str, np.ndarray]


class TranslationModel(keras.layers.Layer):
    """An inferer E and a decoder D, which in a model with a z share no variable.

    Every z is mean + stddev * epsilon. `epsilon` is [B, L, Z]: a row for the sentence's z and one
    for each word's, where the model has them. Rows that it lacks count as zero.
    """

    def __init__(
        self, parts: Parts, config: ModelConfig, vocab_sizes: tuple[int, int], **kwargs: Any
    ) -> None:
        super().__init__(name="model", **kwargs)
        self.parts, self.config, self.vocab_sizes = parts, config, vocab_sizes
        self.build()

    def build(self, input_shape: None = None) -> None:
        config, sizes, dtype = self.config, self.vocab_sizes, self.dtype_policy
        inferer, decoder = classes_of(self.parts.backbone, config)
        make_E = functools.partial(inferer, config, sizes, self.parts, name="inferer", dtype=dtype)
        make_D = functools.partial(
            decoder, config, sizes[1], self.parts, name="decoder", dtype=dtype
        )
        if config.shared_embedding and not self.parts.has_z:
            self.decoder = make_D()
            self.inferer = make_E(self.decoder.embedding)
        else:
            self.inferer, self.decoder = make_E(), make_D()

    def latent_count(self, target_length: tf.Tensor) -> tf.Tensor:
        """L, for a target of this many tokens."""
        return int(self.parts.sentence_z) + int(self.parts.word_z) * target_length

    def epsilon(self, target: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        """Standard normal for every z of `target` [B, T]; without `noise`, zero."""
        (rows, length), size = tf.unstack(tf.shape(target)), self.config.latent_size
        shape = tf.stack([rows, self.latent_count(length), size])
        epsilon = noise.normal(shape) if noise and self.parts.has_z else tf.zeros(shape)
        return tf.ensure_shape(epsilon, [None, None, size])

    def generate(self, x: Encoded, target: tf.Tensor, epsilon: tf.Tensor, **kwargs: Any) -> Tensors:
        """D's outputs for `target` [B, T], with z from the prior. `kwargs` go to D."""
        first, rest = self._split(epsilon, tf.shape(target)[1])
        z, words = self._from_prior(x, first), self._from_word_prior(rest)
        source = self._given(x, z)
        return dict(self.decoder(source=source, z=z, target=target, words=words, **kwargs))

    def reconstruct(
        self,
        x: Encoded,
        reading: Reading,
        target: tf.Tensor,
        mask: tf.Tensor,
        epsilon: tf.Tensor,
        noise: Noise | None = None,
        frozen: bool = False,
    ) -> tuple[Tensors, Latents]:
        """D's outputs for `target` [B, T], with z from the posterior, and those z.

        With `frozen`, the latents' KL sends no gradient through D's states.
        """
        first, rest = self._split(epsilon, tf.shape(target)[1])
        z, words, levels = None, None, []
        if reading.posterior is not None:
            z = reading.posterior.draw(first)
            sentence = z, self.inferer.prior(x), reading.posterior, mask[:, 0]
            levels.append(tf.nest.map_structure(lambda part: part[:, None], sentence))
        if reading.cues is not None:
            posterior = self.inferer.bind_word_posterior()
            words = WordLatent(
                lambda features, now: posterior(features, now["cues"]).draw(now["epsilon"]),
                {"cues": reading.cues, "epsilon": rest},
            )
        source = self._given(x, z)
        outputs = self.decoder(source=source, z=z, target=target, words=words, noise=noise)
        if reading.cues is not None:  # outside the loop, all positions take one product
            features = tf.stop_gradient(outputs["features"]) if frozen else outputs["features"]
            gaussians = self.inferer.word_prior(features), posterior(features, reading.cues)
            levels.append((tf.cast(outputs["z"], tf.float32), *gaussians, mask))
        return outputs, Latents(*tf.nest.map_structure(lambda *x: tf.concat(x, 1), *levels))

    def judge(
        self,
        x: Encoded,
        targets: Sequence[tf.Tensor | GumbelSample],
        mask: tf.Tensor,
        noise: Noise | None = None,
        frozen: bool = False,
    ) -> list[tf.Tensor]:
        """E's verdict, the KL [B], on each target.

        From the verdict on a `GumbelSample`, gradient reaches D through that sample alone. With
        `frozen`, none reaches it from the verdict on bare ids.
        """
        kls, prior = [], self.inferer.prior(x)
        for target, reading in zip(targets, self.inferer.read(x, targets, mask), strict=True):
            if prior is not None and reading.posterior is not None and reading.cues is None:
                kls.append(kl_divergence(reading.posterior, prior))
                continue
            # A word's prior and posterior read D's state. D gets the noise here that it gets on a
            # real pair, or E could tell the two apart by that alone.
            ids, stop = (target.ids, True) if isinstance(target, GumbelSample) else (target, frozen)
            epsilon = self.epsilon(ids, noise)
            kls.append(self.reconstruct(x, reading, ids, mask, epsilon, noise, stop)[1].kl())
        return kls

    def start(self, source: tf.Tensor, epsilon: tf.Tensor) -> tuple[Any, Any]:
        """The condition and the state with which `step` begins on the ids `source` [B, S]."""
        x = self.inferer(source)
        first, rest = self._split(epsilon, tf.shape(epsilon)[1] + 1)  # the last row is zero
        z = self._from_prior(x, first)
        condition, state = self.decoder.start(self._given(x, z), z)
        position = tf.zeros([tf.shape(source)[0]], tf.int32)
        return (condition, rest), tf.nest.map_structure(lambda s: s[:, None], (state, position))

    def step(
        self, previous: tf.Tensor, state: tuple[Any, tf.Tensor], condition: tuple[Any, tf.Tensor]
    ) -> tuple[tf.Tensor, tuple[Any, tf.Tensor]]:
        """`generate` for one position of K hypotheses: from ids [B, K] to logits [B, K, V]."""
        (inner, position), (fixed, epsilon) = state, condition
        now = tf.gather(epsilon, tf.minimum(position, tf.shape(epsilon)[1] - 1), batch_dims=1)
        logits, inner = self.decoder.step(previous, inner, fixed, self._from_word_prior(now))
        return logits, (inner, position + 1)

    def call(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        """Scores pairs of ids [B, S] and [B, T] as search sees them. Every result is [B]."""
        x, mask = self.inferer(source), tf.not_equal(target, PAD)
        outputs = self.generate(x, target, self.epsilon(target, None))
        log_probs, tokens = self.log_probs(outputs, target), tf.math.count_nonzero(mask, 1)
        scores = {"log_prob": tf.reduce_sum(log_probs, 1), "tokens": tf.cast(tokens, tf.int32)}
        if self.parts.has_z:
            (scores["kl"],) = self.judge(x, [target], mask)
            chances = tf.reduce_sum(tf.where(mask, tf.exp(log_probs), 0.0), 1)
            scores["mean_probability"] = chances / tf.cast(tokens, tf.float32)
            scores["end_log_prob"] = tf.gather(log_probs, tokens - 1, batch_dims=1)
        return scores

    def log_probs(self, outputs: Tensors, target: tf.Tensor) -> tf.Tensor:
        """The log-probability [B, T] of each id of `target` under D's outputs; 0 on padding."""
        log_probs = tf.gather(tf.nn.log_softmax(self.decoder.logits(outputs)), target, batch_dims=2)
        return tf.where(tf.not_equal(target, PAD), log_probs, 0.0)

    def _split(self, epsilon: tf.Tensor, words: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The sentence's row [B, Z], and the rows [B, words, Z] of that many words."""
        first = int(self.parts.sentence_z)
        missing = tf.maximum(first + words - tf.shape(epsilon)[1], 0)
        epsilon = tf.pad(epsilon, [[0, 0], [0, missing], [0, 0]])
        epsilon = tf.ensure_shape(epsilon, [None, None, self.config.latent_size])
        return epsilon[:, 0], epsilon[:, first : first + words]

    def _given(self, x: Encoded, z: tf.Tensor | None) -> Encoded:
        return x if z is None else self.inferer.given(x, z)

    def _from_prior(self, x: Encoded, epsilon: tf.Tensor) -> tf.Tensor | None:
        prior = self.inferer.prior(x)
        return None if prior is None else prior.draw(epsilon)

    def _from_word_prior(self, epsilon: tf.Tensor) -> WordLatent | None:
        if not self.parts.word_z:
            return None
        prior = self.inferer.word_prior.bind()
        return WordLatent(
            lambda features, now: prior(features).draw(now["epsilon"]), {"epsilon": epsilon}
        )

    def named_weights(self) -> dict[str, np.ndarray]:
        return {variable.path: variable.numpy() for variable in self.weights}

    def assign_weights(self, weights: Weights) -> None:
        for variable in self.weights:
            variable.assign(weights[variable.path])

    def warm_start(self, weights: Weights) -> None:
        """Takes over the weights of an earlier stage. Parts that it lacked stay as initialised."""
        # E has not read the target language before; D's embeddings are a better start than noise.
        # E lacks a source table only if it shared D's.
        table = weights["model/decoder/embedding/table"]
        borrowed = {f"model/inferer/{side}_embedding/table": table for side in ("source", "target")}
        own = self.named_weights()
        for name in own.keys() & weights.keys():
            if own[name].shape != weights[name].shape:
                raise UserError(
                    f"{name} has the shape {own[name].shape}, but {weights[name].shape} in the "
                    "model to start from. Start from one with the same parts, or without a z."
                )
        self.assign_weights({**own, **borrowed, **weights})
