import functools

import numpy as np
import pytest
import tensorflow as tf

from tests.conftest import stored_results, unpack_stored_run
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.quality.corruption import FAULTS, corrupted_pairs
from tf_introvnmt.quality.features import quality
from tf_introvnmt.quality.fitting import MIN_PAIRS, calibrate, logistic_regression
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.training.validation import evidence_of

PAIRS = list(demo_splits().dev.pairs())


def test_the_regression_finds_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    table = rng.normal([3, 0, 7], [0.5, 10, 0], size=[20_000, 3])  # the last column says nothing
    labels = rng.random(len(table)) < 1 / (1 + np.exp(-(table @ [2, -0.1, 0] - 5)))
    weights, bias = logistic_regression(table, labels)
    np.testing.assert_allclose([*weights, bias], [2, -0.1, 0, -5], rtol=0.05, atol=1e-6)


def test_the_weights_stay_finite_when_the_labels_are_separable():
    weights, bias = logistic_regression(np.arange(100.0)[:, None], np.arange(100) >= 50)
    assert 0 < weights[0] < 1
    assert -bias / weights[0] == pytest.approx(49.5, abs=0.01)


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


@pytest.mark.slow
def test_the_stored_calibration_gives_the_quality_of_its_formula(translator):
    source = "The dog sees the cat."
    ((best,),) = translator.n_best([source], 1, details=True)
    own, copy, cut = translator.score(
        [source] * 3, [best.text, f" {source.upper()}", best.text[:8]]
    )
    fit = translator.manifest.calibration
    ratio = np.log((len(best.text) + 1) / (len(source) + 1))
    log_probs = best.details.log_probs
    logit = (
        fit.bias
        + fit.weights.mean_probability * np.exp(log_probs).mean()
        + fit.weights.end_log_prob * log_probs[-1]
        + fit.weights.log_kl * np.log1p(own.kl)
        + fit.weights.odd_length * max(fit.usual_ratios[0] - ratio, ratio - fit.usual_ratios[1], 0)
    )
    assert own.quality == pytest.approx(1 / (1 + np.exp(-logit)), abs=1e-4)
    assert max(copy.quality, cut.quality) < 0.1 < 0.8 < own.quality


@pytest.mark.slow
def test_copies_in_the_dev_set_do_not_teach_a_calibration_to_trust_copies(translator):
    evidence = functools.partial(evidence_of, translator._graph)
    with_copies = [(x, x if row % 4 == 0 else y) for row, (x, y) in enumerate(PAIRS[:200])]
    assert calibrate(evidence, with_copies[:MIN_PAIRS], 1) is None

    fit = calibrate(evidence, with_copies, 1)
    source = "The dog sees the cat."
    targets = "Der Hund sieht die Katze.", f" {source.upper()}", "Der Hund"
    sound, copy, cut = quality(evidence([(source, target) for target in targets]), fit).numpy()
    assert fit.weights.is_copy < 0
    assert max(copy, cut) < 0.1 < 0.8 < sound


def test_a_model_without_a_calibration_keeps_the_quality_that_it_gave(tmp_path):
    manifest = Manifest.load(unpack_stored_run(tmp_path, 1) / "introvnmt")
    log_probs, tokens, kls, qualities = zip(*stored_results(1)["scores"]["introvnmt"], strict=True)
    scores = {"log_prob": log_probs, "tokens": tokens, "kl": kls}
    scores = {name: tf.constant(column) for name, column in scores.items()}
    np.testing.assert_allclose(quality(scores, manifest.calibration), qualities, rtol=1e-5)
