"""Backpropagation through time for the encoders, written out.

TensorFlow's gradient of a loop adds to the kernel's gradient at every position, which drives the
kernel out of the cache. Here that is one product after the loop, and dropped if no one asks for it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.loop import swap_batch_and_time

Values = tuple[tf.Tensor, ...]


class Cell(NamedTuple):
    """A recurrent layer without its products. The first part of a state is the output."""

    # (state, input gates, state gates) -> (next state, what `backward` needs)
    forward: Callable[[Values, tf.Tensor, tf.Tensor], tuple[Values, Values]]
    # (gradient of the next state, what was kept) -> the gradients of `forward`'s three arguments
    backward: Callable[[Values, Values], tuple[Values, tf.Tensor, tf.Tensor]]
    state_parts: int
    kept_parts: int


def own_gradient(trainable: bool) -> Callable[..., Any]:
    """`tf.custom_gradient`, but not for a frozen layer: an export with one warns as it loads."""
    return tf.custom_gradient if trainable else lambda function: lambda *x: function(*x)[0]


def read_sequence(
    cell: Cell, input_gates: tf.Tensor, kernel: tf.Tensor, first: tf.Tensor | None, trainable: bool
) -> tf.Tensor:
    """The outputs [B, T, units] for `input_gates` [T, B, gates].

    `kernel` [units, gates] turns an output into the next position's state gates. The output before
    the first position is `first` [B, units], or zero like the rest of the state.
    """
    (length, rows, _), (units, gates) = tf.unstack(tf.shape(input_gates)), kernel.shape
    zeros = (tf.zeros([rows, units], kernel.dtype),) * cell.state_parts

    def arrays(count: int, size: int) -> list[tf.TensorArray]:
        shape = [None, size]
        return [tf.TensorArray(kernel.dtype, length, element_shape=shape) for _ in range(count)]

    def loop(body: Callable[..., Any], state: Values, written: list[tf.TensorArray]) -> Any:
        start = 0, state, written
        return tf.while_loop(lambda *_: True, body, start, maximum_iterations=length)[1:]

    @own_gradient(trainable)
    def recur(
        input_gates: tf.Tensor, kernel: tf.Tensor, *given: tf.Tensor
    ) -> tuple[tf.Tensor, Callable[..., Values]]:
        def forward(t: tf.Tensor, state: Values, written: list[tf.TensorArray]) -> Any:
            state, kept = cell.forward(state, input_gates[t], tf.matmul(state[0], kernel))
            return t + 1, state, _write(written, t, (state[0], *kept))

        start = *given, *zeros[len(given) :]
        _, (written, *kept) = loop(forward, start, arrays(1 + cell.kept_parts, units))
        outputs = written.stack()

        def gradient(d_outputs: tf.Tensor) -> Values:
            def backward(i: tf.Tensor, d_state: Values, written: list[tf.TensorArray]) -> Any:
                t = length - 1 - i
                d_state = d_state[0] + d_outputs[t], *d_state[1:]
                d_state, d_x, d_h = cell.backward(d_state, tuple(each.read(t) for each in kept))
                d_state = d_state[0] + tf.matmul(d_h, kernel, transpose_b=True), *d_state[1:]
                return i + 1, d_state, _write(written, t, (d_x, d_h))

            d_start, d_gates = loop(backward, zeros, arrays(2, gates))
            d_x, d_h = (array.stack() for array in d_gates)
            before = outputs[:-1]
            before, d_h = (tf.concat([given, before], 0), d_h) if given else (before, d_h[1:])
            before, d_h = tf.reshape(before, [-1, units]), tf.reshape(d_h, [-1, gates])
            return d_x, tf.matmul(before, d_h, transpose_a=True), *d_start[: len(given)]

        return outputs, gradient

    return swap_batch_and_time(recur(input_gates, kernel, *([] if first is None else [first])))


def _write(arrays: list[tf.TensorArray], t: tf.Tensor, values: Values) -> list[tf.TensorArray]:
    return [array.write(t, value) for array, value in zip(arrays, values, strict=True)]
