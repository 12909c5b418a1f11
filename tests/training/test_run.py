import functools
import itertools

import pytest

from tests.helpers import tiny_config
from tests.stored_results import change_state
from tests.training.stand_ins import script_validations, skip_the_export
from tf_introvnmt import UserError, api, load_config
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.training import run as run_module
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.resumption import pending_stages, read_states


@pytest.mark.slow
def test_the_clock_ends_a_run_with_time_left_for_the_export(tmp_path, monkeypatch, capsys):
    # Each look at this clock takes five seconds, whatever the machine's speed.
    monkeypatch.setattr(
        run_module, "Clock", functools.partial(Clock, now=itertools.count(0, 5).__next__)
    )
    monkeypatch.setattr(run_module, "load_splits", lambda _: demo_splits(train=40, held_out=3))
    script_validations(monkeypatch)
    skip_the_export(monkeypatch)
    results = api.train(tiny_config({"system": "rnnsearch", "max_minutes": 3}), tmp_path)
    assert 2 < results["minutes"] < 3
    assert 20 < results["stages"]["rnnsearch"]["steps"] < 30
    assert "before its warm-up of 50 steps was over" in capsys.readouterr().err


@pytest.mark.long
@pytest.mark.slow
def test_a_run_of_no_time_at_all_is_trained_once_it_is_given_some(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(run_module, "load_splits", lambda _: demo_splits(train=40, held_out=3))
    settings = {"system": "vnmt", "stages.rnnsearch.steps": 30, "stages.vnmt.steps": 20}

    def train(minutes):
        results = api.train(tiny_config(settings | {"max_minutes": minutes}), tmp_path)
        steps = [stage["steps"] for stage in results["stages"].values()]
        return steps, results["export"], "already finished" in capsys.readouterr().err

    few_steps, *outcome = train(0.01)
    assert max(few_steps) < 10
    assert outcome == ["export/1", False]
    assert train(0.01) == (few_steps, "export/1", True)
    assert train(600) == ([30, 20], "export/2", False)
    assert train(None) == ([30, 20], "export/2", True)


def test_a_run_that_is_stopped_in_the_time_kept_back_for_its_end_resumes(run_copy):
    change_state(run_copy / "introvnmt", run_seconds=580)
    config = load_config(run_copy / "config.yaml", {"max_minutes": 10})
    clock = Clock(config.max_minutes)
    clock.reserve(60)
    assert pending_stages(config, run_copy, read_states(config, run_copy), clock) == ["introvnmt"]


def test_a_budget_that_is_already_spent_is_refused(run_copy):
    before = (run_copy / "introvnmt/last.npz").read_bytes()
    with pytest.raises(UserError, match=r"has already taken .* give a larger --max_minutes"):
        api.train(load_config(run_copy / "config.yaml", {"max_minutes": 0.3}), run_copy)
    assert (run_copy / "introvnmt/last.npz").read_bytes() == before
