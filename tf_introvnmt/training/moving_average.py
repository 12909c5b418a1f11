"""A moving average of the weights, which translates better than the weights of any one step."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.training.optimizer import local_variable


class MovingAverage:
    """An exponential average over about the last `steps` steps. With 1 it is the last weights."""

    def __init__(self, weights: Sequence[keras.Variable], steps: int) -> None:
        self._weights, self._steps = weights, steps
        self._averages = {weight.path: local_variable(tf.zeros(weight.shape)) for weight in weights}
        self.state = {f"average/{path}": average for path, average in self._averages.items()}

    def update(self, step: tf.Tensor) -> None:
        """Takes in the weights after the step with this number, counted from 0."""
        # Early on the window is a tenth of the steps taken, so that the start is soon forgotten.
        share = 1 / tf.minimum(1 + tf.cast(step, tf.float32) / 10, self._steps)
        for weight, average in zip(self._weights, self._averages.values(), strict=True):
            # The fused form of `average -= share * gap`, which spares a pass over every weight.
            gap = average - weight.value
            tf.raw_ops.ResourceApplyGradientDescent(var=average.handle, alpha=share, delta=gap)

    def named_weights(self) -> dict[str, np.ndarray]:
        return {path: average.numpy() for path, average in self._averages.items()}
