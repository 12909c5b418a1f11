"""`data.monolingual`: a backward model, its pairs, and a run that trains on them."""

import json
import shutil
from unittest import mock

import pytest

import tf_introvnmt
from tests.conftest import STORED
from tests.helpers import write_lines
from tests.training.stand_ins import skip_the_export
from tf_introvnmt import load_config
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.data.back_translations import Monolingual, back_translations_in
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.synthetic_pairs import SyntheticPairs
from tf_introvnmt.inference.translator import Hypothesis
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.training import back_translation, finishing, pair_writer
from tf_introvnmt.training.back_translation import BackwardRun, backward_run, translate_back
from tf_introvnmt.training.choices import with_chosen_settings
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.resolution import resolve_config

SPLITS = demo_splits(train=5, held_out=3)
MONOLINGUAL = {"data.monolingual": "mono.de", "max_minutes": 10}


def test_the_backward_model_is_the_first_stage_with_the_sides_exchanged(tmp_path):
    config, splits, _ = backward_run(load_config("multi30k", MONOLINGUAL), None, SPLITS, tmp_path)
    assert (list(stages_of(config)), config.data.langs) == (["rnnsearch"], ("de", "en"))
    assert (config.max_minutes, config.bleu.tokenize) == (pytest.approx(3), "none")
    assert list(splits.train.pairs()) == list(SPLITS.train.reversed().pairs())
    assert splits.dev.sources == SPLITS.dev.targets


def test_without_a_config_the_backward_model_is_sized_for_the_real_pairs_alone(tmp_path):
    asked = load_config(None, {"data.monolingual": "mono.de"})
    forward = with_chosen_settings(asked, asked.given, SPLITS, monolingual_lines=2_000_000)
    backward = backward_run(forward, asked.given, SPLITS, tmp_path).config
    assert (forward.model.embedding_size, backward.model.embedding_size) == (512, 128)
    assert backward.stage("rnnsearch").steps == 1000

    (tmp_path / "rnnsearch").mkdir()
    (tmp_path / "rnnsearch/last.npz").touch()
    assert backward_run(forward, None, SPLITS, tmp_path).config.model == backward.model


def test_a_budget_that_would_leave_no_time_for_training_is_refused(tmp_path):
    (tmp_path / "mono.de").write_text("Der Hund sieht die Katze.")
    settings = {"data.monolingual": str(tmp_path / "mono.de"), "max_minutes": 2}
    with pytest.raises(tf_introvnmt.UserError, match=r"Give --max_minutes=[4-7] or more"):
        tf_introvnmt.train(load_config("demo", settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_an_initial_model_learns_the_way_back_beside_its_own(stored_run, tmp_path):
    stage = stored_run / "vnmt"
    tuning = resolve_config(load_config("demo", {**MONOLINGUAL, "init_from": str(stage)}), stage)
    config, splits, _ = backward_run(tuning, None, SPLITS, tmp_path)
    assert (config.system, config.training.both_directions, splits) == ("vnmt", True, SPLITS)


def test_translating_stops_with_the_clock_and_resumes_at_the_next_line(tmp_path, monkeypatch):
    translator = mock.Mock(**{"manifest.has_both_directions": False})
    translator.n_best.side_effect = lambda lines, *_, **__: [[Hypothesis(x * 2, 0)] for x in lines]
    translator.qualities.side_effect = lambda lines, *_, **__: [[x != "b"] for x in lines]
    monkeypatch.setattr(back_translation, "load_translator", lambda _: translator)
    monkeypatch.setattr(pair_writer, "LINES_AT_ONCE", 2)
    backward = BackwardRun(load_config("demo"), SPLITS, tmp_path)
    (tmp_path / "introvnmt").mkdir()
    (tmp_path / "introvnmt/judge.npz").touch()
    synthetic = back_translations_in(tmp_path, Monolingual(5, "checksum"))

    translate_back("abcde", backward, synthetic, Clock(0))
    assert list(synthetic.sound_pairs(0)) == [("aa", "a"), ("bb", "b")]
    translate_back("abcde", backward, synthetic, Clock(None))
    assert [target for _, target in synthetic.sound_pairs(0.5)] == list("acde")


@pytest.mark.long
def test_a_run_that_is_stopped_while_translating_back_resumes_and_learns(tmp_path, monkeypatch):
    skip_the_export(monkeypatch)
    monkeypatch.setattr(pair_writer, "LINES_AT_ONCE", 200)
    english, german = zip(*demo_splits(train=2600).train.pairs(), strict=True)
    settings = {
        "system": "rnnsearch",
        "data.source": write_lines(tmp_path / "train.en", english[:2000]),
        "data.target": write_lines(tmp_path / "train.de", german[:2000]),
        "data.monolingual": write_lines(tmp_path / "mono.de", german[2000:]),
    }
    config = load_config("demo", settings)
    append = SyntheticPairs.append

    def append_and_stop(*arguments):
        append(*arguments)
        raise KeyboardInterrupt

    with mock.patch.object(SyntheticPairs, "append", append_and_stop):  # noqa: SIM117
        with pytest.raises(KeyboardInterrupt):
            tf_introvnmt.train(config, tmp_path / "run")
    backward_weights = (tmp_path / "run/backward/rnnsearch/best.npz").read_bytes()
    results = tf_introvnmt.train(config, tmp_path / "run")

    assert (tmp_path / "run/backward/rnnsearch/best.npz").read_bytes() == backward_weights
    lines = (tmp_path / "run/backward/pairs.jsonl").read_text("utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    remaining = iter(german[2000:])
    assert len(rows) == 600
    assert all(row["target"] in remaining for row in rows)  # each once, and in their order
    right = dict(zip(german, english, strict=True))
    assert sum(row["source"] == right[row["target"]] for row in rows) > 0.9 * len(rows)
    assert sum(row["quality"] > 0.5 for row in rows) > 0.9 * len(rows)
    assert results["stages"]["rnnsearch"]["greedy_dev_bleu"] > 50

    (tmp_path / "run/results.json").write_text("{}")
    monkeypatch.setattr(finishing, "finished_results", lambda *_: results)
    (tmp_path / "run/backward/pairs.jsonl").unlink()
    assert tf_introvnmt.train(config, tmp_path / "run") is results
    write_lines(tmp_path / "mono.de", german[:600])
    with pytest.raises(tf_introvnmt.UserError, match="monolingual text has changed"):
        tf_introvnmt.train(config, tmp_path / "run")


@pytest.mark.long
def test_a_pretrained_model_back_translates_without_a_config(tmp_path, monkeypatch):
    skip_the_export(monkeypatch)
    shutil.unpack_archive(STORED / "pretrained.zip", tmp_path)
    english, german = zip(*demo_splits(train=210).train.pairs(), strict=True)
    settings = {
        "init_from": str(tmp_path / "t5"),
        "system": "transformer",
        "data.source": write_lines(tmp_path / "train.en", english[:200]),
        "data.target": write_lines(tmp_path / "train.de", german[:200]),
        "data.monolingual": write_lines(tmp_path / "mono.de", german[200:]),
        "stages.transformer.steps": 2,
    }
    results = tf_introvnmt.train(load_config(None, settings), tmp_path / "run")
    assert results["stages"]["transformer"]["steps"] == 2
    assert len((tmp_path / "run/backward/pairs.jsonl").read_bytes().splitlines()) == 10
    assert Manifest.load(tmp_path / "run/backward/transformer").has_both_directions
    assert not Manifest.load(tmp_path / "run/transformer").has_both_directions
