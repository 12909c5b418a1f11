"""Additive attention (Bahdanau et al., 2015)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import linear


class Attendable(NamedTuple):
    """What attention needs of a source sentence, computed once for all time steps."""

    keys: tf.Tensor  # [B, 1, S, A], or [B, K, S, A] where each hypothesis has its own
    values: tf.Tensor  # [B, S, M]
    bias: tf.Tensor  # [B, 1, S], very negative on padding


def padding_bias(is_text: tf.Tensor) -> tf.Tensor:
    """[B, 1, S], to be added to energies. Finite, since a filler row is all padding."""
    return tf.expand_dims(tf.where(is_text, 0.0, -1e9), 1)


def weigh(energies: tf.Tensor, source: Attendable) -> tuple[tf.Tensor, tf.Tensor]:
    """From energies [B, K, S] to contexts [B K, M] and float32 weights [B K, S]."""
    weights = tf.nn.softmax(tf.cast(energies, tf.float32) + source.bias)
    contexts = tf.matmul(tf.cast(weights, source.values.dtype), source.values)
    flat_weights = tf.reshape(weights, [-1, tf.shape(weights)[2]])
    return tf.reshape(contexts, [-1, source.values.shape[2]]), flat_weights


class AdditiveAttention(keras.layers.Layer):
    def __init__(self, query_size: int, memory_size: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.query_size, self.memory_size, self.units = query_size, memory_size, units
        self.build()

    def build(self, input_shape: None = None) -> None:
        dtype = self.dtype_policy
        self.key = linear("key", self.memory_size, self.units, dtype=dtype)
        self.query = linear("query", self.query_size, self.units, use_bias=False, dtype=dtype)
        self.energy = linear("energy", self.units, 1, use_bias=False, dtype=dtype)

    def prepare(self, source: Encoded) -> Attendable:
        keys = tf.expand_dims(self.key(source.memory), 1)
        return Attendable(keys, source.memory, padding_bias(source.mask))

    def bind(self) -> Callable[[tf.Tensor, Attendable], tuple[tf.Tensor, tf.Tensor]]:
        """The map from states [B K, H] to contexts [B K, M] and weights [B K, S].

        The K hypotheses of a sentence share its keys and values, so beam search copies neither.
        """
        query, energy = self.query.bind(), self.energy.bind()

        def attend(state: tf.Tensor, source: Attendable) -> tuple[tf.Tensor, tf.Tensor]:
            queries = tf.reshape(query(state), [tf.shape(source.keys)[0], -1, 1, self.units])
            return weigh(tf.squeeze(energy(tf.tanh(source.keys + queries)), -1), source)

        return attend

    def call(self, state: tf.Tensor, source: Encoded) -> tuple[tf.Tensor, tf.Tensor]:
        return self.bind()(state, self.prepare(source))
