"""What users stored with a release must open in every later one. See stored/README.md."""

import shutil

import keras
import numpy as np
import pytest

import tf_introvnmt
from tests.conftest import CURRENT_FORMAT, stored_results, unpack_stored_run
from tests.helpers import long
from tests.training.stand_ins import script_validations, skip_the_export, take_steps_eagerly
from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.formats import FORMAT_VERSION
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.training import hardware
from tf_introvnmt.training.checkpoint import read_state

pytestmark = pytest.mark.slow


@pytest.fixture
def load(request, with_loops):
    """Loads a model. A stage then runs eagerly, which for a few lines is quicker than tracing."""

    def load(path):
        if path.name != "export":
            request.getfixturevalue("eagerly")
        return tf_introvnmt.load(path)

    return load


def assert_scores(translator, pairs, wanted):
    found = translator.score(pairs["sources"], pairs["references"])
    np.testing.assert_allclose(np.array(found, float), np.array(wanted, float), 1e-3, 1e-4)


def test_the_present_format_has_a_stored_run():
    assert FORMAT_VERSION == CURRENT_FORMAT


@pytest.mark.parametrize("model", [long("rnnsearch"), long("vnmt"), "introvnmt", "export"])
@pytest.mark.parametrize("version", [1, 4])
def test_a_model_of_format_1_or_4_gives_what_it_gave(version, model, load, tmp_path):
    stored = stored_results(version)
    translator = load(unpack_stored_run(tmp_path, version) / model)
    assert translator.translate(stored["sources"]) == stored["translations"][model]
    assert_scores(translator, stored, stored["scores"][model])
    if version == 4 and model in ("introvnmt", "export"):
        untidy = stored["untidy_rows"]  # several sentences and lines, and soft hyphens
        assert translator.translate(untidy["sources"]) == untidy["translations"]
        assert_scores(translator, untidy, untidy["scores"])


@pytest.mark.parametrize(
    "model", [long("run/lstm"), "run/sdec", "run/export", long("sent"), long("vrnmt")]
)
def test_a_model_of_format_2_gives_what_it_gave(model, load, tmp_path):
    stored = stored_results(2)
    sources = stored["sources"]
    translator = load(unpack_stored_run(tmp_path, 2).parent / model)
    assert translator.translate(sources) == stored["translations"][model]
    assert_scores(translator, stored, stored["scores"][model])
    (samples,) = translator.sample(sources[:1], 3, seed=7)
    assert [sample.text for sample in samples] == stored["samples"][model]
    if model in stored["z"]:
        (z,) = translator.infer(sources[:1], stored["references"][:1])
        np.testing.assert_allclose(z[0], stored["z"][model], atol=1e-4)


@pytest.mark.parametrize(
    ("version", "model"), [(1, "rnnsearch"), (2, "run/lstm"), (2, "sent"), (2, "vrnmt")]
)
def test_each_other_kind_of_model_gives_the_scores_that_it_gave(version, model, load, tmp_path):
    """Their searches, which cost far more, are among the long cases above."""
    stored = stored_results(version)
    run = unpack_stored_run(tmp_path, version)
    translator = load(run / model if version == 1 else tmp_path / model)
    assert_scores(translator, stored, stored["scores"][model])


@pytest.mark.parametrize("model", stored_results(3)["scores"])
def test_a_model_of_format_3_gives_what_it_gave(model, load, tmp_path):
    stored = stored_results(3)
    translator = load(unpack_stored_run(tmp_path, 3).parent / model)
    assert_scores(translator, stored, stored["scores"][model])
    if model.startswith("run/"):  # the others have random weights
        assert translator.translate(stored["sources"]) == stored["translations"]


def test_a_calibration_of_format_3_gives_the_quality_that_it_gave(load, tmp_path):
    stored = stored_results("3_contrastive")
    translator = load(unpack_stored_run(tmp_path, "3_contrastive"))
    assert translator.manifest.calibration is not None
    assert translator.translate(stored["sources"]) == stored["translations"]
    assert_scores(translator, stored, stored["scores"])  # of sound pairs and of three faulty ones


