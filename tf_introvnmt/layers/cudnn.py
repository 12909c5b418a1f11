"""Runs one of our recurrent layers through the Keras layer that it equals, and so through cuDNN."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_introvnmt.layers.linear import Linear


def through_keras(
    keras_class: type[keras.layers.RNN], input_gates: Linear, state_gates: Linear
) -> Callable[[tf.Tensor, list[tf.Tensor]], tf.Tensor]:
    """A function from inputs [B, T, size] and a first state to outputs, on these gates' weights.

    On a GPU it holds cuDNN ops, which neither XLA nor a CPU server can load.
    """
    # Float32 runs on every GPU, while cuDNN's bfloat16 needs Ampere or later.
    # This layer's own weights are never read.
    layer = keras_class(
        state_gates.input_size,
        return_sequences=True,
        recurrent_initializer="zeros",
        dtype="float32",
    )
    layer.build((None, None, input_gates.input_size))

    def run(inputs: tf.Tensor, state: list[tf.Tensor]) -> tf.Tensor:
        bias = tf.identity(input_gates.bias)
        if keras_class is keras.layers.GRU:  # which has a second bias, for the state's gates
            bias = tf.stack([bias, tf.zeros_like(bias)])
        stand_ins = [
            (layer.cell.kernel, tf.identity(input_gates.kernel)),
            (layer.cell.recurrent_kernel, tf.identity(state_gates.kernel)),
            (layer.cell.bias, bias),
        ]
        state = [tf.cast(part, tf.float32) for part in state]
        with keras.StatelessScope(stand_ins):
            outputs = layer(tf.cast(inputs, tf.float32), initial_state=state)
        return tf.cast(outputs, inputs.dtype)

    return run
