import json
import sys

import pytest

from tests.helpers import tiny_config
from tf_introvnmt.data.datasets.demo import demo_splits
from tools.bench import recurrent, systems
from tools.bench.contest import contestants
from tools.bench.figures import length_ratio


class RecordingTrainer:
    """Its batches are numbers, and each counts as so many tokens."""

    def __init__(self, name, calls):
        self.config = tiny_config({"stages.rnnsearch.warmup_steps": 3, "training.learning_rate": 1})
        self.name = name
        self.calls = calls

    def train_step(self, source, target, step, learning_rate):
        self.calls.append((self.name, source, step, learning_rate))
        return {"tokens": target}


def test_the_systems_take_turns_on_the_same_batches_and_steps():
    calls = []
    trainers = {name: RecordingTrainer(name, calls) for name in "ab"}
    batches = ((number, number) for number in range(10, 100))
    timings = systems.take_turns(trainers, batches, rounds=2, steps=2)
    assert "".join(name for name, *_ in calls) == "aabbaabb"
    for name in trainers:
        steps = [call[1:] for call in calls if call[0] == name]
        assert steps == [(10, 1, 0.5), (11, 2, 0.75), (12, 3, 1), (13, 4, 1)]
        assert [timing.tokens for timing in timings[name]] == [10 + 11, 12 + 13]


def test_the_length_ratio_is_that_of_all_words():
    assert length_ratio(["a b c", ""], ["a", "b c d"]) == 3 / 4


@pytest.mark.slow
@pytest.mark.long
def test_every_stage_and_the_search_are_timed(monkeypatch):
    monkeypatch.setattr(systems, "load_splits", lambda _: demo_splits(train=60, held_out=3))
    figures = json.loads(json.dumps(systems.measure(tiny_config(), rounds=2, steps=1, fit_steps=1)))
    assert figures["rnnsearch"]["parameters"] < figures["vnmt"]["parameters"]
    for system in "rnnsearch", "vnmt", "introvnmt":
        assert figures[system]["tokens_per_second"]["min"] > 0
    assert figures["search"]["sentences_per_second"]["min"] > 0


@pytest.mark.slow
@pytest.mark.long
def test_our_contestant_trains_and_searches_on_the_shared_inputs(tmp_path):
    plan = {"rounds": 1, "steps": 2, "fit_steps": 1}
    recurrent.write_inputs(tmp_path, tiny_config(), demo_splits(train=60, held_out=3), plan)
    command = [sys.executable, "-m", "tools.bench.run_ours", "rnnsearch"]
    with contestants({"ours": command}, tmp_path) as started:
        ours = started["ours"]
        assert ours.turn()["tokens"] > 0
        assert ours.turn()["parameters"] > 0
        assert len(ours.turn()["translations"]) == 3
