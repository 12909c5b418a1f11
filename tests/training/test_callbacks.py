"""Keras callbacks in `tf_introvnmt.train`."""

import csv
import itertools

import keras
import pytest

import tf_introvnmt
from tests.helpers import VOCAB_SIZES, tiny_config
from tests.training.stand_ins import script_validations, skip_the_export, take_steps_eagerly
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.training import run
from tf_introvnmt.training.checkpoint import read_state
from tf_introvnmt.training.preflight import check_can_train

STAGE = {"steps": 5, "validate_every": 2}
CONFIG = {"system": "vnmt", "stages.rnnsearch": STAGE, "stages.vnmt": STAGE}


class Diary(keras.callbacks.Callback):
    def __init__(self, stop_after=None):
        super().__init__()
        self.events, self.logs, self.stop_after = [], [], stop_after

    def on_train_begin(self, logs=None):
        self.events.append(f"begin {self.params['stage']}")

    def on_epoch_begin(self, epoch, logs=None):
        self.events.append(f"epoch {epoch}")

    def on_train_batch_end(self, batch, logs=None):
        self.events.append(batch)
        self.logs.append(logs)
        assert float(self.model.optimizer.learning_rate) == logs["learning_rate"]
        assert self.model.optimizer.get_config()["beta_2"] == 0.98
        self.model.stop_training = batch == self.stop_after

    def on_epoch_end(self, epoch, logs=None):
        self.events.append(f"bleu {logs['val_bleu']:g}")

    def on_train_end(self, logs=None):
        self.events.append("end")


@pytest.fixture
def without_inference(monkeypatch):
    """Tracing the search and exporting would take most of the time. Dev BLEU is always 7."""

    script_validations(monkeypatch, itertools.repeat(7.0))
    skip_the_export(monkeypatch)
    take_steps_eagerly(monkeypatch)
    monkeypatch.setattr(run, "load_splits", lambda _: demo_splits(300, 20))


@pytest.mark.slow
@pytest.mark.usefixtures("without_inference")
@pytest.mark.long
def test_they_hear_of_every_step_and_can_stop_the_run_and_end_its_last_stage(tmp_path):
    config, folder = tiny_config(CONFIG), tmp_path / "run"
    diary = Diary(stop_after=2)
    files = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv", append=True),
        keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.keras"),
    ]
    results = tf_introvnmt.train(config, folder, callbacks=[diary, *files])
    assert diary.events == [
        *["begin rnnsearch", "epoch 0", 0, 1, "bleu 7"],
        *["epoch 1", 2, "bleu 7", "end"],
    ]
    assert all(logs["loss"] == logs["loss/cross_entropy"] > 0 for logs in diary.logs)
    assert {name: stage["steps"] for name, stage in results["stages"].items()} == {"rnnsearch": 3}
    assert not (folder / "vnmt").exists()
    with (tmp_path / "log.csv").open() as file:
        assert [row["val_bleu"] for row in csv.DictReader(file)] == ["7.0", "7.0"]
    kept = weights_of(tf_introvnmt.load_model(folder))
    assert weights_of(keras.saving.load_model(tmp_path / "2.keras")).keys() == kept.keys()

    diary = Diary()
    early = keras.callbacks.EarlyStopping("val_bleu", mode="max", restore_best_weights=True)
    tf_introvnmt.train(config, folder, callbacks=[diary, early])
    assert diary.events == [
        *["begin vnmt", "epoch 2", 0, 1, "bleu 7"],
        *["epoch 3", 2, 3, "bleu 7", "end"],
    ]
    assert all("kl/E_real" in logs for logs in diary.logs)
    states = [read_state(folder / stage) for stage in ("rnnsearch", "vnmt")]
    assert [(state.step, state.finished) for state in states] == [(3, True), (4, True)]


@pytest.mark.slow
@pytest.mark.usefixtures("without_inference")
def test_a_callbacks_error_after_a_validation_costs_no_checkpoint(tmp_path):
    failing = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: logs["no such key"])
    with pytest.raises(KeyError):
        tf_introvnmt.train(tiny_config(CONFIG), tmp_path, callbacks=[failing])
    state = read_state(tmp_path / "rnnsearch")
    assert (state.step, state.finished) == (2, False)


@pytest.mark.parametrize(
    ("callback", "message"),
    [
        (keras.callbacks.History, "is no Keras callback"),
        (keras.callbacks.ReduceLROnPlateau(), "cannot set the learning rate"),
    ],
)
def test_one_that_cannot_work_is_refused_before_training(callback, message):
    with pytest.raises(tf_introvnmt.UserError, match=message):
        check_can_train(tiny_config(), VOCAB_SIZES, [callback])
