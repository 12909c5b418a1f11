"""Runs one of our recurrent layers through the Keras layer that it equals, and so through cuDNN."""

from collections.abc import Callable

import keras
import tensorflow as tf

from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.lstm import LSTM


def through_keras(rnn: GRU | LSTM) -> Callable[..., tf.Tensor]:
    """A stand-in for `rnn.call`, on `rnn`'s weights. Only training may use it.

    On a GPU it holds cuDNN ops, which neither XLA nor a CPU server can load.
    """
    is_gru = isinstance(rnn, GRU)
    # Float32 runs on every GPU, while cuDNN's bfloat16 needs Ampere or later.
    # This layer's own weights are never read.
    layer = (keras.layers.GRU if is_gru else keras.layers.LSTM)(
        rnn.units, return_sequences=True, recurrent_initializer="zeros", dtype="float32"
    )
    layer.build((None, None, rnn.input_size))

    def call(inputs: tf.Tensor, first: tf.Tensor | None = None) -> tf.Tensor:
        kernel, bias, recurrent_kernel = (tf.identity(weight.value) for weight in rnn.weights)
        if is_gru:  # Keras has a second bias, for the state's gates
            bias = tf.stack([bias, tf.zeros_like(bias)])
        weights = [kernel, recurrent_kernel, bias]
        state = None
        if first is not None:
            first = tf.cast(first, tf.float32)
            state = [first] if is_gru else [first, tf.zeros_like(first)]
        with keras.StatelessScope(list(zip(layer.trainable_variables, weights, strict=True))):
            return tf.cast(
                layer(tf.cast(inputs, tf.float32), initial_state=state), rnn.compute_dtype
            )

    return call
