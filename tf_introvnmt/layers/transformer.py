"""The Transformer's sublayers and its encoder (Vaswani et al., 2017).

The residual stream is float32 at any precision.
"""

import functools
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.config.schema import TransformerConfig
from tf_introvnmt.layers.attention import attention_weights, padding_bias
from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.encoder import Encoded, masked_mean
from tf_introvnmt.layers.linear import Linear, batch_matmul
from tf_introvnmt.layers.noise import Noise, dropout, noise_for
from tf_introvnmt.layers.positions import relative_bias, with_positions

Norm = Literal["pre", "post"]  # whether the layer norm stands before a sublayer or after it
Style = TransformerConfig | Mapping[str, Any] | None  # `model.transformer`, or any of its keys

ACTIVATIONS = {
    "relu": tf.nn.relu,
    "swish": lambda x: x * tf.sigmoid(x),
    "gelu": tf.nn.gelu,
    "gelu_tanh": functools.partial(tf.nn.gelu, approximate=True),
}


class KeysAndValues(NamedTuple):
    keys: tf.Tensor  # [B, N, S, W / N]
    values: tf.Tensor


class LayerNorm(keras.layers.LayerNormalization):
    """Keras's layer over the last axis, in two thirds of its ops."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        centred = inputs - tf.reduce_mean(inputs, -1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
        return centred * tf.math.rsqrt(variance + self.epsilon) * self.gamma + self.beta


def norm_layer(size: int, style: TransformerConfig, name: str) -> keras.layers.Layer:
    kind = keras.layers.RMSNormalization if style.rms_norm else LayerNorm
    norm = kind(epsilon=style.norm_epsilon, name=name, dtype="float32")
    norm.build((None, size))
    return norm


def final_norm(size: int, placement: Norm, style: TransformerConfig) -> Any:
    """What ends a stack. After post-norm layers there is nothing left to do."""
    return norm_layer(size, style, "final_norm") if placement == "pre" else tf.identity


class Sublayer(SizedLayer):
    """A function of the stream, with dropout, a residual connection and a layer norm around it."""

    def __init__(
        self, size: int, dropout: float, placement: Norm, style: Style, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.size = size
        self.dropout = dropout
        self.placement = placement
        self.style = TransformerConfig.model_validate(style or {})

    def build(self, input_shape: None = None) -> None:
        self.norm = norm_layer(self.size, self.style, "norm")

    def linear(self, input_size: int, units: int, name: str) -> Linear:
        return Linear(input_size, units, self.style.biases, name=name, dtype=self.dtype_policy)

    def read_stream(self, x: tf.Tensor) -> tf.Tensor:
        return tf.cast(self.norm(x) if self.placement == "pre" else x, self.compute_dtype)

    def add_to_stream(self, x: tf.Tensor, change: tf.Tensor, noise: Noise | None) -> tf.Tensor:
        x += dropout(tf.cast(change, tf.float32), self.dropout, noise)
        return self.norm(x) if self.placement == "post" else x


class FeedForward(Sublayer):
    """Two affine maps with an activation between them, at each position of [B, T, size]."""

    def __init__(
        self,
        size: int,
        units: int,
        dropout: float = 0,
        placement: Norm = "pre",
        style: Style = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(size, dropout, placement, style, **kwargs)
        self.units = units
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        super().build()
        self.hidden = self.linear(self.size, self.units, "hidden")
        if self.style.gated:
            self.gated = self.linear(self.size, self.units, "gated")
        self.result = self.linear(self.units, self.size, "result")

    def call(self, x: tf.Tensor, noise: Noise | None = None, training: bool = False) -> tf.Tensor:
        inputs = self.read_stream(x)
        hidden = ACTIVATIONS[self.style.activation](self.hidden(inputs))
        if self.style.gated:
            hidden *= self.gated(inputs)
        return self.add_to_stream(x, self.result(hidden), noise_for(training, noise))


class MultiHeadAttention(Sublayer):
    """Scaled dot-product attention with several heads. Its subclasses say what is attended to."""

    def __init__(
        self,
        size: int,
        heads: int,
        dropout: float = 0,
        placement: Norm = "pre",
        style: Style = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(size, dropout, placement, style, **kwargs)
        self.heads = heads
        self.head_size = self.style.head_size or size // heads
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        super().build()
        size, units = self.size, self.heads * self.head_size
        self.query = self.linear(size, units, "query")
        # The softmax would cancel a bias on the keys, and `result` has one for the values.
        self.key_value = Linear(
            size, 2 * units, use_bias=False, name="key_value", dtype=self.dtype_policy
        )
        self.result = self.linear(units, size, "result")

    def keys_and_values(self, x: tf.Tensor) -> KeysAndValues:
        keys, values = tf.split(self.key_value(x), 2, -1)
        return KeysAndValues(self._split_heads(keys), self._split_heads(values))

    def attend(
        self, x: tf.Tensor, attended: KeysAndValues, bias: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """What the queries of `x` [B, T, W] find [B, T, W], and the weights [B, N, T, S]."""
        contexts, weights = self._look_up(self._split_heads(self.query(x)), attended, bias)
        return self.result(self._merge_heads(contexts)), weights

    def attend_from_position(
        self, x: tf.Tensor, attended: KeysAndValues, bias: tf.Tensor | None
    ) -> tf.Tensor:
        """`attend` for one position `x` [B, W]. While that is flat, no product needs a reshape."""
        contexts, _ = self._look_up(self.heads_of_position(self.query(x)), attended, bias)
        return self.result(tf.reshape(contexts, [-1, self.heads * self.head_size]))

    def heads_of_position(self, x: tf.Tensor) -> tf.Tensor:
        """From [B, W] to [B, N, 1, W / N], which moves no number."""
        return tf.reshape(x, [-1, self.heads, 1, self.head_size])

    def _look_up(
        self, queries: tf.Tensor, attended: KeysAndValues, bias: tf.Tensor | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        products = batch_matmul(queries, attended.keys, transpose=True)
        energies = tf.cast(products, tf.float32) * self.head_size**-0.5
        weights = attention_weights(energies if bias is None else energies + bias)
        return batch_matmul(tf.cast(weights, queries.dtype), attended.values), weights

    def _split_heads(self, x: tf.Tensor) -> tf.Tensor:
        rows, length, _ = tf.unstack(tf.shape(x))
        x = tf.reshape(x, [rows, length, self.heads, self.head_size])
        return tf.transpose(x, [0, 2, 1, 3])

    def _merge_heads(self, x: tf.Tensor) -> tf.Tensor:
        rows, _, length, _ = tf.unstack(tf.shape(x))
        return tf.reshape(
            tf.transpose(x, [0, 2, 1, 3]), [rows, length, self.heads * self.head_size]
        )


class SelfAttention(MultiHeadAttention):
    """The stream attends to itself."""

    def call(
        self,
        x: tf.Tensor,
        bias: tf.Tensor | None = None,
        noise: Noise | None = None,
        training: bool = False,
    ) -> tf.Tensor:
        """The new stream [B, T, W]."""
        inputs = self.read_stream(x)
        change, _ = self.attend(inputs, self.keys_and_values(inputs), bias)
        return self.add_to_stream(x, change, noise_for(training, noise))

    def step(
        self, x: tf.Tensor, cache: KeysAndValues, bias: tf.Tensor | None
    ) -> tuple[tf.Tensor, KeysAndValues]:
        """The new stream [B, W], and the `cache` [B, N, T, W / N] with this position added."""
        inputs = self.read_stream(x)
        key, value = tf.split(self.key_value(inputs), 2, -1)
        cache = KeysAndValues(
            keys=tf.concat([cache.keys, self.heads_of_position(key)], 2),
            values=tf.concat([cache.values, self.heads_of_position(value)], 2),
        )
        change = self.attend_from_position(inputs, cache, bias)
        return self.add_to_stream(x, change, noise=None), cache


class CrossAttention(MultiHeadAttention):
    """The stream attends to a source, whose `keys_and_values` are computed beforehand."""

    def call(
        self,
        x: tf.Tensor,
        source: KeysAndValues,
        bias: tf.Tensor | None = None,
        noise: Noise | None = None,
        training: bool = False,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The new stream [B, T, W], and the weights [B, N, T, S]."""
        change, weights = self.attend(self.read_stream(x), source, bias)
        return self.add_to_stream(x, change, noise_for(training, noise)), weights

    def step(self, x: tf.Tensor, source: KeysAndValues, bias: tf.Tensor) -> tf.Tensor:
        """The new stream [B, W]."""
        change = self.attend_from_position(self.read_stream(x), source, bias)
        return self.add_to_stream(x, change, noise=None)


