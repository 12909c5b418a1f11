"""The time loop of the recurrent layers."""

from collections.abc import Callable, Mapping
from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.layers.linear import reading_weights_once

Tensors = dict[str, tf.Tensor]


def unroll(
    layer: keras.layers.Layer,
    step: Callable[[Any, Tensors], tuple[Any, Tensors]],
    state: Any,
    inputs: Tensors,
    output_sizes: Mapping[str, int | None],
) -> Tensors:
    """Like `tf.scan`, but it stacks only what is asked for, since each stack slows the gradient.

    Args:
        layer: The layer whose weights `step` uses. The outputs have its dtype.
        step: Maps a state and one position's inputs to the next state and that position's outputs.
        state: The first state.
        inputs: Each is [B, T, size].
        output_sizes: The names of the outputs to give as [B, T, size], with their sizes.
    """
    length = tf.shape(next(iter(inputs.values())))[1]
    input_arrays = {name: _by_position(x, length) for name, x in inputs.items()}
    output_arrays = {
        name: tf.TensorArray(layer.compute_dtype, length, element_shape=[None, size])
        for name, size in output_sizes.items()
    }

    def advance(position: tf.Tensor, state: Any, arrays: Any) -> tuple[tf.Tensor, Any, Any]:
        now = {name: array.read(position) for name, array in input_arrays.items()}
        state, outputs = step(state, now)
        arrays = {
            name: array.write(position, tf.cast(outputs[name], layer.compute_dtype))
            for name, array in arrays.items()
        }
        return position + 1, state, arrays

    with reading_weights_once(layer):
        # XLA takes the sizes of what the gradient needs from maximum_iterations.
        _, _, output_arrays = tf.while_loop(
            lambda *_: True, advance, (0, state, output_arrays), maximum_iterations=length
        )
    return {name: _swap_batch_and_time(array.stack()) for name, array in output_arrays.items()}


def _by_position(x: tf.Tensor, length: tf.Tensor) -> tf.TensorArray:
    array = tf.TensorArray(x.dtype, length, element_shape=[None, x.shape[2]])
    return array.unstack(_swap_batch_and_time(x))


def _swap_batch_and_time(x: tf.Tensor) -> tf.Tensor:
    return tf.transpose(x, [1, 0, 2])
