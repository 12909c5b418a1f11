"""The GRU and the LSTM. They equal Keras's, in two parts: `input_gates` and `step`.

A decoder needs that split to add to the gates, and to attend between two steps. It also takes the
product with the inputs out of the time loop.
"""

import abc
from collections.abc import Callable
from typing import Any, ClassVar

import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.cudnn import through_keras
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.loop import Tensors, unroll


class RecurrentLayer(SizedLayer, abc.ABC):
    """Reads inputs [B, T, input_size] from left to right, and gives outputs [B, T, units]."""

    GATES: ClassVar[int]
    KERAS_LAYER: ClassVar[type[keras.layers.RNN]]

    def __init__(self, input_size: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_size = input_size
        self.units = units
        self._cudnn: Callable[..., tf.Tensor] | None = None
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        gates, dtype = self.GATES * self.units, self.dtype_policy
        self.input_gates = Linear(self.input_size, gates, name="input", dtype=dtype)
        self.state_gates = Linear(
            self.units, gates, use_bias=False, initializer="orthogonal", name="state", dtype=dtype
        )

    def call(self, inputs: tf.Tensor, initial: tf.Tensor | None = None) -> tf.Tensor:
        """`initial` [B, units] is the output before the first position. By default it is zero."""
        if initial is None:
            initial = tf.zeros([tf.shape(inputs)[0], self.units], self.compute_dtype)
        state = self._initial_state(initial)
        if self._cudnn:
            return self._cudnn(inputs, state)
        gates = {"gates": self.input_gates(inputs)}
        return unroll(self, self._advance, state, gates, {"output": self.units})["output"]

    def use_cudnn(self) -> None:
        """Hands the loop of `call` to cuDNN, where there is a GPU. Only training may do that."""
        self._cudnn = through_keras(self.KERAS_LAYER, self.input_gates, self.state_gates)

    @abc.abstractmethod
    def _initial_state(self, output: tf.Tensor) -> list[tf.Tensor]: ...

    @abc.abstractmethod
    def _advance(self, state: list[tf.Tensor], inputs: Tensors) -> tuple[Any, Tensors]: ...


class GRU(RecurrentLayer):
    """The gated recurrent unit of Cho et al. (2014), with the reset gate after the product."""

    GATES = 3
    KERAS_LAYER = keras.layers.GRU

    def step(self, state: tf.Tensor, gates: tf.Tensor) -> tf.Tensor:
        """The next state, from a state [B, units] and the input's `gates` [B, 3 units]."""
        x_update, x_reset, x_candidate = tf.split(gates, 3, axis=1)
        h_update, h_reset, h_candidate = tf.split(self.state_gates(state), 3, axis=1)
        update = tf.sigmoid(x_update + h_update)
        reset = tf.sigmoid(x_reset + h_reset)
        candidate = tf.tanh(x_candidate + reset * h_candidate)
        return candidate + update * (state - candidate)

    def _initial_state(self, output: tf.Tensor) -> list[tf.Tensor]:
        return [output]

    def _advance(self, state: list[tf.Tensor], inputs: Tensors) -> tuple[Any, Tensors]:
        output = self.step(state[0], inputs["gates"])
        return [output], {"output": output}


class LSTM(RecurrentLayer):
    """The long short-term memory of Hochreiter and Schmidhuber (1997), with a forget gate."""

    GATES = 4
    KERAS_LAYER = keras.layers.LSTM

    def build(self, input_shape: None = None) -> None:
        super().build()
        # The forget gate starts open, so that gradient reaches the early words.
        self.input_gates.bias.assign(np.repeat([0.0, 1.0, 0.0, 0.0], self.units))

    def step(
        self, output: tf.Tensor, cell: tf.Tensor, gates: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The next output and cell [B, units], from the last and the `gates` [B, 4 units]."""
        gates += self.state_gates(output)
        input_gate, forget_gate, candidate, output_gate = tf.split(gates, 4, axis=1)
        cell = tf.sigmoid(forget_gate) * cell + tf.sigmoid(input_gate) * tf.tanh(candidate)
        return tf.sigmoid(output_gate) * tf.tanh(cell), cell

    def _initial_state(self, output: tf.Tensor) -> list[tf.Tensor]:
        return [output, tf.zeros_like(output)]

    def _advance(self, state: list[tf.Tensor], inputs: Tensors) -> tuple[Any, Tensors]:
        output, cell = self.step(state[0], state[1], inputs["gates"])
        return [output, cell], {"output": output}
