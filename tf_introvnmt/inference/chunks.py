"""Working through a request a chunk at a time inside the graph, so that memory does not grow."""

from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from tf_introvnmt.layers.loop import Tensors


def in_chunks(
    function: Callable[[slice], Tensors],
    rows: tf.Tensor,
    size: Callable[[tf.Tensor], tf.Tensor],
    dtypes: Mapping[str, tf.DType],
) -> Tensors:
    """Joins the vectors that `function` gives for each chunk of the `rows`.

    `size` gives the length of the chunk that starts at a row.
    """

    def next_chunk(start: tf.Tensor, arrays: Any) -> tuple[tf.Tensor, Any]:
        end = start + size(start)
        found = function(slice(start, end))
        return end, {name: array.write(array.size(), found[name]) for name, array in arrays.items()}

    def no_results(dtype: tf.DType) -> tf.TensorArray:
        array = tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=[None], infer_shape=False)
        return array.write(0, tf.zeros([0], dtype))  # all there is, if there are no rows

    begin = 0, {name: no_results(dtype) for name, dtype in dtypes.items()}
    _, arrays = tf.while_loop(
        lambda start, _: start < rows, next_chunk, begin, parallel_iterations=1
    )
    return {name: array.concat() for name, array in arrays.items()}
