"""What `evaluate` makes of blank references, other scripts and mistaken corpora."""

import json
import sys
from types import SimpleNamespace

import pytest

from tests.helpers import write_lines
from tf_introvnmt import api
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.cached_corpus import cache_corpus
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits

DEV = demo_splits(train=1, held_out=12).dev
ANSWERS = dict(DEV.pairs())


class PerfectTranslator:
    """It knows the translations of DEV, and finds any other pair unlikely."""

    def translate(self, sentences, **_):
        return [ANSWERS.get(sentence, "Nein.") for sentence in sentences]

    def score(self, sources, targets):
        return [
            SimpleNamespace(log_prob=-1.0 if ANSWERS.get(source) == target else -9.0, tokens=1)
            for source, target in zip(sources, targets, strict=True)
        ]


@pytest.fixture
def evaluate(stored_run, tmp_path, monkeypatch, capsys):
    """Runs the command on these lines, and gives the scores, or None, and the lines of stderr."""
    monkeypatch.setattr(api, "load", lambda *_: PerfectTranslator())

    def evaluate(sources, targets, *flags, model=stored_run / "introvnmt"):
        source = write_lines(tmp_path / "source", sources)
        target = write_lines(tmp_path / "target", targets)
        files = f"--model={model}", f"--source={source}", f"--target={target}"
        status = run(["evaluate", *files, "--format=json", *flags])
        out, err = capsys.readouterr()
        return json.loads(out)[0] if status == 0 else None, err.splitlines()

    return evaluate


def test_a_sound_corpus_gets_no_word(evaluate):
    scores, notes = evaluate([*DEV.sources, ""], [*DEV.targets, ""])
    assert (round(scores["BLEU"]["score"]), notes) == (100, [])


def test_blank_references_are_counted_and_change_no_score(evaluate):
    scores, (note,) = evaluate(DEV.sources, ["", " ", "\u200b", *DEV.targets[3:]])
    assert "3 of 12 sentences have blank references" in note
    assert scores == evaluate(DEV.sources[3:], DEV.targets[3:])[0]


def test_a_further_reference_makes_up_for_a_blank_one(evaluate, tmp_path):
    further = write_lines(tmp_path / "further", [DEV.targets[0], *[""] * 11])
    found = evaluate(DEV.sources, ["", *DEV.targets[1:]], f"--reference={further}")
    assert found == evaluate(DEV.sources, DEV.targets)


def test_a_corpus_without_any_reference_is_refused_before_a_model_is_loaded(evaluate, monkeypatch):
    monkeypatch.delattr(api, "load")
    scores, (message,) = evaluate(DEV.sources, [""] * 12)
    assert scores is None
    assert "Every reference in the corpus is blank" in message


def test_a_missing_mecab_is_named_before_a_model_is_loaded(evaluate, monkeypatch):
    monkeypatch.delattr(api, "load")
    monkeypatch.setitem(sys.modules, "MeCab", None)
    scores, (message,) = evaluate(DEV.sources, DEV.targets, "--tokenize=ja-mecab")
    assert scores is None
    assert "pip install 'sacrebleu[ja]'" in message


def test_swapped_languages_are_named(evaluate):
    _, (warning,) = evaluate(DEV.targets, DEV.sources)
    assert "the corpus seem to be swapped" in warning


def test_the_source_given_as_a_reference_is_named(evaluate, tmp_path):
    _, (warning,) = evaluate(DEV.sources, DEV.sources)
    assert "the corpus are the same text" in warning
    _, (warning,) = evaluate(DEV.sources, DEV.targets, f"--reference={tmp_path / 'source'}")
    assert f"--reference={tmp_path / 'source'} are the same text" in warning


@pytest.mark.parametrize("dev_is_held_out", [False, True])
def test_the_training_set_is_recognized(dev_is_held_out, evaluate, run_copy):
    record = json.loads((run_copy / "run.json").read_text())
    hold = record["config"]["data"]["held_out"], record["config"]["seed"]
    trained, _ = cache_corpus(DEV.pairs, None, hold if dev_is_held_out else None)
    record["corpus_sha256"]["train"] = trained.fingerprint()
    (run_copy / "run.json").write_text(json.dumps(record))

    _, (warning,) = evaluate(DEV.sources, DEV.targets, model=run_copy / "introvnmt")
    assert "was trained on the corpus" in warning
    other = Corpus.from_pairs(demo_splits(train=1, held_out=12).test.pairs())
    assert evaluate(other.sources, other.targets, model=run_copy / "introvnmt")[1] == []
