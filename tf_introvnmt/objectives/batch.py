"""What an objective is given at each step."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.noise import Noise


class Batch(NamedTuple):
    """One replica's part of a batch. Rows of nothing but padding may fill it up.

    With R-Drop its second half repeats its first, and each copy has half the weight.

    Attributes:
        source: Ids [B, S].
        target: Ids [B, T].
        mask: [B, T], False on the target's padding.
        mismatched_target: Ids [B, T], the target of the next row in the whole batch.
        weights: [B], 1 / (sentences in the whole batch), and 0 for a filler row.
        step: Scalar, the number of this step in its stage, from 0.
        noise: The source of all this step's random numbers.
    """

    source: tf.Tensor
    target: tf.Tensor
    mask: tf.Tensor
    mismatched_target: tf.Tensor
    weights: tf.Tensor
    step: tf.Tensor
    noise: Noise

    def mean(self, values: tf.Tensor) -> tf.Tensor:
        """This replica's part of the mean of `values` [B] over the whole batch."""
        return tf.reduce_sum(tf.where(self.weights > 0, values * self.weights, 0.0))
