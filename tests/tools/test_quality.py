import re

import numpy as np
import pytest

from tests.helpers import write_lines
from tf_introvnmt.data.datasets.demo import demo_splits
from tools.experiments import noise, quality
from tools.experiments.changed_words import with_one_word_changed
from tools.experiments.corruption import FAULTS, corrupted_pairs


def test_a_source_judged_twice_stays_in_one_half(tmp_path):
    rows = [f'source {i}\t"target\t{label}' for i in range(20) for label in "VAF"]
    write_lines(tmp_path / "judged", ["en\tde\tlabel", *rows])
    dev, test = (quality.half_of(tmp_path / "judged", half) for half in ("dev", "test"))
    assert len(dev) + len(test) == 60 > len(dev) > 0
    assert not {row["en"] for row in dev} & {row["en"] for row in test}


def test_a_changed_caption_differs_in_one_word_of_the_same_kind():
    pairs = [("x", "ein roter ballon ."), ("y", "es regnet .")]
    ((source, target, changed),) = with_one_word_changed(pairs, seed=1)
    assert (source, target) == pairs[0]
    assert re.fullmatch(r"ein (?!rot)\w+er ballon \.", changed)


@pytest.mark.parametrize("space", [" ", ""])
def test_each_fault_is_what_its_name_says(space):
    pairs = [(f"x{i}", space.join([chr(0x4E00 + i)] * 8)) for i in range(50)]
    targets = [y for _, y in pairs]
    damaged = corrupted_pairs(pairs, np.random.default_rng(1))
    for row, ((x, y), (source, bad)) in enumerate(zip(pairs, damaged, strict=True)):
        letters = bad.replace(" ", "")
        assert source == x
        assert {
            "misaligned": bad in targets,
            "copied": bad == x,
            "truncated": y.startswith(bad) and 2 <= len(letters) <= 6,
            "spliced": len(letters) == 8 and letters.count(y[0]) in (4, 8),
            "extended": len(letters) == 16 and y in bad,
        }[FAULTS[row % len(FAULTS)]]
    assert sum(pair in pairs for pair in damaged) <= 2


def test_the_calibration_error_on_known_cases():
    chances = np.array([0.25] * 4 + [1.0] * 4)
    assert quality.calibration_error(chances, np.array([1, 0, 0, 0, 1, 1, 1, 1])) == 0
    assert quality.calibration_error(chances, np.array([1, 1, 1, 0] * 2)) == pytest.approx(3 / 8)


def test_noise_replaces_its_share_of_the_targets():
    pairs = list(demo_splits().dev.pairs())
    noisy = noise.with_noise(pairs, 0.3, 1)
    assert [x for x, _ in noisy] == [x for x, _ in pairs]
    assert 87 <= sum(a != b for a, b in zip(pairs, noisy, strict=True)) <= 90
    assert sum(x == y for x, y in noisy) == 30
