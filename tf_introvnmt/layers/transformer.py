"""The Transformer's layers and its encoder (Vaswani et al., 2017).

N is the number of heads. The residual stream is float32 at any precision.
"""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.layers.attention import padding_bias
from tf_introvnmt.layers.encoder import Encoded, masked_mean
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.noise import Noise, dropout


class Memory(NamedTuple):
    keys: tf.Tensor  # [B, N, S, W / N]
    values: tf.Tensor


def sinusoids(positions: tf.Tensor, size: int) -> tf.Tensor:
    """[..., size]: sines in the even places, and cosines in the odd."""
    pairs, is_odd = np.divmod(np.arange(size), 2)
    frequencies, phases = 10_000 ** (-2 * pairs / size), is_odd * np.pi / 2
    return tf.sin(tf.cast(positions, tf.float32)[..., None] * frequencies + phases)


def layer_norm(name: str, size: int) -> keras.layers.Layer:
    norm = keras.layers.LayerNormalization(epsilon=1e-5, name=name, dtype="float32")
    norm.build((None, None, size))
    return norm


class Sublayer(keras.layers.Layer):
    """A function with dropout, a residual connection and a layer norm around it."""

    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config = config
        self.build()

    def build(self, input_shape: None = None) -> None:
        self.norm = layer_norm("norm", self.config.embedding_size)

    def before(self, x: tf.Tensor) -> tf.Tensor:
        return tf.cast(self.norm(x) if self.config.norm == "pre" else x, self.compute_dtype)

    def after(self, x: tf.Tensor, change: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        x += dropout(tf.cast(change, tf.float32), self.config.dropout, noise)
        return self.norm(x) if self.config.norm == "post" else x


class FeedForward(Sublayer):
    def build(self, input_shape: None = None) -> None:
        super().build()
        w, units = self.config.embedding_size, self.config.feedforward_size
        self.hidden = linear("hidden", w, units, dtype=self.dtype_policy)
        self.result = linear("result", units, w, dtype=self.dtype_policy)

    def call(self, x: tf.Tensor, noise: Noise | None = None) -> tf.Tensor:
        hidden = tf.nn.relu(self.hidden.bind()(self.before(x)))
        return self.after(x, self.result.bind()(hidden), noise)


class MultiHeadAttention(Sublayer):
    def build(self, input_shape: None = None) -> None:
        super().build()
        w, dtype = self.config.embedding_size, self.dtype_policy
        self.query = linear("query", w, w, dtype=dtype)
        # The softmax would cancel a bias on the keys, and `result` has one for the values.
        self.key_value = linear("key_value", w, 2 * w, use_bias=False, dtype=dtype)
        self.result = linear("result", w, w, dtype=dtype)

    def remember(self, x: tf.Tensor) -> Memory:
        return Memory(*map(self._heads, tf.split(self.key_value.bind()(x), 2, -1)))

    def to_self(
        self, x: tf.Tensor, past: Memory | None, bias: tf.Tensor | float, noise: Noise | None
    ) -> tuple[tf.Tensor, Memory]:
        """The stream `x` [B, T, W] once it has read `past` and itself, and the memory of both."""
        inputs = self.before(x)
        memory = self.remember(inputs)
        if past is not None:
            memory = Memory(*(tf.concat(pair, 2) for pair in zip(past, memory, strict=True)))
        return self.after(x, self._attend(inputs, memory, bias)[0], noise), memory

    def to_source(
        self, x: tf.Tensor, source: Memory, bias: tf.Tensor, noise: Noise | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The stream `x` [B, T, W] once it has read `source`, and the weights [B, N, T, S]."""
        change, weights = self._attend(self.before(x), source, bias)
        return self.after(x, change, noise), weights

    def _attend(
        self, x: tf.Tensor, memory: Memory, bias: tf.Tensor | float
    ) -> tuple[tf.Tensor, tf.Tensor]:
        queries = self._heads(self.query.bind()(x))
        energies = tf.cast(tf.matmul(queries, memory.keys, transpose_b=True), tf.float32)
        weights = tf.nn.softmax(energies * queries.shape[3] ** -0.5 + bias)
        found = tf.transpose(tf.matmul(tf.cast(weights, x.dtype), memory.values), [0, 2, 1, 3])
        found = tf.reshape(found, [*tf.unstack(tf.shape(x))[:2], x.shape[2]])
        return self.result.bind()(found), weights

    def _heads(self, x: tf.Tensor) -> tf.Tensor:
        heads = self.config.heads
        x = tf.reshape(x, [*tf.unstack(tf.shape(x))[:2], heads, x.shape[2] // heads])
        return tf.transpose(x, [0, 2, 1, 3])


def sublayers(kind: type[Sublayer], name: str, owner: keras.layers.Layer) -> list[Any]:
    """One for each layer of `owner`'s stack."""
    names = (f"{name}_{i}" for i in range(owner.config.layers))
    return [kind(owner.config, name=each, dtype=owner.dtype_policy) for each in names]


def final_norm(config: ModelConfig) -> Any:
    """What ends a stack. After post-norm layers there is nothing left to do."""
    return layer_norm("final_norm", config.embedding_size) if config.norm == "pre" else tf.identity


class TransformerEncoder(keras.layers.Layer):
    def __init__(self, config: ModelConfig, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config, self.size = config, config.embedding_size
        self.build()

    def build(self, input_shape: None = None) -> None:
        self.self_attentions = sublayers(MultiHeadAttention, "self_attention", self)
        self.feedforwards = sublayers(FeedForward, "feedforward", self)
        self.final_norm = final_norm(self.config)

    def call(self, embedded: tf.Tensor, is_text: tf.Tensor, noise: Noise | None = None) -> Encoded:
        x = tf.cast(embedded, tf.float32) + sinusoids(tf.range(tf.shape(is_text)[1]), self.size)
        bias = padding_bias(is_text)[:, None]
        for attention, feedforward in zip(self.self_attentions, self.feedforwards, strict=True):
            x = feedforward(attention.to_self(x, None, bias, noise)[0], noise=noise)
        memory = tf.cast(self.final_norm(x), self.compute_dtype)
        return Encoded(memory, is_text, masked_mean(memory, is_text))
