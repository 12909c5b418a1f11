"""The `keras.Model` that users get from `load_model`, and Keras's backend."""

import os
import subprocess
import sys

import keras
import numpy as np
import pytest

import tf_introvnmt
from tests.helpers import log_softmax
from tf_introvnmt.keras_backend import check_backend


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def ids(stored_run, expected):
    return tf_introvnmt.load_preprocessor(stored_run)(expected["sources"], expected["references"])


def test_its_logits_give_the_log_probabilities_that_score_gives(stored_run, ids, expected):
    model = tf_introvnmt.load_model(stored_run)
    assert isinstance(model, keras.Model)
    assert len(model.trainable_weights) == len(model.weights)
    log_probs = np.take_along_axis(log_softmax(model(ids)), ids["target"][..., None], -1)[..., 0]
    wanted = [log_prob for log_prob, *_ in expected["scores"]["introvnmt"]]
    np.testing.assert_allclose((log_probs * (ids["target"] > 0)).sum(1), wanted, rtol=1e-3)
    np.testing.assert_array_equal(model([np.int64(ids["source"]), ids["target"]]), model(ids))


def test_a_keras_file_is_left_to_keras(tmp_path):
    (tmp_path / "m.keras").touch()
    with pytest.raises(tf_introvnmt.UserError, match=r"keras\.saving\.load_model"):
        tf_introvnmt.load_model(tmp_path / "m.keras")


def test_an_export_has_no_keras_model(stored_run):
    with pytest.raises(tf_introvnmt.UserError, match="Give its run or a stage"):
        tf_introvnmt.load_model(stored_run / "export")


@pytest.mark.slow
@pytest.mark.long
def test_a_keras_file_opens_in_a_process_that_has_only_imported_the_package(stored_run, tmp_path):
    model = tf_introvnmt.load_model(stored_run / "rnnsearch")
    model.save(tmp_path / "m.keras")
    done = python(
        "import tf_introvnmt, keras\n"
        f"model = keras.saving.load_model({str(tmp_path / 'm.keras')!r})\n"
        "print(model.decoder.output_bias[5].numpy())"
    )
    assert np.float32(done.stdout) == model.decoder.output_bias[5], done.stderr


@pytest.mark.parametrize(
    "code", ["import tf_introvnmt.extending", "import tf_introvnmt; tf_introvnmt.load_model({!r})"]
)
def test_another_backend_gets_a_message_before_keras_is_imported(code, stored_run):
    done = python(code.format(str(stored_run / "vnmt")), KERAS_BACKEND="jax")
    last_line = done.stderr.splitlines()[-1]
    assert "UserError: Keras is set to the jax backend" in last_line
    assert "KERAS_BACKEND=tensorflow" in last_line


def test_so_does_a_keras_that_already_runs_on_another(monkeypatch):
    monkeypatch.setattr(keras.config, "backend", lambda: "torch")
    with pytest.raises(tf_introvnmt.UserError, match="the torch backend"):
        check_backend()
