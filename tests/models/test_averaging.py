import shutil

import numpy as np
import pytest

from tf_introvnmt import UserError
from tf_introvnmt.cli.main import run
from tf_introvnmt.models.arrays import load_arrays, save_arrays
from tf_introvnmt.models.averaging import average_models
from tf_introvnmt.models.storage import load_stage


def test_the_mean_of_two_models_is_a_model(stored_run, tmp_path):
    stages = [stored_run / "vnmt", stored_run / "introvnmt"]
    assert run(["average", *(f"--model={s}" for s in stages), f"--output={tmp_path / 'a'}"]) == 0
    first, second = (load_arrays(stage / "best.npz") for stage in stages)
    for name, weight in load_stage(tmp_path / "a")[0].named_weights().items():
        np.testing.assert_allclose(weight, (first[name] + second[name]) / 2, atol=1e-6)


def test_the_last_checkpoints_are_those_of_the_latest_steps(run_copy, tmp_path):
    (run_copy / "vnmt/checkpoints").mkdir()
    for step in 8, 9, 10, 20:
        save_arrays(run_copy / f"vnmt/checkpoints/{step}.npz", {"w": np.float32([step])})
    average = average_models([run_copy / "vnmt"], 3, tmp_path / "a")
    assert load_arrays(average / "best.npz") == {"w": [13]}


@pytest.mark.parametrize(
    ("models", "last", "message"),
    [
        (["vnmt"], None, "One model is no average"),
        (["vnmt"], 2, "has kept 0 checkpoints"),
        (["vnmt", "rnnsearch"], None, "different parts"),
        (["vnmt", "export"], None, "is an export"),
        (["vnmt", "other"], None, "different vocabularies"),
    ],
)
def test_what_cannot_be_averaged_is_refused(models, last, message, run_copy, tmp_path):
    other = shutil.copytree(run_copy / "vnmt", run_copy / "other")
    (other / "target.model").write_bytes(b"another")
    with pytest.raises(UserError, match=message):
        average_models([run_copy / model for model in models], last, tmp_path / "a")
    assert not (tmp_path / "a").exists()
