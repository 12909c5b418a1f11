import functools
import itertools
import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.helpers import TINY
from tf_introvnmt.config.loading import to_yaml
from tf_introvnmt.config.schema import BleuConfig, stages_of
from tf_introvnmt.data.corpus import Corpus, Splits
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.storage.stage_state import StageState
from tools.experiments import comparison, equal_time

RIVALS = yaml.safe_load(Path(comparison.__file__).with_suffix(".yaml").read_bytes())
RIGHT = [f"this is sentence number {row} of all" for row in range(8)]
WRONG = ["this is not it at all"] * 8
DEV, BLEU = Corpus.from_pairs(zip(RIGHT, RIGHT, strict=True)), BleuConfig(tokenize="none")


def test_every_rival_has_the_same_warm_start_and_the_same_time_after_it():
    configs = comparison.rival_configs(RIVALS, "multi30k", {}, 3)
    stages = {name: list(stages_of(config).values()) for name, config in configs.items()}
    assert [sum(s.share for s in each) for each in stages.values()] == pytest.approx([1] * 5)
    warm_starts = [each[0] for name, each in stages.items() if name != "rnnsearch"]
    assert warm_starts == [warm_starts[0]] * 4
    assert {config.seed for config in configs.values()} == {3}
    assert [stages[name][-1].objective for name in ("paper", "contrastive")] == list(RIVALS)[-2:]


def test_nested_settings_keep_the_schedule():
    rivals = {"a": {"stages": {"introvnmt": {"beta": 1}}}, "b": {"stages.introvnmt.beta": 1}}
    nested, dotted = comparison.rival_configs(rivals, "multi30k", {}, 1).values()
    assert nested == dotted


@pytest.mark.parametrize(
    ("change", "lent"),
    [
        ({"stages.introvnmt.beta": 1}, ["rnnsearch", "vnmt"]),
        ({"stages.vnmt.free_nats": 1}, ["rnnsearch"]),
        ({"system": "vnmt"}, ["rnnsearch"]),
        ({"training.r_drop": 5}, []),
        ({"warm_start": False}, []),
    ],
)
def test_a_stage_is_lent_only_if_all_that_led_to_it_is_alike(change, lent, tmp_path, monkeypatch):
    monkeypatch.setattr(equal_time, "read_state", lambda _: StageState(finished=True))
    lender, borrower = comparison.rival_configs({"a": {}, "b": change}, "multi30k", {}, 1).values()
    for name in "a/rnnsearch", "a/vnmt", "a/introvnmt", "b":
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "a/config.yaml").write_text(to_yaml(lender))
    equal_time.borrow_stages(tmp_path / "b", borrower, comparison.SHARES[0])
    assert sorted(path.name for path in (tmp_path / "b").iterdir()) == lent


def test_a_long_pause_is_not_counted_as_training(monkeypatch):
    monkeypatch.setattr(equal_time.time, "process_time", iter([5, 6, 60, 62]).__next__)
    clock = equal_time.StepTime()
    assert [clock() for _ in range(3)] == [1, 1 + clock.LONGEST_STEP, 3 + clock.LONGEST_STEP]


def test_reranking_takes_its_weight_from_the_other_half():
    texts, scores = np.array([WRONG, RIGHT], object).T, np.tile([0, -0.1], (8, 1))
    helpful = np.tile([9.0, 0], (8, 1))
    assert comparison.reranked(texts, scores, helpful, DEV, BLEU) == RIGHT
    helpful[1::2] = 0  # only the even rows gain, and the odd rows cannot show them that
    assert comparison.reranked(texts, scores, helpful, DEV, BLEU) == WRONG


def test_a_row_sets_each_seed_against_the_control_s():
    def results(*seeds):
        return [{"dev": RIGHT, "test": lines, "steps": [10, 4]} for lines in seeds]

    own, control, empty = results(RIGHT, RIGHT), results(RIGHT, [""] * 8), Splits(DEV, DEV, DEV)
    cells = comparison.rival_cells(own, control, empty, "test", BLEU)
    assert (cells["Steps"], cells["By seed"]) == ("10 + 4", "100.00 100.00")
    assert (cells["Over control"], cells["p"]) == ("+50.00", "1.00 0.00")


@pytest.mark.slow
@pytest.mark.long
def test_rivals_share_the_stages_that_they_have_in_common(tmp_path, monkeypatch, capsys):
    # Each look at this clock takes a second, whatever the machine's speed.
    monkeypatch.setattr(comparison, "StepTime", lambda: itertools.count().__next__)
    sizes = {key: value for key, value in TINY.items() if not key.startswith("stages")}
    configs = comparison.rival_configs(RIVALS, "demo", sizes | {"max_minutes": 2}, 1)
    train_and_measure = functools.partial(
        comparison.train_and_measure, splits=demo_splits(40, 3), test=None
    )
    names = "vnmt", "paper", "contrastive"
    control, paper, ours = (
        train_and_measure(tmp_path / name, configs[name])["steps"] for name in names
    )
    trained = re.findall(r"^Training (.*) on ", capsys.readouterr().err, re.MULTILINE)
    assert trained == ["rnnsearch, vnmt", "vnmt, introvnmt", "introvnmt"]
    assert paper == pytest.approx(ours, abs=1)
    assert (control[0], control[1]) == (ours[0], pytest.approx(sum(ours[1:]), abs=8))
    monkeypatch.delattr(comparison, "train_stages")
    assert train_and_measure(tmp_path / "paper", configs["paper"])["steps"] == paper
