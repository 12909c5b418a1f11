"""What users stored with a release must open in every later one. See stored/README.md."""

import json
import shutil

import numpy as np
import pytest

import tf_introvnmt
from tests.conftest import STORED, unpack_stored_run
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.quality.features import quality
from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.training.checkpoint import read_state, restore_checkpoint
from tf_introvnmt.training.team import default_strategy
from tf_introvnmt.training.trainer import build_trainer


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
    assert (run_copy / "report.html").exists()
    assert results["stages"]["introvnmt"]["steps"] == config.stages.introvnmt.steps
    assert not (run_copy / "rnnsearch").exists()
    weights = load_arrays(run_copy / "introvnmt/last.npz")
    assert weights["adam_E/updates"] == weights["adam_D/updates"] == config.stages.introvnmt.steps
    assert results["stages"]["introvnmt"]["last_metrics"]["loss/cross_entropy"] < 1.2 * loss
    assert results["export"] == "export/2"
    text_rules = Manifest.load(run_copy / "export/2/assets.extra").text
    assert text_rules.cleaning == "plain"  # which its weights were trained on


@pytest.fixture(scope="module")
def format_2():
    return json.loads((STORED / "format_2.json").read_text(encoding="utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["run/lstm", "run/sdec", "run/export", "sent", "vrnmt"])
def test_a_model_of_format_2_gives_what_it_gave(model, format_2, tmp_path):
    translator = tf_introvnmt.load(unpack_stored_run(tmp_path, 2).parent / model)
    x, y = format_2["sources"], format_2["references"]
    assert translator.translate(x) == format_2["translations"][model]
    found, wanted = (
        np.array(s, float) for s in (translator.score(x, y), format_2["scores"][model])
    )
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)
    (samples,) = translator.sample(x[:1], 3, seed=7)
    assert [sample.text for sample in samples] == format_2["samples"][model]
    if model in format_2["z"]:
        (z,) = translator.infer(x[:1], y[:1])
        np.testing.assert_allclose(z[0], format_2["z"][model], atol=1e-4)


@pytest.mark.slow
def test_a_run_of_format_2_resumes_with_its_bag_of_words_head(format_2, tmp_path, capsys):
    run = unpack_stored_run(tmp_path, 2)
    config, before = tf_introvnmt.load_config(run / "config.yaml"), read_state(run / "sdec").metrics
    (run / "lstm/source.model").unlink()  # which costs the report, and nothing else
    stage, notes = tf_introvnmt.train(config, run)["stages"]["sdec"], capsys.readouterr().err
    assert f"sdec: resuming at step {format_2['stopped_at']}." in notes
    assert "finished, but has no report" in notes
    assert stage["steps"] == config.stages.sdec.steps > format_2["stopped_at"]
    for loss in "loss/cross_entropy", "loss/bag_of_words":
        then, now = (m[loss] / m["tokens"] for m in (before, stage["last_metrics"]))
        assert now < 1.2 * then


@pytest.fixture(scope="module")
def format_3():
    return json.loads((STORED / "format_3.json").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_every_model_of_format_3_gives_what_it_gave(format_3, tmp_path, request):
    run, x, y = unpack_stored_run(tmp_path, 3), format_3["sources"], format_3["references"]
    assert tf_introvnmt.load(run / "export").translate(x) == format_3["translations"]
    request.getfixturevalue("eagerly")
    for model, wanted in format_3["scores"].items():
        found = np.array(tf_introvnmt.load(tmp_path / model).score(x, y), float)
        np.testing.assert_allclose(found, np.array(wanted, float), 1e-3, 1e-4, err_msg=model)


@pytest.mark.slow
def test_a_run_of_format_3_opens_with_its_adversary(format_3, tmp_path):
    run = unpack_stored_run(tmp_path, 3)
    config, stage = tf_introvnmt.load_config(run / "config.yaml"), run / "adversarial"
    sizes = load_vocabularies(stage).sizes()
    trainer = build_trainer(config.system, config, sizes, default_strategy())
    restore_checkpoint(stage, trainer)
    assert read_state(stage).step == format_3["stopped_at"]
    assert trainer.state()["adam_adversary/updates"].numpy() == format_3["stopped_at"]
    restored = weights_of(trainer.model) | trainer.state()
    assert restored.keys() == load_arrays(stage / "last.npz").keys() - {"state"}


def test_a_calibration_of_format_3_gives_the_quality_that_it_gave(tmp_path):
    stage = unpack_stored_run(tmp_path, 3) / "adversarial"
    stored = json.loads((stage / "model.json").read_bytes())
    weights = {"mean_probability": 9, "end_log_prob": 1, "log_kl": -2, "odd_length": -4}
    stored["calibration"] = {
        "weights": weights | {"is_copy": -3},
        "bias": 1,
        "usual_ratios": [-0.1, 0.25],
    }
    (stage / "model.json").write_text(json.dumps(stored))
    scores = {"mean_probability": 0.5, "end_log_prob": -1.0, "kl": np.e - 1}
    scores |= {"log_length_ratio": 0.5, "is_copy": 1.0}
    found = quality(scores, Manifest.load(stage).calibration)
    assert float(found) == pytest.approx(1 / (1 + np.exp(1.5)))


@pytest.mark.slow
def test_a_run_of_format_4_and_its_export_give_what_they_gave(tmp_path):
    run = unpack_stored_run(tmp_path, 4)
    stored = json.loads((STORED / "format_4.json").read_text(encoding="utf-8"))
    assert read_state(run / "introvnmt").step == stored["stopped_at"]
    for model in run, run / "export":
        translator = tf_introvnmt.load(model)
        assert translator.translate(stored["sources"]) == stored["translations"]
        scores = translator.score(stored["sources"], stored["references"])
        np.testing.assert_allclose(scores, stored["scores"], rtol=1e-3, atol=1e-4)
