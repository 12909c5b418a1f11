"""Working through a request a chunk at a time inside the graph, so that memory does not grow."""

from collections.abc import Callable, Mapping

import tensorflow as tf

from tf_introvnmt.layers.loop import Tensors

Arrays = dict[str, tf.TensorArray]


def in_chunks(
    function: Callable[[slice], Tensors],
    row_count: tf.Tensor,
    chunk_size: Callable[[tf.Tensor], tf.Tensor],
    dtypes: Mapping[str, tf.DType],
) -> Tensors:
    """Calls `function` on one chunk of rows after another, and concatenates its results.

    Args:
        function: Gives vectors by name for a slice of the rows.
        row_count: How many rows there are in all.
        chunk_size: Gives the length of the chunk that starts at a row.
        dtypes: The dtype of each of the vectors.
    """

    def next_chunk(start: tf.Tensor, arrays: Arrays) -> tuple[tf.Tensor, Arrays]:
        end = start + chunk_size(start)
        results = function(slice(start, end))
        arrays = {name: array.write(array.size(), results[name]) for name, array in arrays.items()}
        return end, arrays

    arrays = {name: _no_results(dtype) for name, dtype in dtypes.items()}
    _, arrays = tf.while_loop(
        lambda start, _: start < row_count, next_chunk, (0, arrays), parallel_iterations=1
    )
    return {name: array.concat() for name, array in arrays.items()}


def _no_results(dtype: tf.DType) -> tf.TensorArray:
    """An array with one empty vector, so that it can be concatenated even if there are no rows."""
    array = tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=[None], infer_shape=False)
    return array.write(0, tf.zeros([0], dtype))
