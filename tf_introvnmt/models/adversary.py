"""The adversary of Wu et al. (2017): a CNN over the grid of source and target words.

Only `objectives/adversarial.py` uses it. It is no part of the translation model or its export.
"""

import math
from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.text.vocabulary import PAD

EMBEDDING_SIZE = 32
FEATURE_MAPS = 20
HIDDEN_UNITS = 20
REWARD_OF_A_GUESS = math.log(2)


class Adversary(SizedLayer):
    """Tells a human translation from a sampled one. `baseline` is its reward's moving mean."""

    def __init__(self, source_vocab_size: int, target_vocab_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.source_vocab_size = source_vocab_size
        self.target_vocab_size = target_vocab_size
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        dtype = self.dtype_policy
        self.source_embedding = Embedding(
            self.source_vocab_size, EMBEDDING_SIZE, name="source_embedding", dtype=dtype
        )
        self.target_embedding = Embedding(
            self.target_vocab_size, EMBEDDING_SIZE, name="target_embedding", dtype=dtype
        )
        self.convolutions = [
            _convolution(2 * EMBEDDING_SIZE, "conv_0"),
            _convolution(FEATURE_MAPS, "conv_1"),
        ]
        self.hidden = Linear(FEATURE_MAPS, HIDDEN_UNITS, name="hidden", dtype=dtype)
        self.logit = Linear(HIDDEN_UNITS, 1, name="logit", dtype=dtype)
        guess = keras.initializers.Constant(REWARD_OF_A_GUESS)
        self.baseline = self.add_weight((), guess, trainable=False, name="baseline")

    def call(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """The log-odds [B] that the ids `target` [B, T] are a human's for `source` [B, S]."""
        x, y = source[:, :, None], target[:, None, :]
        is_text = tf.not_equal(x, PAD) & tf.not_equal(y, PAD)
        mask = tf.cast(is_text, tf.float32)[..., None]  # [B, S, T, 1]
        grid = tf.concat([self.source_embedding(x) * mask, self.target_embedding(y) * mask], -1)
        for convolution in self.convolutions:
            grid = _max_pool(tf.nn.relu(convolution(grid)) * mask)
            mask = _max_pool(mask)
        # The mean suits any lengths, where the paper flattens a grid of fixed size.
        pooled = tf.reduce_sum(grid, [1, 2]) / tf.maximum(tf.reduce_sum(mask, [1, 2]), 1)
        return self.logit(tf.tanh(self.hidden(pooled)))[:, 0]


def _convolution(channels: int, name: str) -> keras.layers.Conv2D:
    layer = keras.layers.Conv2D(FEATURE_MAPS, 3, padding="same", name=name, dtype="float32")
    layer.build((None, None, None, channels))
    return layer


def _max_pool(grid: tf.Tensor) -> tf.Tensor:
    return tf.nn.max_pool2d(grid, ksize=2, strides=2, padding="SAME")
