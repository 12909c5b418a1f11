"""The time loop of the recurrent layers."""

from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

Tensors = dict[str, tf.Tensor]


def swap_batch_and_time(x: tf.Tensor) -> tf.Tensor:
    return tf.transpose(x, [1, 0, 2])


def merge_beams(tensors: Any) -> Any:
    """Each of `tensors` [B, K, ..., size] as [B K, ..., size]."""
    return tf.nest.map_structure(
        lambda x: _lead_with(x, 2, [tf.shape(x)[0] * tf.shape(x)[1]]), tensors
    )


def split_beams(tensors: Any, beams: tf.Tensor) -> Any:
    """Undoes `merge_beams`. `beams` holds B and K."""
    return tf.nest.map_structure(lambda x: _lead_with(x, 1, tf.unstack(beams)), tensors)


def _lead_with(x: tf.Tensor, axes: int, sizes: list[tf.Tensor]) -> tf.Tensor:
    return tf.reshape(x, [*sizes, *tf.unstack(tf.shape(x))[axes:-1], x.shape[-1]])


def unroll(
    step: Callable[[Any, Tensors], tuple[Any, Tensors]],
    state: Any,
    inputs: Tensors,
    keep: Mapping[str, int | None],
    dtype: str,
) -> Tensors:
    """Like `tf.scan`, but it stacks only what is asked for: each stack slows the gradient.

    Args:
        step: Maps a state and one position's inputs to the next state and that position's outputs.
        state: The first state.
        inputs: Each is [B, T, size].
        keep: The names of the outputs to give as [B, T, size], with their sizes.
        dtype: Of those outputs.
    """
    length = tf.shape(next(iter(inputs.values())))[1]
    queues = {
        name: tf.TensorArray(x.dtype, length, element_shape=[None, x.shape[2]]).unstack(
            swap_batch_and_time(x)
        )
        for name, x in inputs.items()
    }

    def advance(i: tf.Tensor, state: Any, kept: Any) -> tuple[tf.Tensor, Any, Any]:
        state, outputs = step(state, {name: queue.read(i) for name, queue in queues.items()})
        return i + 1, state, {k: v.write(i, tf.cast(outputs[k], dtype)) for k, v in kept.items()}

    kept = {k: tf.TensorArray(dtype, length, element_shape=[None, n]) for k, n in keep.items()}
    # XLA takes the sizes of what the gradient needs from maximum_iterations.
    start = 0, state, kept
    _, _, kept = tf.while_loop(lambda *_: True, advance, start, maximum_iterations=length)
    return {name: swap_batch_and_time(array.stack()) for name, array in kept.items()}
