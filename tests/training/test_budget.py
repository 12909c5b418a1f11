"""A run that is given more time."""

import json
import shutil
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import unpack_stored_run
from tests.stored_results import change_state, contents, write_results
from tf_introvnmt import UserError, load_config
from tf_introvnmt.data.back_translations import Monolingual, back_translations_in
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.synthetic_pairs import SyntheticPair
from tf_introvnmt.storage.folders import find_model
from tf_introvnmt.training import budget, cost
from tf_introvnmt.training.checkpoint import read_state
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.run_folder import claim

SPLITS = demo_splits()
SHARES = {"rnnsearch": 0.5, "vnmt": 0.3, "introvnmt": 0.2}
STAGES = {f"stages.{s}": {"steps": 10_000, "share": share} for s, share in SHARES.items()}


@pytest.fixture(scope="module", autouse=True)
def no_overhead():
    """So that the shares of a budget are round numbers."""
    with mock.patch.object(cost, "USUAL_STAGE_SECONDS", 0):
        yield


def config_of(run, minutes):
    return load_config(run / "config.yaml", STAGES | {"max_minutes": minutes})


def cut_short(run, minutes, step=100):
    """Makes the stored run one that the clock ended, each stage after its share of `minutes`."""
    record = json.loads((run / "run.json").read_bytes())
    record["config"] = config_of(run, minutes).model_dump()
    (run / "run.json").write_text(json.dumps(record))
    seconds = 0
    for stage, share in SHARES.items():
        seconds += 60 * minutes * share
        ended = {"progress": 1.0, "finished": True, "stale_validations": 0, "metrics": {}}
        change_state(run / stage, step=step, run_seconds=seconds, **ended)
    write_results(run)
    (run / "report.html").write_text("The first report")
    return run


def plan(run, minutes):
    return budget.plan_continuation(run, config_of(run, minutes), Clock(minutes, lambda: 0))


def start(run, minutes, monolingual=None):
    with claim(run, config_of(run, minutes), SPLITS, Clock(minutes, lambda: 0), monolingual):
        pass


@pytest.fixture(scope="module")
def ten_minute_run(tmp_path_factory):
    """Tests must not change it."""
    return cut_short(unpack_stored_run(tmp_path_factory.mktemp("cut")), 10)


@pytest.mark.parametrize(
    ("minutes", "stage", "progress"),
    [
        (11, "introvnmt", 2 / 3),  # too little to train any stage afresh
        (13, "vnmt", 3 / 3.6),
        (25, "rnnsearch", 5 / 10),
        (None, "rnnsearch", 100 / 10_000),
    ],
)
def test_more_time_goes_to_the_earliest_stage_that_it_suffices_for(
    minutes, stage, progress, ten_minute_run
):
    found = plan(ten_minute_run, minutes)
    assert (found.stage, found.state.step, found.state.finished) == (stage, 100, False)
    assert found.state.progress == pytest.approx(progress)


def test_no_time_goes_to_a_later_stage_while_an_earlier_one_has_hardly_begun(run_copy):
    run = cut_short(run_copy, 10, step=1)
    with pytest.raises(UserError, match=r"give --max_minutes=1[0-9] or more"):
        plan(run, 13)
    assert plan(run, 20).stage == "rnnsearch"


def test_no_time_goes_to_z_alone_while_the_translator_could_use_it(run_copy, monkeypatch):
    for stage in "vnmt", "introvnmt":
        monkeypatch.setitem(STAGES[f"stages.{stage}"], "train_only", ["z"])
    run = cut_short(run_copy, 10)
    with pytest.raises(UserError, match=r"give --max_minutes=1[0-9] or more"):
        plan(run, 13)
    assert plan(run, 20).stage == "rnnsearch"


@given(minutes=st.floats(10.01, 1000))
def test_no_stage_ends_with_less_time_than_it_had(minutes, ten_minute_run):
    stage, state = plan(ten_minute_run, minutes)
    later = list(SHARES)[list(SHARES).index(stage) + 1 :]
    # As the schedule shares out what is left.
    ahead = SHARES[stage] * (1 - state.progress) + sum(SHARES[each] for each in later)
    minutes_per_share = (minutes - state.run_seconds / 60) / ahead
    assert state.progress < 1
    assert not later or minutes_per_share > 10 - 1e-6


@pytest.mark.parametrize(
    ("ending", "minutes"),
    [
        ({}, 10),
        ({}, 5),
        ({"step": 10_000}, None),
        ({"stale_validations": 10, "progress": 0.4}, None),
        ({"progress": 0.4}, None),  # as when a callback has stopped it
    ],
)
def test_a_run_stays_finished_without_more_time_or_a_use_for_it(ending, minutes, run_copy):
    cut_short(run_copy, 10)
    for stage in SHARES:
        change_state(run_copy / stage, **ending)
    before = contents(run_copy)
    start(run_copy, minutes)
    assert contents(run_copy) == before


