import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt.training.moving_average import MovingAverage


def average_of(values, steps):
    weight = keras.Variable(-99.0, name="w")
    average = MovingAverage({"w": weight}, steps)
    for step, value in enumerate(values):
        weight.assign(value)
        average.update(tf.constant(step))
    return average.averages["w"].numpy()


@pytest.mark.parametrize("count", [1, 2, 30])
def test_constant_weights_are_their_own_average_from_the_first_step(count):
    assert average_of([3.0] * count, steps=500) == pytest.approx(3)


@pytest.mark.parametrize("steps", [1, 5])
def test_it_trails_steadily_rising_weights_by_its_window(steps):
    assert average_of(np.arange(200.0), steps) == pytest.approx(199 - (steps - 1), abs=1e-3)
