import types

import pytest

from tf_introvnmt import load_config
from tf_introvnmt.training import cost
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.schedule import Schedule

CONFIG = load_config(
    "demo",
    {
        "training.learning_rate": 1,
        "stages.rnnsearch": {"steps": 100, "share": 5, "warmup_steps": 9},
        "stages.vnmt": {"steps": 100, "share": 3, "warmup_steps": 0},
        "stages.introvnmt": {"steps": 100, "share": 2, "warmup_steps": 0},
    },
)


def config_with(stage, **settings):
    own = CONFIG.stage(stage).model_copy(update=settings)
    return CONFIG.model_copy(update={"stages": CONFIG.stages.model_copy(update={stage: own})})


@pytest.fixture
def time():
    return types.SimpleNamespace(now=0.0)


@pytest.fixture
def no_overhead(monkeypatch):
    monkeypatch.setattr(cost, "USUAL_STAGE_SECONDS", 0)


def test_the_rate_warms_up_and_then_falls_once_over_all_stages():
    first, second, third = (
        Schedule(CONFIG, system, Clock(None)) for system in ("rnnsearch", "vnmt", "introvnmt")
    )
    assert [first.learning_rate(step, 0) for step in (0, 4, 9, 50)] == [0.1, 0.5, 1, 1]
    assert first.learning_rate(99, 1) == second.learning_rate(0, 0) == pytest.approx(0.5)
    assert second.learning_rate(99, 1) == pytest.approx(third.learning_rate(0, 0))
    assert third.learning_rate(99, 1) == pytest.approx(0)


def test_the_cosine_falls_once_over_all_stages():
    training = CONFIG.training.model_copy(update={"decay": "cosine"})
    config = CONFIG.model_copy(update={"training": training})
    rates = [
        Schedule(config, stage, Clock(None)).learning_rate(50, progress)
        for stage, progress in [("rnnsearch", 0), ("rnnsearch", 0.5), ("vnmt", 0), ("introvnmt", 1)]
    ]
    assert rates == pytest.approx([1, (1 + 0.5**0.5) / 2, 0.5, 0], abs=1e-6)


def test_the_papers_rate_is_constant():
    schedule = Schedule(load_config("wmt14"), "vnmt", Clock(None))
    assert schedule.learning_rate(0, 0) == schedule.learning_rate(10**5, 0.9) == 1e-4


def test_the_inverse_square_root_peaks_after_the_warm_up_and_goes_on_over_the_stages():
    config = load_config("transformer_tiny", {"system": "vnmt_transformer"})
    first = Schedule(config, "transformer", Clock(None))
    second = Schedule(config, "vnmt_transformer", Clock(None), steps_before=3000)  # ended early
    rates = [first.learning_rate(step, 0) for step in (1000, 2000, 8000)]
    assert rates == pytest.approx([0.0025, 0.005, 0.0025], rel=1e-3)
    assert second.learning_rate(15_000, 0) == pytest.approx(0.005 / 3, rel=1e-3)


def test_a_stage_ends_with_its_steps_or_its_share_of_the_time(time, no_overhead):
    schedule = Schedule(CONFIG, "rnnsearch", Clock(10, lambda: time.now))
    time.now = 150
    assert (schedule.progress(1), schedule.progress(80), schedule.progress(100)) == (0.5, 0.8, 1)
    time.now = 300
    assert schedule.progress(2) == 1


def test_time_that_a_stage_leaves_goes_to_the_later_ones(time, no_overhead):
    clock = Clock(10, lambda: time.now)
    time.now = 100
    schedule = Schedule(CONFIG, "vnmt", clock)
    time.now += 150
    assert schedule.progress(1) == pytest.approx(0.5)  # of 3/5 of the 500 s left


def test_a_resumed_stage_counts_the_time_already_spent(time, no_overhead):
    clock = Clock(10, lambda: time.now)
    clock.add(150)
    schedule = Schedule(CONFIG, "rnnsearch", clock, progress=0.5)
    time.now = 75
    assert schedule.progress(1) == pytest.approx(0.75)


def test_time_is_kept_back_for_starting_each_stage_and_for_fitting_z(time):
    config = load_config("multi30k")
    kept_back = cost.overhead_seconds(config, ["rnnsearch", "vnmt", "introvnmt"])
    assert kept_back > 15 + cost.overhead_seconds(config, ["vnmt", "introvnmt"]) == 15 + 90
    schedule = Schedule(config, "rnnsearch", Clock(10, lambda: time.now))
    time.now = 0.98 * (600 - kept_back) / 2
    assert schedule.progress(1) == pytest.approx(0.5)


def test_none_is_kept_back_from_a_clock_that_counts_only_steps(time):
    clock = Clock(10, lambda: time.now, counts_only_steps=True)
    schedule = Schedule(CONFIG, "introvnmt", clock)
    time.now = 300
    assert schedule.progress(1) == pytest.approx(0.5)


@pytest.mark.parametrize("stage_begins_at", [590, 700])
@pytest.mark.parametrize(("share", "least_seconds"), [(3, 3), (0.007, 0.6)])
def test_a_late_stage_has_a_little_time_after_a_slow_first_step(
    stage_begins_at, share, least_seconds, time
):
    config = config_with("vnmt", share=share)
    clock = Clock(10, lambda: time.now)
    time.now = stage_begins_at
    schedule = Schedule(config, "vnmt", clock)
    time.now += 7
    schedule.allow_for_first_step()

    time.now += least_seconds / 2
    assert schedule.progress(2) == pytest.approx(0.5, abs=0.01)
    time.now += least_seconds / 2
    assert schedule.progress(3) == pytest.approx(1)


def test_a_stage_that_is_on_time_gets_no_more_for_its_first_step(time, no_overhead):
    schedule = Schedule(CONFIG, "rnnsearch", Clock(10, lambda: time.now))
    time.now = 7
    schedule.allow_for_first_step()
    time.now = 150
    assert schedule.progress(2) == 0.5


def test_a_stage_with_its_own_rate_has_a_decay_to_itself_and_leaves_the_others_theirs():
    config = config_with("introvnmt", learning_rate=3)
    second, third = (Schedule(config, stage, Clock(None)) for stage in ("vnmt", "introvnmt"))
    assert [second.learning_rate(50, progress) for progress in (0, 1)] == pytest.approx([3 / 8, 0])
    assert [third.learning_rate(50, progress) for progress in (0, 1)] == pytest.approx([3, 0])


@pytest.mark.parametrize(
    ("minutes", "brief", "unreported"),
    [
        (None, [], []),
        (1, ["vnmt", "introvnmt"], ["rnnsearch", "vnmt"]),
        (60, ["introvnmt"], ["vnmt"]),
        (300, [], []),
    ],
)
def test_a_later_stage_is_brief_if_its_share_is_under_two_minutes(minutes, brief, unreported):
    config = load_config("multi30k", {"max_minutes": minutes, "stages.vnmt.share": 0.04})
    assert cost.unreported_stages(config) == unreported
    stages = "rnnsearch", "vnmt", "introvnmt"
    assert [stage for stage in stages if cost.is_brief(config, stage)] == brief


def test_the_report_scores_a_translator_that_a_brief_stage_goes_on_to_change():
    assert cost.unreported_stages(load_config("multi30k_paper", {"max_minutes": 5})) == ["vnmt"]