def test_going_on_loses_nothing(run_copy, capsys):
    before = contents(cut_short(run_copy, 10))
    start(run_copy, 60)
    assert "rnnsearch goes on from step 100" in capsys.readouterr().err
    assert not read_state(run_copy / "rnnsearch").finished
    assert not any((run_copy / name).exists() for name in ("results.json", "vnmt", "introvnmt"))
    assert find_model(run_copy / "superseded/1") == run_copy / "superseded/1/introvnmt"
    after = contents(run_copy / "superseded/1") | contents(run_copy)
    changed = {str(name) for name in before if after[name] != before[name]}
    assert changed == {"run.json", "config.yaml", "rnnsearch/last.npz"}
    assert (run_copy / "superseded/1/rnnsearch/best.npz").exists()


@pytest.mark.parametrize("moves", range(4))
def test_a_kill_while_the_run_is_reopened_is_made_up_for(moves, run_copy, monkeypatch):
    cut_short(run_copy, 10)
    move, allowed = shutil.move, iter(range(moves))

    def move_until_killed(source, destination):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        move(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", move_until_killed)
        with pytest.raises(KeyboardInterrupt):
            start(run_copy, 60)
    start(run_copy, 60)
    assert not read_state(run_copy / "rnnsearch").finished
    assert not (run_copy / "vnmt").exists()
    assert len(list(run_copy.glob("superseded/*/introvnmt/best.npz"))) == 1


def test_time_by_which_a_tiny_budget_was_overrun_is_not_charged(run_copy):
    cut_short(run_copy, 0.01, step=1)
    for stage, seconds in zip(SHARES, (30, 60, 90), strict=True):
        metrics = {"tokens": 100, "tokens_per_second": 50}
        change_state(run_copy / stage, run_seconds=seconds, metrics=metrics)
    stage, state = plan(run_copy, 1)
    assert (stage, state.run_seconds) == ("rnnsearch", pytest.approx(0.6))
    assert state.progress < 0.1


def test_too_little_time_is_refused_with_a_budget_that_would_do(run_copy):
    cut_short(run_copy, 10)
    change_state(run_copy / "introvnmt", step=10_000)
    before = contents(run_copy)
    with pytest.raises(UserError, match=r"adds too little.*--max_minutes=13 or more"):
        start(run_copy, 11)
    assert contents(run_copy) == before
    assert plan(run_copy, 13).stage == "vnmt"


def test_a_stage_that_was_deleted_is_not_trained_again(run_copy):
    shutil.rmtree(cut_short(run_copy, 10) / "rnnsearch")
    assert plan(run_copy, 600).stage == "vnmt"


def test_a_model_that_has_lost_its_checkpoint_is_not_replaced(run_copy):
    (cut_short(run_copy, 10) / "introvnmt/last.npz").unlink()
    assert plan(run_copy, 10.02) is None


def test_an_unfinished_run_uses_more_time_in_the_same_way(run_copy):
    (cut_short(run_copy, 10) / "results.json").unlink()
    change_state(run_copy / "introvnmt", progress=0.99, finished=False)
    assert plan(run_copy, 10) is None
    assert plan(run_copy, 60).stage == "rnnsearch"
    start(run_copy, 11)
    assert read_state(run_copy / "introvnmt").progress == pytest.approx(2 / 3)
    assert not (run_copy / "superseded").exists()


def test_no_stage_is_reopened_with_less_time_than_it_takes_to_start(ten_minute_run, monkeypatch):
    monkeypatch.setattr(budget, "overhead_seconds", lambda _, stages: 70 * len(stages))
    assert plan(ten_minute_run, 13).stage == "introvnmt"
    with pytest.raises(UserError, match="adds too little"):
        plan(ten_minute_run, 11)


@pytest.mark.parametrize(
    ("checksum", "deleted", "complaint"),
    [
        ("another", [], "monolingual text has changed"),
        ("its own", ["pairs.jsonl"], "pairs.jsonl is missing"),
        ("its own", ["progress.json"], "progress.json is missing"),
    ],
)
def test_a_run_that_lacks_its_back_translations_stays_whole(checksum, deleted, complaint, run_copy):
    run = cut_short(run_copy, 10)
    (run / "backward").mkdir()
    synthetic = back_translations_in(run / "backward", Monolingual(1, "its own"))
    synthetic.append([SyntheticPair("Hello.", "Hallo.", 0.9)], run_seconds=1)
    synthetic.finish()
    for name in deleted:
        (run / "backward" / name).unlink()

    before = contents(run)
    with pytest.raises(UserError, match=complaint):
        start(run, 25, Monolingual(1, checksum))
    assert contents(run) == before
