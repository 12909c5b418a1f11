import numpy as np
import pytest

from tf_introvnmt.inference.style import common_z


@pytest.mark.parametrize(
    ("pairs", "mean", "wanted"),
    [
        (1, [0.5, -0.1], [0.5, -0.1]),
        (8, [0.5, -0.1], [1, -0.2]),
        (20, [-1, 0.2], [-2.5, 0.5]),
        (100, [0.1, 0], [0.5, 0]),
        (20, [4, 1], [4, 1]),
        (20, [0, 0], [0, 0]),
    ],
)
def test_a_mean_is_lengthened_as_far_as_its_pairs_allow(pairs, mean, wanted):
    assert common_z(np.tile(mean, [pairs, 1])) == pytest.approx(wanted)
