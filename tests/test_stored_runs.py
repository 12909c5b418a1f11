"""What users stored with a release must open in every later one. See stored/README.md."""

import shutil

import numpy as np
import pytest

import tf_introvnmt
from tf_introvnmt.models.storage import load_arrays
from tf_introvnmt.training.checkpoint import read_state


@pytest.mark.slow
@pytest.mark.parametrize("model", ["rnnsearch", "vnmt", "introvnmt", "export"])
def test_a_stored_model_gives_what_it_gave(model, stored_run, expected):
    translator = tf_introvnmt.load(stored_run / model)
    assert translator.translate(expected["sources"]) == expected["translations"][model]
    scores = translator.score(expected["sources"], expected["references"])
    found, wanted = (np.array(rows, float) for rows in (scores, expected["scores"][model]))
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)


@pytest.mark.slow
def test_a_stored_run_resumes_and_finishes(run_copy, expected, capsys):
    config, stopped = tf_introvnmt.load_config(run_copy / "config.yaml"), expected["stopped_at"]
    assert read_state(run_copy / "introvnmt").step == stopped < config.stages.introvnmt.steps
    loss = read_state(run_copy / "introvnmt").metrics["loss/cross_entropy"]
    shutil.rmtree(run_copy / "rnnsearch")  # a stage that is over is not needed, nor trained again
    results = tf_introvnmt.train(config, run_copy)
    assert f"introvnmt: resuming at step {stopped}." in capsys.readouterr().err
    assert results["stages"]["introvnmt"]["steps"] == config.stages.introvnmt.steps
    assert not (run_copy / "rnnsearch").exists()
    weights = load_arrays(run_copy / "introvnmt/last.npz")
    assert weights["adam_E/updates"] == weights["adam_D/updates"] == config.stages.introvnmt.steps
    assert results["stages"]["introvnmt"]["last_metrics"]["loss/cross_entropy"] < 1.2 * loss
    assert results["export"] == "export/2"