class StopAfterOneStep(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None):
        self.model.stop_training = True


@pytest.fixture
def resume(monkeypatch, capsys):
    """Resumes a stored run with its own config.yaml, and gives the step at which it ended."""
    script_validations(monkeypatch)
    skip_the_export(monkeypatch)
    monkeypatch.setattr(hardware, "precision", lambda _: "float32")  # as where it was made

    def resume(run, stopped_at, to_its_end=True):
        config = tf_introvnmt.load_config(run / "config.yaml")
        last_step = config.stage(config.system).steps if to_its_end else stopped_at + 1
        callbacks = [] if to_its_end else [StopAfterOneStep()]
        if not to_its_end:
            take_steps_eagerly(monkeypatch)
        summary = tf_introvnmt.train(config, run, callbacks)["stages"][config.system]
        assert f"{config.system}: resuming at step {stopped_at}." in capsys.readouterr().err
        assert (summary["steps"], summary["skipped_updates"]) == (last_step, 0)
        assert last_step > stopped_at
        return last_step

    return resume


@pytest.mark.parametrize("to_its_end", [False, long(True)], ids=["for a step", "to its end"])
@pytest.mark.parametrize(
    ("version", "stage", "optimizers", "losses"),
    [
        (1, "introvnmt", ["inferer", "decoder"], ["cross_entropy"]),
        (2, "sdec", ["model"], ["cross_entropy", "bag_of_words"]),
        (3, "adversarial", ["model", "adversary"], ["cross_entropy"]),
        (4, "introvnmt", ["model"], ["cross_entropy"]),
    ],
    ids=["format 1", "format 2", "format 3", "format 4"],
)
def test_a_stored_run_resumes(version, stage, optimizers, losses, to_its_end, resume, tmp_path):
    run = unpack_stored_run(tmp_path, version)
    before = read_state(run / stage).metrics
    cleaning = Manifest.load(run / stage).text.cleaning

    last_step = resume(run, stored_results(version)["stopped_at"], to_its_end)

    checkpoint = load_arrays(run / stage / "last.npz")
    for optimizer in optimizers:
        assert checkpoint[f"optimizer/{optimizer}/iteration"] == last_step
    after = read_state(run / stage).metrics
    for loss in losses:
        was, now = (means[f"loss/{loss}"] / means["tokens"] for means in (before, after))
        assert now < 1.2 * was
    assert cleaning == ("plain" if version < 4 else "typographic")
    assert Manifest.load(run / stage).text.cleaning == cleaning  # which its weights are used to


def test_a_run_of_format_3_resumes_to_the_weights_that_its_own_release_reached(resume, tmp_path):
    """It stopped with two of an update's three gradients summed, and has only its last stage."""
    stored = stored_results("3_contrastive")
    run = unpack_stored_run(tmp_path, "3_contrastive")

    def largest_differences():
        arrays = load_arrays(run / "introvnmt/last.npz")
        for name, wanted in stored["finished_weights"].items():
            places = np.linspace(0, arrays[name].size - 1, len(wanted)).astype(int)
            yield np.abs(arrays[name].ravel()[places] - wanted).max()

    assert np.median(list(largest_differences())) > 1e-3
    resume(run, stored["stopped_at"])
    assert max(largest_differences()) < 1e-4
    assert not (run / "rnnsearch").exists()  # a stage that is over is not trained again


@pytest.mark.long
def test_a_run_of_format_1_is_validated_exported_and_reported_on(tmp_path):
    run = unpack_stored_run(tmp_path, 1)
    shutil.rmtree(run / "rnnsearch")
    results = tf_introvnmt.train(tf_introvnmt.load_config(run / "config.yaml"), run)
    assert results["export"] == "export/2"
    assert results["scores"]["dev"]["BLEU"]["score"] > 0.8 * stored_results(1)["logged_dev_bleu"]
    assert (run / "report.html").exists()
    assert Manifest.load(run / "export/2/assets.extra").text.cleaning == "plain"
