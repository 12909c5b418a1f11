"""`distill`: the teacher's corpus, the student's first weights, and a whole run."""

import json
import shutil
from unittest import mock

import numpy as np
import pytest

import tf_introvnmt
from tests.conftest import STORED
from tests.helpers import save_tiny_stage, write_lines
from tests.training.stand_ins import skip_the_export
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.synthetic_pairs import SyntheticPairs
from tf_introvnmt.inference.translator import Hypothesis
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import load_weights
from tf_introvnmt.training import distillation, pair_writer, teaching
from tf_introvnmt.training.student import write_student
from tf_introvnmt.training.teaching import Lesson


def test_each_source_is_taught_once_and_none_that_is_held_out_blank_or_too_long():
    sources = ["a b", " ", "a  b ", "in dev", "c", "far too many words"]
    lesson = Lesson(Corpus(sources, [""] * 6), Corpus(["in  dev"], ["x"]), None)
    assert list(lesson.sources(max_words=3)) == ["a b", "c"]


def test_a_student_has_the_first_and_the_last_decoder_layer_and_no_z(tmp_path):
    save_tiny_stage(tmp_path, "vnmt_transformer", {"model.transformer.decoder_layers": 4})
    write_student(tmp_path, tmp_path / "student", decoder_layers=None)
    teacher, student = load_weights(tmp_path), load_weights(tmp_path / "student")
    assert Manifest.load(tmp_path / "student").system == "transformer"
    assert not any("latent" in name or "attention_2" in name for name in student)
    for name, weight in student.items():
        its_name = name.replace("_1/", "_3/") if "/decoder/" in name else name
        np.testing.assert_array_equal(weight, teacher[its_name], err_msg=name)
    with pytest.raises(tf_introvnmt.UserError, match="has only 4"):
        write_student(tmp_path, tmp_path / "deeper", decoder_layers=5)


@pytest.fixture
def distill(judged_run, tmp_path, monkeypatch):
    """Runs the command with a teacher that shouts, and stops before the student's training."""
    teacher = mock.Mock()
    teacher.n_best.side_effect = lambda lines, *_, **__: [[Hypothesis(x.upper(), 0)] for x in lines]
    teacher.qualities.side_effect = lambda lines, *_, **__: [[x != "bad"] for x in lines]
    monkeypatch.setattr(teaching, "load_translator", lambda *_: teacher)
    monkeypatch.setattr(teaching, "speed_and_bleu", lambda *_: {})
    monkeypatch.setattr(distillation, "_write_first_weights", mock.Mock())
    monkeypatch.setattr(distillation, "train_run", mock.Mock(side_effect=KeyboardInterrupt))
    monkeypatch.setattr(pair_writer, "LINES_AT_ONCE", 2)

    def command(lines, *flags):
        source = write_lines(tmp_path / "text.en", lines)
        folders = f"--model={judged_run}", f"--run_dir={tmp_path / 'run'}"
        return run(["distill", f"--source={source}", *folders, *flags])

    command.teacher = teacher
    return command


def test_the_teacher_resumes_and_its_judge_filters(distill, tmp_path):
    lines = ["one", "bad", "two", "three"]
    append = SyntheticPairs.append

    def append_and_stop(*arguments):
        append(*arguments)
        raise KeyboardInterrupt

    with mock.patch.object(SyntheticPairs, "append", append_and_stop):
        distill(lines)
    distill(lines, "--max_minutes=10")
    assert [call.args[0] for call in distill.teacher.n_best.mock_calls] == [lines[:2], lines[2:]]
    folder = tmp_path / "run/teacher"
    train, dev = ((folder / f"{split}.target").read_text().split() for split in ("train", "dev"))
    assert (sorted(train + dev), len(dev)) == (["ONE", "THREE", "TWO"], 1)

    config = distillation.train_run.call_args.args[0]
    assert (config.system, config.first_stage) == ("introvnmt", "rnnsearch")
    assert (config.search.beam_size, config.data.source) == (1, str(folder / "train.source"))
    assert config.max_minutes == 10


def test_text_that_the_judge_keeps_nothing_of_is_explained(distill, capsys):
    assert distill(["bad"]) == 1
    assert "keeps 0 of its 1 translations. Check that the text" in capsys.readouterr().err


def test_other_text_and_another_run_are_refused(distill, run_copy, capsys):
    assert distill(["one", "two"]) == 1  # `run_copy` lies in that folder
    assert "is not a student's" in capsys.readouterr().err
    shutil.rmtree(run_copy)
    assert distill([" "]) == 1
    assert "nothing to translate" in capsys.readouterr().err
    assert distill(["one", "two"], "--set=model.decoder_size=8") == 1
    assert "which decides model.decoder_size" in capsys.readouterr().err
    distill(["one", "two"])
    assert run(["train", "--config=demo", f"--run_dir={run_copy}"]) == 1
    assert "not a run's" in capsys.readouterr().err
    assert distill(["one", "three"]) == 1
    assert "its teacher, glossary or text has changed" in capsys.readouterr().err


@pytest.mark.long
def test_a_student_follows_its_teacher_and_has_its_glossary_and_a_judge(judged_run, tmp_path):
    source = write_lines(tmp_path / "text.en", demo_splits(train=900).train.sources)
    terms = write_lines(tmp_path / "terms.tsv", ["en\tde", "zebra\tStreifenpferd", "horse\tRoss"])
    folder = tmp_path / "run"
    flags = [f"--model={judged_run}", f"--source={source}", f"--glossary={terms}"]
    assert run(["distill", *flags, f"--run_dir={folder}"]) == 0

    figures = json.loads((folder / "results.json").read_bytes())["distillation"]
    assert (figures["teacher"]["bleu"], figures["student"]["beam_size"]) == (pytest.approx(100), 1)
    assert figures["student"]["bleu"] > 70
    assert "Ross" in (folder / "teacher/train.target").read_text("utf-8")
    assert "Beside its teacher" in (folder / "report.html").read_text("utf-8")
    student = tf_introvnmt.load(folder / "export")
    assert "Streifenpferd" in student.translate(["The zebra sees the cat."])[0]
    assert student.manifest.has_judge
    assert run(["distill", *flags, f"--run_dir={folder}"]) == 0


@pytest.mark.long
def test_a_pretrained_model_teaches_a_shallower_one(tmp_path, monkeypatch):
    skip_the_export(monkeypatch)
    monkeypatch.setattr("tf_introvnmt.cli.distill.print_results", mock.Mock())
    shutil.unpack_archive(STORED / "pretrained.zip", tmp_path)
    english, german = zip(*demo_splits(train=40).train.pairs(), strict=True)
    flags = [
        f"--model={tmp_path / 't5'}",
        f"--source={write_lines(tmp_path / 'text.en', english)}",
        f"--target={write_lines(tmp_path / 'text.de', german)}",
        "--set=system=transformer",
        "--set=stages.transformer.steps=2",
        "--set=model.transformer.decoder_layers=1",
    ]
    assert run(["distill", *flags, f"--run_dir={tmp_path / 'run'}"]) == 0
    student = Manifest.load(tmp_path / "run/transformer")
    assert (student.model.transformer.decoder_layers, student.origin.name) == (1, "t5")
