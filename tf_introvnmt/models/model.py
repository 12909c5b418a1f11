"""The one model class. RNNSearch is it without z; VNMT and IntroVNMT differ only in training."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.config import ModelConfig, System
from tf_introvnmt.data.pieces import PAD
from tf_introvnmt.layers.decoder import Condition, Decoder
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.latent import kl_divergence
from tf_introvnmt.models.inferer import Inferer

Weights = Mapping[str, np.ndarray]


class TranslationModel(keras.layers.Layer):
    """An inferer E and a decoder D, which share no variable."""

    def __init__(
        self, system: System, config: ModelConfig, vocab_sizes: tuple[int, int], **kwargs: Any
    ) -> None:
        super().__init__(name="model", **kwargs)
        self.config, self.vocab_sizes, self.latent = config, vocab_sizes, system != "rnnsearch"
        self.build()

    def build(self, input_shape: None = None) -> None:
        config, sizes, dtype = self.config, self.vocab_sizes, self.dtype_policy
        self.inferer = Inferer(config, sizes, self.latent, name="inferer", dtype=dtype)
        self.decoder = Decoder(config, sizes[1], self.latent, name="decoder", dtype=dtype)

    def start(self, source: tf.Tensor) -> tuple[Condition, tf.Tensor]:
        """What `decoder.step` needs to begin translating the ids `source` [B, S]."""
        encoded = self.inferer(source)
        return self.decoder.start(encoded, self._likeliest_z(encoded))

    def call(self, source: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
        """Scores pairs of ids [B, S] and [B, T] as search sees them. Every result is [B]."""
        mask = tf.not_equal(target, PAD)
        encoded = self.inferer(source)
        logits = self.decoder(source=encoded, z=self._likeliest_z(encoded), target=target)
        log_probs = tf.gather(tf.nn.log_softmax(logits), target, batch_dims=2)
        scores = {
            "log_prob": tf.reduce_sum(tf.where(mask, log_probs, 0.0), axis=1),
            "tokens": tf.reduce_sum(tf.cast(mask, tf.int32), axis=1),
        }
        if self.latent:
            posterior = self.inferer.posterior(encoded, target, mask)
            scores["kl"] = kl_divergence(posterior, self.inferer.prior(encoded))
            tokens = tf.cast(scores["tokens"], tf.float32)
            scores["quality"] = tf.exp((scores["log_prob"] - scores["kl"]) / tokens)
        return scores

    def _likeliest_z(self, source: Encoded) -> tf.Tensor | None:
        return self.inferer.prior(source).mean() if self.latent else None

    def named_weights(self) -> dict[str, np.ndarray]:
        return {variable.path: variable.numpy() for variable in self.weights}

    def assign_weights(self, weights: Weights) -> None:
        for variable in self.weights:
            variable.assign(weights[variable.path])

    def warm_start(self, weights: Weights) -> None:
        """Takes over the weights of an earlier stage. Parts that it lacked stay as initialised."""
        # E has not read the target language before; D's embeddings are a better start than noise.
        borrowed = {
            "model/inferer/target_embedding/table": weights["model/decoder/embedding/table"]
        }
        self.assign_weights({**self.named_weights(), **borrowed, **weights})
