"""A GRU whose input projection can be taken out of the time loop."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.layers.bptt import Cell, Values, read_sequence
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.loop import swap_batch_and_time


class GRU(keras.layers.Layer):
    """The cell of `keras.layers.GRU`, split in two: `input_gates` and the transition from `bind`.

    Keras's layer projects its input a step at a time, and on a GPU it traces cuDNN ops that a
    CPU server cannot load.
    """

    def __init__(self, input_size: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_size, self.units = input_size, units
        self.build()

    def build(self, input_shape: None = None) -> None:
        gates, dtype = 3 * self.units, self.dtype_policy
        self.input_gates = linear("input", self.input_size, gates, dtype=dtype)
        self.state_gates = linear(
            "state", self.units, gates, use_bias=False, initializer="orthogonal", dtype=dtype
        )

    def bind(self) -> Callable[[tf.Tensor, tf.Tensor], tf.Tensor]:
        """The transition from a state [B, units] and input gates [B, 3 units] to the next state."""
        state_gates = self.state_gates.bind()
        return lambda state, gates: _forward((state,), gates, state_gates(state))[0][0]

    def call(self, inputs: tf.Tensor, first: tf.Tensor | None = None) -> tf.Tensor:
        """Reads `inputs` [B, T, input_size] from `first` or 0. Gives states [B, T, units]."""
        cell = Cell(_forward, _backward, state_parts=1, kept_parts=5)
        gates = self.input_gates(swap_batch_and_time(inputs))
        return read_sequence(cell, gates, self.state_gates.read_kernel(), first, self.trainable)


def _forward(state: Values, x: tf.Tensor, h: tf.Tensor) -> tuple[Values, Values]:
    x_update, x_reset, x_candidate = tf.split(x, 3, axis=1)
    h_update, h_reset, h_candidate = tf.split(h, 3, axis=1)
    update, reset = tf.sigmoid(x_update + h_update), tf.sigmoid(x_reset + h_reset)
    candidate = tf.tanh(x_candidate + reset * h_candidate)
    gap = state[0] - candidate
    return (candidate + update * gap,), (update, reset, candidate, h_candidate, gap)


def _backward(d_next: Values, kept: Values) -> tuple[Values, tf.Tensor, tf.Tensor]:
    (d,), (update, reset, candidate, h_candidate, gap) = d_next, kept
    d_state = d * update
    d_candidate = tf.raw_ops.TanhGrad(y=candidate, dy=d - d_state)
    d_update = tf.raw_ops.SigmoidGrad(y=update, dy=d * gap)
    d_reset = tf.raw_ops.SigmoidGrad(y=reset, dy=d_candidate * h_candidate)
    d_x = tf.concat([d_update, d_reset, d_candidate], 1)
    return (d_state,), d_x, tf.concat([d_update, d_reset, d_candidate * reset], 1)