class TransformerEncoder(SizedLayer):
    """`depth` layers of self-attention. The summary is the mean of the states, and M is `size`."""

    def __init__(
        self,
        size: int,
        depth: int,
        heads: int,
        feedforward_size: int,
        dropout: float = 0,
        placement: Norm = "pre",
        style: Style = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.size = size
        self.depth = depth
        self.heads = heads
        self.feedforward_size = feedforward_size
        self.dropout = dropout
        self.placement = placement
        self.style = TransformerConfig.model_validate(style or {})
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        common = {
            "dropout": self.dropout,
            "placement": self.placement,
            "style": self.style,
            "dtype": self.dtype_policy,
        }
        self.self_attentions = [
            SelfAttention(self.size, self.heads, name=f"self_attention_{i}", **common)
            for i in range(self.depth)
        ]
        self.feedforwards = [
            FeedForward(self.size, self.feedforward_size, name=f"feedforward_{i}", **common)
            for i in range(self.depth)
        ]
        self.final_norm = final_norm(self.size, self.placement, self.style)
        self.relative_bias = relative_bias(self.style, self.heads, two_sided=True)

    def call(
        self,
        embedded: tf.Tensor,
        is_text: tf.Tensor,
        noise: Noise | None = None,
        training: bool = False,
    ) -> Encoded:
        """Encodes `embedded` [B, S, W]. `is_text` [B, S] is False on padding."""
        noise = noise_for(training, noise)
        is_training = training or noise is not None
        positions = tf.range(tf.shape(is_text)[1])
        x = with_positions(embedded, positions, self.style)
        bias = padding_bias(is_text)[:, None]
        if self.relative_bias is not None:
            bias += self.relative_bias(positions, positions)
        for attention, feedforward in zip(self.self_attentions, self.feedforwards, strict=True):
            x = attention(x, bias, noise=noise)
            x = feedforward(x, noise=noise) if is_training else _on_text(feedforward, x, is_text)
        memory = tf.cast(self.final_norm(x), self.compute_dtype)
        return Encoded(memory, is_text, masked_mean(memory, is_text))


def _on_text(feedforward: FeedForward, x: tf.Tensor, is_text: tf.Tensor) -> tf.Tensor:
    """Spends nothing on the padding of `x` [B, S, W], which can be a third of a request.

    A batch for training has little padding, and a GPU would wait for the count of its words.
    """
    places = tf.where(is_text)
    return tf.tensor_scatter_nd_update(x, places, feedforward(tf.gather_nd(x, places)))
