"""Turning a method into a function of the inference graph."""

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import tensorflow as tf

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

IDS = tf.TensorSpec([None, None], tf.int32)
TEXT = tf.TensorSpec([None], tf.string)


def traced_once(method: Callable[..., Any], **specs: Any) -> Any:
    """A `tf.function` that is traced when it is first used, and never again.

    Args:
        method: What is traced.
        **specs: The `tf.TensorSpec` of each of its arguments, or a nest of them, by name.
    """
    signature = [specs[name] for name in inspect.signature(method).parameters]
    return _tf_function(method, input_signature=signature)


def traced_when_needed(function: Function) -> Function:
    """As `traced_once`, for arguments of any size that have the dtypes and ranks of the first.

    Outside any other trace, a program pays for tracing only those such functions that it reaches.
    """
    lock = threading.Lock()
    traced: list[Any] = []

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        with lock:
            if not traced:
                names = inspect.signature(function).parameters
                specs = tf.nest.map_structure(_spec_of_any_size, arguments)
                traced.append(traced_once(function, **dict(zip(names, specs, strict=True))))
        return traced[0](*arguments)

    return cast(Function, call)


def rare_cond(
    is_needed: tf.Tensor, rare: Callable[[], Result], usual: Callable[[], Result]
) -> Result:
    """`tf.cond`, for a `rare` branch that is large and that most requests do not take.

    That branch stays a function of its own. Merged into its caller, each of its ops would be
    optimized before the first request, and visited in every request only to be skipped.
    """
    if not tf.executing_eagerly():
        rare = _tf_function(rare, experimental_attributes={"_noinline": True})
    return cast(Result, tf.cond(is_needed, rare, usual))


def _tf_function(method: Callable[..., Any], **options: Any) -> Any:
    # TensorFlow counts a bare method's traces over all models, and warns of retracing.
    own = functools.partial(method)
    own.__name__ = method.__name__  # type: ignore[attr-defined]
    return tf.function(own, autograph=False, **options)


def _spec_of_any_size(tensor: tf.Tensor | tf.RaggedTensor) -> tf.TypeSpec:
    shape = [None] * tensor.shape.rank
    if isinstance(tensor, tf.RaggedTensor):
        return tf.RaggedTensorSpec(shape, tensor.dtype, row_splits_dtype=tensor.row_splits.dtype)
    return tf.TensorSpec(shape, tensor.dtype)
