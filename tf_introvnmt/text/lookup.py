"""Looking strings up by their hashes, since a table would be a resource to initialise."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

HASHES = 2**62
ABSENT = -1


def sorted_hashes(keys: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """The hashes [K] of `keys` in rising order, and the index [K] of the key that each is of."""
    with tf.init_scope():
        hashes = tf.strings.to_hash_bucket_fast(tf.constant(list(keys), tf.string), HASHES).numpy()
    order = np.argsort(hashes)
    return hashes[order], order


def find(strings: tf.Tensor, hashes: tf.Tensor | np.ndarray) -> tf.Tensor:
    """Where each of the `strings` [N] is among the sorted `hashes`, or `ABSENT`."""
    wanted = tf.strings.to_hash_bucket_fast(strings, HASHES)
    hashes = tf.convert_to_tensor(hashes, tf.int64)
    first = tf.searchsorted(hashes, wanted)
    return tf.where(tf.searchsorted(hashes, wanted, side="right") > first, first, ABSENT)


def is_among(strings: tf.Tensor, known: Iterable[str]) -> tf.Tensor:
    """Whether each of the `strings` [N] is one of the `known`."""
    hashes, _ = sorted_hashes(known)
    return tf.not_equal(find(strings, hashes), ABSENT)
