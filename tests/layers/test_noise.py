import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.layers.noise import Noise, dropout


@given(st.integers(0, 5), st.integers(1, 7), st.integers(1, 7))
def test_a_replica_draws_its_rows_of_the_whole_batch(first, length, size):
    whole = Noise(1, 3).uniform(tf.constant([6, length, size]))
    part = Noise(1, 3, first).uniform(tf.constant([6 - first, length, size]))
    np.testing.assert_array_equal(part, whole[first:])


def test_every_seed_step_and_draw_has_numbers_of_its_own():
    sources = Noise(1, 0), Noise(2, 0), Noise(1, 1)
    draws = [noise.uniform(tf.constant([4, 8])) for noise in sources for _ in range(2)]
    assert np.unique(draws).size == 6 * 4 * 8


def test_dropout_keeps_the_mean_and_is_off_without_noise():
    ones = tf.ones([200, 200])
    dropped = dropout(ones, 0.25, Noise(1, 0)).numpy()
    np.testing.assert_allclose([(dropped == 0).mean(), dropped.mean()], [0.25, 1], atol=0.01)
    assert dropout(ones, 0.25, None) is ones
