"""A stored model without a judge keeps the meaning of its `quality`."""

import numpy as np
import pytest
import tensorflow as tf

import tf_introvnmt
from tests.conftest import stored_results, unpack_stored_run
from tf_introvnmt.quality.without_judge import quality
from tf_introvnmt.storage.manifest import Manifest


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


def test_a_model_without_a_calibration_keeps_the_quality_that_it_gave(tmp_path):
    manifest = Manifest.load(unpack_stored_run(tmp_path, 1) / "introvnmt")
    log_probs, tokens, kls, qualities = zip(*stored_results(1)["scores"]["introvnmt"], strict=True)
    scores = {"log_prob": log_probs, "tokens": tokens, "kl": kls}
    scores = {name: tf.constant(column) for name, column in scores.items()}
    np.testing.assert_allclose(quality(scores, manifest.calibration), qualities, rtol=1e-5)


@pytest.mark.slow
def test_a_failed_check_is_a_warning_and_leaves_a_stored_calibration_s_quality(translator):
    target = "Der Hund sieht die Katze."
    (found,) = translator.score(["The dog sees the cat. 25\ue002"], [f"{target} 25"])
    assert found.warnings == ()
    (found,) = translator.score(["The dog sees the cat 45."], [target])
    assert found.warnings == ('The translation lacks "45".',)
    assert found.quality > 0.1


@pytest.mark.slow
def test_without_a_judge_a_tag_is_scored_as_it_is_written(translator, stored_run):
    pair = ["The <b>dog</b> runs."], ["Der <b>Hund</b> rennt."]
    (found,) = translator.score(*pair)
    assert found.tokens == tf_introvnmt.load_preprocessor(stored_run)(*pair)["target"].size
