"""Turning a method into a function of the inference graph."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf


def traced_once(method: Callable[..., Any], **specs: tf.TensorSpec) -> Any:
    """A `tf.function` that is traced when it is first used, and never again.

    Args:
        method: What is traced.
        **specs: The dtype and shape of each of its arguments, by name.
    """
    # TensorFlow counts a bare method's traces over all models, and warns of retracing.
    own = functools.partial(method)
    own.__name__ = method.__name__  # type: ignore[attr-defined]
    signature = [specs[name] for name in inspect.signature(method).parameters]
    return tf.function(own, input_signature=signature, autograph=False)
