"""Additive attention (Bahdanau et al., 2015), and the parts that every attention shares."""

from typing import Any, NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import Linear, batch_matmul

MASKED_ENERGY = -1e9  # finite, since a filler row is all padding


class AttendedSource(NamedTuple):
    """What attention needs of a source sentence, computed once for all time steps."""

    keys: tf.Tensor  # [B, S, A]
    values: tf.Tensor  # [B, S, M]
    bias: tf.Tensor  # [B, 1, S], from `padding_bias`


def padding_bias(is_text: tf.Tensor) -> tf.Tensor:
    """What is added to the energies [B, 1, S], so that padding gets no attention."""
    return tf.expand_dims(tf.where(is_text, 0.0, MASKED_ENERGY), 1)


def attention_weights(energies: tf.Tensor) -> tf.Tensor:
    """The softmax over the last axis of float32 `energies`, whose shape changes at every call."""
    # oneDNN takes over `tf.nn.softmax`, and compiles a kernel for each new shape.
    return tf.exp(tf.nn.log_softmax(energies))


def attend(energies: tf.Tensor, source: AttendedSource) -> tuple[tf.Tensor, tf.Tensor]:
    """From energies [B, 1, S] to contexts [B, M] and float32 weights [B, S]."""
    weights = attention_weights(tf.cast(energies, tf.float32) + source.bias)
    contexts = batch_matmul(tf.cast(weights, source.values.dtype), source.values)
    return tf.squeeze(contexts, 1), tf.squeeze(weights, 1)


class AdditiveAttention(SizedLayer):
    """The energy of source word j is v . tanh(W s + U h_j), with `units` in the hidden layer."""

    def __init__(self, query_size: int, memory_size: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})  # the source's bias must stay float32
        self.query_size = query_size
        self.memory_size = memory_size
        self.units = units
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        dtype = self.dtype_policy
        self.key = Linear(self.memory_size, self.units, name="key", dtype=dtype)
        self.query = Linear(self.query_size, self.units, use_bias=False, name="query", dtype=dtype)
        self.energy = Linear(self.units, 1, use_bias=False, name="energy", dtype=dtype)

    def prepare(self, source: Encoded) -> AttendedSource:
        return AttendedSource(self.key(source.memory), source.memory, padding_bias(source.mask))

    def call(self, state: tf.Tensor, source: AttendedSource) -> tuple[tf.Tensor, tf.Tensor]:
        """From states [B, query_size] to contexts [B, M] and weights [B, S]."""
        queries = tf.expand_dims(self.query(state), 1)
        energies = self.energy(tf.tanh(source.keys + queries))
        return attend(tf.reshape(energies, tf.shape(source.bias)), source)
