"""An LSTM whose input projection can be taken out of the time loop."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.bptt import Cell, Values, read_sequence
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.loop import swap_batch_and_time


class LSTM(keras.layers.Layer):
    """The cell of `keras.layers.LSTM`, split in two as our `GRU` is, and for the same reasons."""

    def __init__(self, input_size: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_size, self.units = input_size, units
        self.build()

    def build(self, input_shape: None = None) -> None:
        gates, dtype = 4 * self.units, self.dtype_policy
        self.input_gates = linear("input", self.input_size, gates, dtype=dtype)
        self.state_gates = linear(
            "state", self.units, gates, use_bias=False, initializer="orthogonal", dtype=dtype
        )
        # The forget gate starts open, so that gradient reaches the early words.
        self.input_gates.bias.assign(np.repeat([0.0, 1.0, 0.0, 0.0], self.units))

    def bind(self) -> Callable[[Values, tf.Tensor], Values]:
        """The transition from (output, cell) and input gates [B, 4 units] to the next two."""
        state_gates = self.state_gates.bind()
        return lambda state, gates: _forward(state, gates, state_gates(state[0]))[0]

    def call(self, inputs: tf.Tensor, first: tf.Tensor | None = None) -> tf.Tensor:
        """Reads `inputs` [B, T, input_size] from `first` or 0. Gives outputs [B, T, units]."""
        cell = Cell(_forward, _backward, state_parts=2, kept_parts=6)
        gates = self.input_gates(swap_batch_and_time(inputs))
        return read_sequence(cell, gates, self.state_gates.read_kernel(), first, self.trainable)


def _forward(state: Values, x: tf.Tensor, h: tf.Tensor) -> tuple[Values, Values]:
    write, forget, candidate, show = tf.split(x + h, 4, axis=1)
    write, forget, show = map(tf.sigmoid, (write, forget, show))
    candidate, old_cell = tf.tanh(candidate), state[1]
    cell = forget * old_cell + write * candidate
    squashed = tf.tanh(cell)
    return (show * squashed, cell), (write, forget, candidate, show, old_cell, squashed)


def _backward(d_next: Values, kept: Values) -> tuple[Values, tf.Tensor, tf.Tensor]:
    (d_output, d_cell), (write, forget, candidate, show, old_cell, squashed) = d_next, kept
    d_cell += tf.raw_ops.TanhGrad(y=squashed, dy=d_output * show)
    d_gates = [
        tf.raw_ops.SigmoidGrad(y=write, dy=d_cell * candidate),
        tf.raw_ops.SigmoidGrad(y=forget, dy=d_cell * old_cell),
        tf.raw_ops.TanhGrad(y=candidate, dy=d_cell * write),
        tf.raw_ops.SigmoidGrad(y=show, dy=d_output * squashed),
    ]
    both = tf.concat(d_gates, 1)
    return (tf.zeros_like(d_output), d_cell * forget), both, both
