"""Weights load only if they are exactly the model's. If not, one message names the odd one."""

import re
import types
from pathlib import Path

import numpy as np
import pytest

import tf_introvnmt
from tests.stored_results import contents
from tf_introvnmt import UserError, load_config
from tf_introvnmt.cli import main
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.training.starting import start_or_resume
from tf_introvnmt.training.team import default_strategy
from tf_introvnmt.training.trainer import build_trainer

WEIGHT = "model/decoder/output_bias"
MOMENTUM = "optimizer/model/model.decoder.output_bias_momentum"

each_fault = pytest.mark.parametrize("fault", ["missing", "extra", "misshapen"])


def spoil(path, fault, name=WEIGHT):
    """Gives the file that fault, and gives a pattern for the message that it should cause."""
    arrays = load_arrays(path)
    shape = arrays[name].shape
    if fault == "missing":
        del arrays[name]
        cause = f"it lacks {name})"
    elif fault == "extra":
        arrays[f"{name}_2"] = arrays[name]
        cause = f"no place for {name}_2)"
    else:
        arrays[name] = np.zeros([1], np.float32)  # which could be broadcast
        cause = f"{name} has the shape (1,), and not {shape})"
    save_arrays(path, arrays)
    return f"^{re.escape(str(path))} is missing or damaged .*{re.escape(cause)}"


@pytest.fixture(scope="module")
def trainer(stored_run):
    """A trainer for the stored run's last stage."""
    stage = stored_run / "introvnmt"
    sizes = load_vocabularies(stage, Manifest.load(stage)).sizes()
    config = load_config(stored_run / "config.yaml")
    return build_trainer("introvnmt", config, sizes, default_strategy())


def start(trainer, folder, **changes):
    initial = Path(changes["init_from"]) if changes else None
    config = trainer.config.model_copy(update=changes)
    run = types.SimpleNamespace(folder=folder, config=config, initial=initial)
    return start_or_resume(run, "introvnmt", trainer)


@each_fault
def test_in_a_model_that_is_loaded(fault, run_copy):
    with pytest.raises(UserError, match=spoil(run_copy / "vnmt/best.npz", fault)):
        tf_introvnmt.load(run_copy / "vnmt")


@each_fault
@pytest.mark.slow
def test_in_a_warm_start(fault, trainer, run_copy, tmp_path):
    message = spoil(run_copy / "vnmt/best.npz", fault)
    with pytest.raises(UserError, match=message):
        start(trainer, tmp_path / "tuned", init_from=str(run_copy / "vnmt"))
    (run_copy / "introvnmt/last.npz").unlink()
    with pytest.raises(UserError, match=message):
        start(trainer, run_copy)  # from the stage before


@each_fault
@pytest.mark.slow
@pytest.mark.parametrize("name", [WEIGHT, MOMENTUM], ids=["weight", "momentum"])
def test_in_a_checkpoint(fault, name, trainer, run_copy):
    with pytest.raises(UserError, match=spoil(run_copy / "introvnmt/last.npz", fault, name)):
        start(trainer, run_copy)


@pytest.mark.slow
@pytest.mark.long
def test_the_command_gives_that_one_message_and_changes_nothing(run_copy, capsys):
    message = spoil(run_copy / "introvnmt/last.npz", "missing")
    # The record and the config are written anew, with any keys that the stored ones leave out.
    rewritten = Path("run.json"), Path("config.yaml")
    config = load_config(run_copy / "config.yaml")
    before = contents(run_copy)
    assert main.run(["train", f"--config={run_copy / 'config.yaml'}", f"--run_dir={run_copy}"]) == 1
    lines = capsys.readouterr().err.splitlines()
    assert [line for line in lines if line.startswith("Error: ")] == lines[-1:]
    assert re.match(message, lines[-1].removeprefix("Error: "))
    after = contents(run_copy)
    assert after == before | {path: after[path] for path in rewritten}
    assert load_config(run_copy / "config.yaml") == config
