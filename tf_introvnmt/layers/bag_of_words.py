"""The bag-of-words head (Zhao et al., 2017), which gives z work that no decoder can take over."""

from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.layers.linear import linear


class BagOfWords(keras.layers.Layer):
    """Predicts a target's pieces in any order from z and the source. Only training uses it."""

    def __init__(
        self, config: ModelConfig, memory_size: int, vocab_size: int, **kwargs: Any
    ) -> None:
        super().__init__(dtype="float32", name="bag_of_words", **kwargs)
        self.config, self.memory_size, self.vocab_size = config, memory_size, vocab_size
        self.build()

    def build(self, input_shape: None = None) -> None:
        config, dtype = self.config, self.dtype_policy
        inputs, units = config.latent_size + self.memory_size, config.embedding_size
        self.hidden = linear("hidden", inputs, units, dtype=dtype)
        self.logits = linear("logits", units, self.vocab_size, dtype=dtype)

    def call(self, z: tf.Tensor, source_summary: tf.Tensor) -> tf.Tensor:
        """From z [B, Z] and h_x [B, M] to logits [B, V]."""
        return self.logits(tf.tanh(self.hidden(tf.concat([z, source_summary], -1))))
