"""Working through a request a chunk at a time inside the graph, so that memory does not grow."""

from collections.abc import Callable
from typing import TypeVar, cast

import tensorflow as tf

Results = TypeVar("Results")  # a nest of vectors, such as a dict
Arrays = list[tf.TensorArray]


def in_chunks(
    function: Callable[[slice], Results],
    row_count: tf.Tensor,
    chunk_size: Callable[[tf.Tensor], tf.Tensor],
    dtypes: object,
) -> Results:
    """Calls `function` on one chunk of rows after another, and concatenates its results.

    Args:
        function: Gives a nest of vectors for a slice of the rows.
        row_count: How many rows there are in all.
        chunk_size: Gives the length of the chunk that starts at a row.
        dtypes: The same nest, with the dtype of each of the vectors.
    """

    def next_chunk(start: tf.Tensor, arrays: Arrays) -> tuple[tf.Tensor, Arrays]:
        end = start + chunk_size(start)
        results = zip(arrays, tf.nest.flatten(function(slice(start, end))), strict=True)
        return end, [array.write(array.size(), vector) for array, vector in results]

    arrays = [_no_results(dtype) for dtype in tf.nest.flatten(dtypes)]
    _, arrays = tf.while_loop(
        lambda start, _: start < row_count, next_chunk, (0, arrays), parallel_iterations=1
    )
    return cast(Results, tf.nest.pack_sequence_as(dtypes, [array.concat() for array in arrays]))


def _no_results(dtype: tf.DType) -> tf.TensorArray:
    """An array with one empty vector, so that it can be concatenated even if there are no rows."""
    array = tf.TensorArray(dtype, 0, dynamic_size=True, element_shape=[None], infer_shape=False)
    return array.write(0, tf.zeros([0], dtype))
