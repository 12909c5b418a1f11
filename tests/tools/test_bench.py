import json
import sys

import pytest

from tools.bench.compare import headline_ratios
from tools.bench.contest import contestants, take_turns
from tools.bench.recurrent import ratios
from tools.bench.turns import START_UP_STEPS

TOY = """
from tools.bench.turns import Turns
turns = Turns()
for step in range(turns.total_steps):
    print("a toolkit's own chatter")
    turns.step(step)
turns.search(lambda: ["ein Satz"], parameters=7)
"""


def test_a_turn_counts_its_own_steps_and_neither_start_up_nor_fitting(tmp_path):
    (tmp_path / "plan.json").write_text(json.dumps({"rounds": 2, "steps": 3, "fit_steps": 5}))
    with contestants({"toy": [sys.executable, "-c", TOY]}, tmp_path) as everyone:
        reports = take_turns(everyone, 2)["toy"]
        fitted, searched = everyone["toy"].turn(), everyone["toy"].turn()
    steps = range(START_UP_STEPS, START_UP_STEPS + 6)
    assert [report["tokens"] for report in reports] == [sum(steps[:3]), sum(steps[3:])]
    assert (fitted["parameters"], searched["translations"]) == (7, ["ein Satz"])


def test_a_contestant_that_fails_is_named_with_its_error(tmp_path):
    command = [sys.executable, "-c", "import no_such_toolkit"]
    with (
        pytest.raises(SystemExit, match=r"(?s)toy stopped.*no_such_toolkit"),
        contestants({"toy": command}, tmp_path),
    ):
        pass


def test_ratios_are_taken_within_a_round():
    trained = {"rnnsearch": [60, 10, 40], "same_widths": [1, 1, 1], "float32": [30, 5, 20]}
    trained |= {"vnmt": [6, 4, 2], "introvnmt": [3, 2, 1]}
    trained |= {"joeynmt": [10, 10, 5], "opennmt_tf": [20, 5, 40]}
    searched = {"rnnsearch": [12], "same_widths": [6], "joeynmt": [3], "opennmt_tf": [2]}
    found = ratios(trained, searched)
    assert found["train_vs_joeynmt"] == {"median": 6, "min": 1, "max": 8}
    wanted = {"train_vs_opennmt_tf": 2, "train_float32_vs_opennmt_tf": 1, "intro_step_vs_vnmt": 2}
    wanted |= {"decode_vs_joeynmt": 4, "decode_vs_opennmt_tf": 6}
    assert {key: found[key]["median"] for key in wanted} == wanted


@pytest.mark.parametrize(("students_bleu", "wanted"), [(29.0, {"median": 3}), (28.4, None)])
def test_the_headline_has_our_worse_model_and_only_a_student_that_is_good_enough(
    students_bleu, wanted
):
    def ratios_of(decode, latency):
        medians = {"decode": decode, "decode_int8": 1, "latency": latency, "latency_int8": 1}
        return {key: {"median": median} for key, median in medians.items()}

    bleus = {"student": {"bleu": students_bleu}, "int8": {"bleu": 30}}
    small = {"ratios": ratios_of(2, 0.5) | {"student": {"median": 3}}, "contestants": bleus}
    found = headline_ratios({"small": small, "t5": {"ratios": ratios_of(1.5, 0.9)}})
    assert found["decode_vs_ctranslate2"] == {"median": 1.5}
    assert found["latency_vs_ctranslate2"] == {"median": 0.5}
    assert found.get("student_vs_ctranslate2") == wanted
