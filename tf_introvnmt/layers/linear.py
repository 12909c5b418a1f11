"""An affine map, arranged for use inside a time loop."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf


def matmul(x: tf.Tensor, matrix: tf.Tensor, transpose: bool = False) -> tf.Tensor:
    """[..., in] x [in, out] as one flat product, which is much faster than a broadcast one."""
    if x.shape.rank == 2:
        return tf.matmul(x, matrix, transpose_b=transpose)
    flat = tf.matmul(tf.reshape(x, [-1, x.shape[-1]]), matrix, transpose_b=transpose)
    return tf.reshape(flat, [*tf.unstack(tf.shape(x))[:-1], flat.shape[-1]])


class Linear(keras.layers.Layer):
    """Like `keras.layers.Dense`, with `bind` to read and cast the weights once for a whole loop."""

    def __init__(
        self,
        units: int,
        use_bias: bool = True,
        initializer: str | keras.Initializer = "glorot_uniform",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units, self.use_bias, self.initializer = units, use_bias, initializer

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.kernel = self.add_weight(
            (input_shape[-1], self.units), self.initializer, name="kernel"
        )
        self.bias: Any = (
            self.add_weight((self.units,), "zeros", name="bias") if self.use_bias else None
        )

    def read_kernel(self) -> tf.Tensor:
        return tf.cast(tf.identity(self.kernel), self.compute_dtype)

    def bind(self) -> Callable[[tf.Tensor], tf.Tensor]:
        kernel = self.read_kernel()
        if self.bias is None:
            return lambda x: matmul(x, kernel)
        bias = tf.cast(tf.identity(self.bias), self.compute_dtype)
        if bias.dtype == tf.bfloat16:
            # The gradient of `bias_add` sums the rows in bfloat16, which loses over half of the sum
            # of 3,000 rows. The gradient of a plain addition sums them in float32.
            return lambda x: matmul(x, kernel) + bias
        return lambda x: tf.nn.bias_add(matmul(x, kernel), bias)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.bind()(x)


def linear(name: str, inputs: int, units: int, **kwargs: Any) -> Linear:
    """A built `Linear`. Made inside a layer's `build`, its weights are named after that layer."""
    layer = Linear(units, name=name, **kwargs)
    layer.build((None, inputs))
    return layer


def faint(name: str, inputs: int, units: int, gain: float, **kwargs: Any) -> Linear:
    """A map with no bias that at first turns inputs of size 1 into outputs of size `gain`."""
    small = keras.initializers.RandomNormal(stddev=gain * inputs**-0.5)
    return linear(name, inputs, units, use_bias=False, initializer=small, **kwargs)
