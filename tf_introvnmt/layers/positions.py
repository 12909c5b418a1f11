"""How a Transformer knows the order of its inputs: by sinusoids, or by a bias on attention."""

import math
from typing import Any

import numpy as np
import tensorflow as tf

from tf_introvnmt.config.schema import TransformerConfig
from tf_introvnmt.layers.base import SizedLayer


def sinusoids(positions: tf.Tensor, size: int, interleaved: bool = True) -> tf.Tensor:
    """Position embeddings [..., size].

    Sines and cosines alternate if they are `interleaved`. If not, the sines fill the first half.
    """
    if interleaved:
        pairs, is_cosine = np.divmod(np.arange(size), 2)
    else:
        is_cosine, pairs = np.divmod(np.arange(size), math.ceil(size / 2))
    frequencies = 10_000 ** (-2 * pairs / size)
    phases = is_cosine * np.pi / 2
    return tf.sin(tf.cast(positions, tf.float32)[..., None] * frequencies + phases)


def with_positions(
    embedded: tf.Tensor, positions: tf.Tensor, style: TransformerConfig
) -> tf.Tensor:
    """`embedded` [..., W] in float32, with the sinusoids of `positions` if `style` has any."""
    x = tf.cast(embedded, tf.float32)
    if style.positions == "relative":
        return x
    return x + sinusoids(positions, x.shape[-1], interleaved=style.positions == "interleaved")


class RelativeBias(SizedLayer):
    """T5's positions (Raffel et al., 2020): each head learns a bias for a key at each distance.

    Near distances have a bucket each, and further ones share buckets that grow logarithmically up
    to `max_distance`. If it is `two_sided`, half the buckets are for keys after the query.
    """

    def __init__(
        self, heads: int, buckets: int, max_distance: int, two_sided: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.heads = heads
        self.buckets = buckets
        self.max_distance = max_distance
        self.two_sided = two_sided
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        self.table = self.add_weight((self.buckets, self.heads), "zeros", name="table")

    def call(self, queries: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        """The bias [N, T, S] between the positions `queries` [T] and `keys` [S]."""
        reach = self.max_distance
        bias_by_offset = tf.gather(tf.transpose(self.table), self._bucket_of_each_offset(), axis=1)
        offsets = tf.clip_by_value(keys - queries[:, None], -reach, reach)
        return tf.gather(bias_by_offset, offsets + reach, axis=1)

    def _bucket_of_each_offset(self) -> np.ndarray:
        """For a key from `max_distance` before its query to as far after it."""
        offsets = np.arange(-self.max_distance, self.max_distance + 1)
        if not self.two_sided:
            return _bucket(np.maximum(-offsets, 0), self.buckets, self.max_distance)
        half = self.buckets // 2
        return np.asarray(_bucket(np.abs(offsets), half, self.max_distance) + half * (offsets > 0))


def relative_bias(style: TransformerConfig, heads: int, two_sided: bool) -> RelativeBias | None:
    """The bias that all the layers of one stack share, if `style` has relative positions."""
    if style.positions != "relative":
        return None
    return RelativeBias(
        heads, style.relative_buckets, style.relative_distance, two_sided, name="relative_bias"
    )


def _bucket(distances: np.ndarray, buckets: int, max_distance: int) -> np.ndarray:
    exact = buckets // 2
    # In float32, as T5 was trained: some distances lie right on the border of two buckets.
    ratios = np.maximum(distances, exact).astype(np.float32) / exact
    share_of_the_way = np.log(ratios) / math.log(max_distance / exact)
    shared = exact + (share_of_the_way * (buckets - exact)).astype(np.int64)
    return np.where(distances < exact, distances, np.minimum(shared, buckets - 1))
