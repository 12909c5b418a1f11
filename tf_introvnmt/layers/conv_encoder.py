"""The convolutional encoder of Gehring et al. (2017)."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.layers.encoder import Encoded, masked_mean
from tf_introvnmt.layers.linear import Linear, linear
from tf_introvnmt.layers.noise import Noise

POSITIONS = 256  # that have an embedding of their own; later ones share the last


class ConvEncoder(keras.layers.Layer):
    """Two stacks of width-3 convolutions. The memory is CNN-a's keys beside CNN-c's values."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config, self.size = config, 2 * config.embedding_size
        self.build()

    def build(self, input_shape: None = None) -> None:
        w, layers, dtype = self.config.embedding_size, self.config.layers, self.dtype_policy
        start = keras.initializers.RandomNormal(stddev=0.5 * w**-0.5)
        self.positions = self.add_weight((POSITIONS, w), start, name="positions", autocast=False)
        self.cnn_a = [linear(f"cnn_a_{i}", 3 * w, w, dtype=dtype) for i in range(layers)]
        self.cnn_c = [linear(f"cnn_c_{i}", 3 * w, w, dtype=dtype) for i in range(layers // 2 or 1)]

    def call(self, embedded: tf.Tensor, is_text: tf.Tensor, noise: Noise | None = None) -> Encoded:
        places = tf.minimum(tf.range(tf.shape(embedded)[1]), POSITIONS - 1)
        positions = tf.gather(tf.identity(self.positions), places) * embedded.shape[2] ** 0.5
        x = embedded + tf.cast(positions, embedded.dtype)
        keep = tf.cast(is_text, x.dtype)[:, :, None]
        memory = tf.concat([_stack(layers, x, keep) for layers in (self.cnn_a, self.cnn_c)], -1)
        return Encoded(memory, is_text, masked_mean(memory, is_text))


def _stack(layers: Sequence[Linear], x: tf.Tensor, keep: tf.Tensor) -> tf.Tensor:
    for layer in layers[:-1]:
        x = tf.tanh(_convolve(layer, x * keep) + x)
    return tf.tanh(_convolve(layers[-1], x * keep))


def _convolve(layer: Linear, x: tf.Tensor) -> tf.Tensor:
    """One product over each word and its neighbours, which needs no set-up for each new shape."""
    padded = tf.pad(x, [[0, 0], [1, 1], [0, 0]])
    return layer(tf.concat([padded[:, :-2], x, padded[:, 2:]], -1))
