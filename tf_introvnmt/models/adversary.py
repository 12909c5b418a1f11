"""The adversary of Wu et al. (2018): a CNN over the grid of source and target words."""

from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.text.vocabulary import PAD

EMBEDDING_SIZE, FEATURE_MAPS, HIDDEN_UNITS = 32, 20, 20


class Adversary(keras.layers.Layer):
    """Tells a human translation from a sampled one. Only training uses it."""

    def __init__(self, vocab_sizes: tuple[int, int], **kwargs: Any) -> None:
        super().__init__(dtype="float32", name="adversary", **kwargs)
        self.vocab_sizes = vocab_sizes
        self.build()

    def build(self, input_shape: None = None) -> None:
        self.embeddings = [
            Embedding(size, EMBEDDING_SIZE, name=f"{side}_embedding")
            for side, size in zip(("source", "target"), self.vocab_sizes, strict=True)
        ]
        self.convolutions = []
        for i, channels in enumerate([2 * EMBEDDING_SIZE, FEATURE_MAPS]):
            convolution = keras.layers.Conv2D(FEATURE_MAPS, 3, padding="same", name=f"conv_{i}")
            convolution.build((None, None, None, channels))
            self.convolutions.append(convolution)
        self.hidden = linear("hidden", FEATURE_MAPS, HIDDEN_UNITS)
        self.logit = linear("logit", HIDDEN_UNITS, 1)

    def call(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """The log-odds [B] that the ids `target` [B, T] are a human's for `source` [B, S]."""
        x, y = source[:, :, None], target[:, None, :]
        keep = tf.cast(tf.not_equal(x, PAD) & tf.not_equal(y, PAD), tf.float32)[..., None]
        sides = zip(self.embeddings, (x, y), strict=True)
        grid = tf.concat([embedding(ids) * keep for embedding, ids in sides], -1)  # [B, S, T, ...]
        for convolution in self.convolutions:
            grid = tf.nn.relu(convolution(grid)) * keep
            grid, keep = (tf.nn.max_pool2d(each, 2, 2, "SAME") for each in (grid, keep))
        # The mean suits any lengths, where the paper flattens a grid of fixed size.
        pooled = tf.reduce_sum(grid, [1, 2]) / tf.maximum(tf.reduce_sum(keep, [1, 2]), 1)
        return self.logit(tf.tanh(self.hidden(pooled)))[:, 0]
