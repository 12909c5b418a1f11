import numpy as np
import pytest

from tests.helpers import write_lines
from tf_introvnmt.data.datasets.demo import demo_splits
from tools.experiments import noise, quality


def test_a_source_judged_twice_stays_in_one_half(tmp_path):
    rows = [f"source {i}\ttarget\t{label}" for i in range(20) for label in "VAF"]
    write_lines(tmp_path / "judged", ["en\tde\tlabel", *rows])
    dev, test = (quality.judged_pairs(tmp_path / "judged", half, "V") for half in ("dev", "test"))
    assert len({*dev, *test}) == len(dev) + len(test) == 20
    assert quality.judged_pairs(tmp_path / "judged", "dev", "A") == dev != []


def test_ranks_and_calibration_error_on_known_cases():
    assert quality.ranks(np.array([5, 1, 5, 9])).tolist() == [2, 0.5, 2, 3.5]
    chances = np.array([0.25] * 4 + [1.0] * 4)
    assert quality.calibration_error(chances, np.array([1, 0, 0, 0, 1, 1, 1, 1])) == 0
    assert quality.calibration_error(chances, np.array([1, 1, 1, 0] * 2)) == pytest.approx(3 / 8)


def test_noise_replaces_its_share_of_the_targets():
    pairs = list(demo_splits().dev.pairs())
    noisy = noise.with_noise(pairs, 0.3, 1)
    assert [x for x, _ in noisy] == [x for x, _ in pairs]
    assert 87 <= sum(a != b for a, b in zip(pairs, noisy, strict=True)) <= 90
    assert sum(x == y for x, y in noisy) == 30
