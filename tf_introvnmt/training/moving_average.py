"""A moving average of the weights, which translates better than the weights of any one step.

Keras's `use_ema` has a constant momentum, with which a short stage never forgets its start.
"""

from collections.abc import Mapping

import keras
import tensorflow as tf

EARLY_WINDOW = 0.1  # as a share of the steps taken so far, until that reaches the full window


class MovingAverage:
    """An exponential average over about the last `steps` steps. With 1 it is the last weights."""

    def __init__(self, weights: Mapping[str, keras.Variable], steps: int) -> None:
        self._weights = weights
        self._steps = steps
        self.averages = {
            name: tf.Variable(tf.zeros(weight.shape), trainable=False)
            for name, weight in weights.items()
        }

    def update(self, step: tf.Tensor) -> None:
        """Takes in the weights after the step with this number, counted from 0."""
        window = tf.minimum(1 + EARLY_WINDOW * tf.cast(step, tf.float32), self._steps)
        for name, average in self.averages.items():
            average.assign_add((self._weights[name].value - average) * (1 / window))
