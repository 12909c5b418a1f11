import itertools

import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.inference.combinations import best_combinations


@given(st.lists(st.integers(0, 5), max_size=3), st.integers(1, 4), st.integers(0, 99))
def test_a_row_gets_the_best_sums_that_trying_every_combination_finds(counts, width, seed):
    rows = np.repeat(np.arange(len(counts)), counts).astype(np.int32)
    scores = -np.sort(np.random.default_rng(seed).integers(0, 9, [len(rows), width])).astype("f")
    found = best_combinations(tf.constant(scores), tf.constant(rows), len(counts))
    ranks, means = (tensor.numpy() for tensor in found)
    assert not means[np.equal(counts, 0)].any()
    for row in set(rows):
        own_scores, own_ranks = scores[rows == row], ranks[rows == row]
        best_sums = sorted(map(sum, itertools.product(*own_scores)), reverse=True)[:width]
        assert np.take_along_axis(own_scores, own_ranks, 1).sum(0).tolist() == best_sums
        np.testing.assert_allclose(means[row] * counts[row], best_sums, rtol=1e-6)
        assert len(set(map(tuple, own_ranks.T))) == width
        if len(own_ranks) == 1:
            assert own_ranks.tolist() == [list(range(width))]


@given(st.integers(1, 6), st.integers(1, 4), st.integers(0, 99))
def test_the_first_few_are_the_same_however_many_are_asked_for(count, width, seed):
    scores = -np.sort(np.random.default_rng(seed).integers(0, 3, [count, 5])).astype("f")
    rows = tf.zeros([count], tf.int32)
    few, _ = best_combinations(tf.constant(scores[:, :width]), rows, 1)
    many, _ = best_combinations(tf.constant(scores), rows, 1)
    np.testing.assert_array_equal(few, many[:, :width])
