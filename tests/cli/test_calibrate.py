import shutil

import numpy as np
import pytest

import tf_introvnmt
from tests.conftest import unpack_stored_run
from tests.helpers import save_tiny_stage, write_lines
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.errors import UserError
from tf_introvnmt.quality import matcher_training
from tf_introvnmt.storage.folders import is_calibrated

pytestmark = pytest.mark.slow


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_model_of_format_1_gets_a_judge_and_keeps_every_file(tmp_path, monkeypatch):
    monkeypatch.setattr(matcher_training, "MAX_STEPS", 200)
    stored = unpack_stored_run(tmp_path, 1)
    before = files_of(stored)
    assert not is_calibrated(stored / "introvnmt")
    assert run(["calibrate", f"--model={stored}"]) == 0
    after = files_of(stored)
    assert after.pop(stored / "introvnmt/judge.npz")
    assert after == before
    assert is_calibrated(stored / "introvnmt")

    # A model of one direction, which finds a word that is left out by E's verdicts alone.
    pairs = [(x, y) for x, y in demo_splits().test.pairs() if "dog" in x and "king" not in x]
    sources = [x for x, _ in pairs] + [x.replace("dog", "king") for x, _ in pairs]
    scores = tf_introvnmt.load(stored).score(sources, [y for _, y in pairs] * 2)
    sound, faulty = np.reshape([score.quality for score in scores], [2, -1])
    assert np.mean(sound > faulty) > 0.9
    riskiest = [max(score.source_words, key=lambda word: word.risk) for score in scores]
    assert np.mean(["king" in word.text for word in riskiest[len(pairs) :]]) > 0.8


@pytest.mark.parametrize(
    ("model", "flags", "message"),
    [
        ("rnnsearch", [], "has no z"),
        ("export", [], "is an export"),
        ("../alone", [], "is not inside a run"),
        ("introvnmt", ["--dev_corpus={few}"], "and there are 1 and 20,000"),
        ("introvnmt", ["--corpus={few}", "--dev_corpus={few}"], "A judge needs 20 different"),
    ],
)
def test_what_cannot_be_calibrated_is_one_message(model, flags, message, run_copy, capsys):
    few = write_lines(run_copy.parent / "few.tsv", ["The dog.\tDer Hund."] * 30)
    shutil.copytree(run_copy / "introvnmt", run_copy.parent / "alone")
    flags = [flag.format(few=few) for flag in flags]
    assert run(["calibrate", f"--model={run_copy / model}", *flags]) == 1
    assert message in capsys.readouterr().err
    assert not list(run_copy.parent.rglob("judge.npz"))


@pytest.mark.long
def test_a_judge_that_is_fitted_on_misaligned_pairs_replaces_none(tmp_path, capsys):
    stored = unpack_stored_run(tmp_path, "4_judged")
    before = files_of(stored)
    dev = demo_splits().dev
    rows = map("\t".join, zip(dev.sources[:100], dev.targets[100:], strict=False))
    misaligned = write_lines(tmp_path / "dev.tsv", rows)
    assert run(["calibrate", f"--model={stored}", f"--dev_corpus={misaligned}"]) == 1
    assert "too low to replace the judge" in capsys.readouterr().err
    assert files_of(stored) == before


def test_a_damaged_judge_or_another_model_s_is_refused(judged_run, run_copy):
    judge = run_copy / "introvnmt/judge.npz"
    judge.write_bytes((judged_run / "vnmt/judge.npz").read_bytes()[:-50])
    with pytest.raises(UserError, match=r"judge\.npz is missing or damaged"):
        tf_introvnmt.load(run_copy)
    shutil.copy(judged_run / "vnmt/judge.npz", judge)
    with pytest.raises(UserError, match=r"other vocabularies.*introvnmt calibrate"):
        tf_introvnmt.load(run_copy)


@pytest.mark.long
@pytest.mark.parametrize(
    ("system", "settings"),
    [
        ("aevnmt", {}),
        ("vrnmt", {}),
        ("sdec", {}),
        ("vnmt_transformer", {}),
        ("vnmt", {"text.target_unit": "characters"}),
    ],
)
def test_every_kind_of_model_with_z_takes_a_judge(system, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(matcher_training, "MAX_STEPS", 5)
    save_tiny_stage(tmp_path, system, settings)
    corpus = write_lines(tmp_path / "pairs.tsv", map("\t".join, demo_splits(1, 40).dev.pairs()))
    flags = f"--model={tmp_path}", f"--corpus={corpus}", f"--dev_corpus={corpus}"
    assert run(["calibrate", *flags]) == 0
    (score,) = tf_introvnmt.load(tmp_path).score(["The dog sees you."], ["Der Hund sieht dich."])
    assert 0 < score.quality < 1
    assert all(0 < word.risk < 1 for word in score.source_words)
