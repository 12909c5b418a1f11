"""Two real processes on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from tests.helpers import tiny_config, write_lines
from tests.training.stand_ins import script_validations
from tf_introvnmt import UserError
from tf_introvnmt.config.loading import to_yaml
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.cluster import Task, this_task
from tf_introvnmt.training.run import train_stages


@contextlib.contextmanager
def two_workers(*flags):
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (a, b)]}
    with contextlib.ExitStack() as stack:
        workers = []
        for index in range(2):
            task = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
            command = [sys.executable, "-m", "tf_introvnmt", "train", *flags]
            pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
            worker = subprocess.Popen(
                command, env=os.environ | {"TF_CONFIG": task}, text=True, **pipes
            )
            workers.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        yield workers


@pytest.mark.slow
@pytest.mark.parametrize("system", ["rnnsearch", "vnmt", "introvnmt"])
@pytest.mark.long
def test_two_workers_of_which_one_is_killed_reach_the_weights_of_one_process(
    system, tmp_path, monkeypatch
):
    script_validations(monkeypatch)  # in this process alone
    rows = [f"{x}\t{y}" for x, y in demo_splits(40, 1).train.pairs()]
    settings = {"data.corpus": write_lines(tmp_path / "a.tsv", rows), "training.batch_size": 7}
    settings |= {
        "system": system,
        "stages.rnnsearch": {"steps": 40, "validate_every": 10, "keep": "last"},
        "stages.vnmt": {"steps": 3, "keep": "last"},
        "stages.introvnmt": {"steps": 3, "keep": "last"},
    }
    config = tiny_config(settings)
    (tmp_path / "config.yaml").write_text(to_yaml(config))
    flags = f"--config={tmp_path / 'config.yaml'}", f"--run_dir={tmp_path / 'two'}"

    with two_workers(*flags) as (chief, other):
        assert any("step 20" in line for line in chief.stderr)
        other.kill()
        assert "A worker has stopped" in chief.communicate(timeout=300)[1]
    with two_workers(*flags) as (chief, other):
        (tmp_path / "one").mkdir()
        train_stages(config, tmp_path / "one", load_splits(config), Clock(None))
        (report, log), (nothing, _) = (each.communicate(timeout=600) for each in (chief, other))
    assert (chief.returncode, other.returncode, nothing) == (0, 0, ""), log
    assert "rnnsearch: resuming at step" in log
    assert "SavedModel" in report
    assert len(list((tmp_path / "two/rnnsearch").glob("events.*"))) == 2  # the chief's, twice
    for stage in stages_of(config):
        one, two = (load_arrays(tmp_path / run / stage / "last.npz") for run in ("one", "two"))
        for name in (name for name in one if name.startswith("model/")):
            np.testing.assert_allclose(two[name], one[name], atol=2e-4, err_msg=name)


@pytest.mark.parametrize(
    ("settings", "task"),
    [
        ({}, Task(0, 1)),
        ({"cluster": {"worker": ["a", "b"]}, "task": {"type": "worker", "index": 1}}, Task(1, 2)),
        (
            {"cluster": {"worker": ["a"], "chief": ["b"]}, "task": {"type": "worker", "index": 0}},
            Task(1, 2),
        ),
        ({"cluster": {"worker": ["a"]}, "task": {"type": "worker", "index": 1}}, None),
        ({"cluster": {"worker": ["a"], "ps": ["b"]}, "task": {"type": "worker", "index": 0}}, None),
        ({"cluster": {"worker": ["a"]}}, None),
        ([], None),
    ],
)
def test_tf_config_names_this_process_or_is_refused(settings, task, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", json.dumps(settings))
    with contextlib.nullcontext() if task else pytest.raises(UserError, match="TF_CONFIG"):
        assert this_task() == task
