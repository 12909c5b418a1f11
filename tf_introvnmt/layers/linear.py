"""An affine map, which a time loop can use without casting its weights at every step."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.names import named_layers

# Rows that lie a multiple of 2 KB apart evict each other from a CPU's cache.
COLLIDING_UNITS = 512
CACHE_LINE_UNITS = 16

KernelAndBias = tuple[tf.Tensor, tf.Tensor | None]

_read_already: contextvars.ContextVar[dict["Linear", KernelAndBias] | None]
_read_already = contextvars.ContextVar("read_already", default=None)


def matmul(x: tf.Tensor, matrix: tf.Tensor, transpose: bool = False) -> tf.Tensor:
    """[..., in] x [in, out] as one flat product, which is much faster than a broadcast one."""
    if x.shape.rank == 2:
        return tf.matmul(x, matrix, transpose_b=transpose)
    flat = tf.matmul(tf.reshape(x, [-1, x.shape[-1]]), matrix, transpose_b=transpose)
    return tf.reshape(flat, [*tf.unstack(tf.shape(x))[:-1], flat.shape[-1]])


def batch_matmul(x: tf.Tensor, y: tf.Tensor, transpose: bool = False) -> tf.Tensor:
    """Many small products, [..., I, J] x [..., J, K], whose shapes change from call to call."""
    if x.dtype != tf.float32:
        return tf.matmul(x, y, transpose_b=transpose)
    # oneDNN takes over what `tf.matmul` makes, and compiles a kernel for each new shape.
    return tf.raw_ops.BatchMatMulV3(x=x, y=y, Tout=tf.float32, adj_y=transpose)


def add_bias(product: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Adds `bias` [units] to each row of `product` [..., units]."""
    if bias.dtype == tf.bfloat16:
        # The gradient of `bias_add` sums the rows in bfloat16, which loses over half of the sum of
        # 3,000 rows. The gradient of a plain addition sums them in float32.
        return product + bias
    # With an op between the two, oneDNN does not fuse them. Its fused product is the slower one.
    return tf.nn.bias_add(tf.ensure_shape(product, product.shape), bias)


class Linear(SizedLayer):
    """x W + b, from [..., input_size] to [..., units]."""

    def __init__(
        self,
        input_size: int,
        units: int,
        use_bias: bool = True,
        initializer: Any = "glorot_uniform",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.input_size = input_size
        self.units = units
        self.use_bias = use_bias
        self.initializer = keras.initializers.get(initializer)
        self.padded_kernel: tf.Variable | None = None  # see `pad_for_search`
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        shape = self.input_size, self.units
        self.kernel = self.add_weight(shape, self.initializer, name="kernel", autocast=False)
        if self.use_bias:
            self.bias = self.add_weight((self.units,), "zeros", name="bias", autocast=False)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        kernel, bias = (_read_already.get() or {}).get(self) or self.read_weights()
        product = matmul(x, kernel)
        if self.padded_kernel is not None:
            product = product[..., : self.units]
        return product if bias is None else add_bias(product, bias)

    def pad_for_search(self) -> None:
        """From now on it may use a wider copy of its kernel, so its weights must not change again.

        For the rows of a batch's beams, a product with that is up to twice as fast.
        """
        if self.units % COLLIDING_UNITS == 0:
            padded = tf.pad(self.kernel, [[0, 0], [0, CACHE_LINE_UNITS]])
            self.padded_kernel = tf.Variable(padded, trainable=False)

    def read_weights(self) -> KernelAndBias:
        """The kernel, or its padded copy, and the bias, in the dtype that the layer computes in."""
        stored = self.kernel if self.padded_kernel is None else self.padded_kernel
        kernel = tf.cast(tf.identity(stored), self.compute_dtype)
        bias = tf.cast(tf.identity(self.bias), self.compute_dtype) if self.use_bias else None
        return kernel, bias

    def get_config(self) -> dict[str, Any]:
        initializer = keras.initializers.serialize(self.initializer)
        return super().get_config() | {"initializer": initializer}


def normal(stddev: float) -> keras.Initializer:
    return keras.initializers.RandomNormal(stddev=stddev)


@contextlib.contextmanager
def reading_weights_once(layer: keras.layers.Layer) -> Iterator[None]:
    """Within this block, each `Linear` of `layer` uses the weights that it has as the block begins.

    Without it, a loop in bfloat16 would cast each kernel at every step, and keep all those copies
    for its gradient.
    """
    token = _read_already.set({linear: linear.read_weights() for linear in linears_of(layer)})
    try:
        yield
    finally:
        _read_already.reset(token)


def linears_of(layer: keras.layers.Layer) -> list[Linear]:
    return [each for each in named_layers(layer).values() if isinstance(each, Linear)]
