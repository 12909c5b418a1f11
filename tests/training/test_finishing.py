"""The end of a run, when it is cut short, and what `train` then prints."""

import pytest

from tests.stored_results import change_state, write_results
from tf_introvnmt.cli import main
from tf_introvnmt.report import page
from tf_introvnmt.serving import export
from tf_introvnmt.training import finishing


def train(run):
    return main.run(["train", f"--config={run / 'config.yaml'}", f"--run_dir={run}"])


def test_a_kill_during_the_report_is_made_up_for(run_copy, monkeypatch, capsys):
    def killed(*_):
        raise KeyboardInterrupt

    change_state(run_copy / "introvnmt", finished=True)
    monkeypatch.setattr(finishing, "calibrate_stage", lambda *_: None)
    (run_copy / "report.html").write_text("Of the run before it was finished")
    final = {"beam_size": 5, "scores": {}, "samples": []}
    monkeypatch.setattr(finishing, "_export_and_score", lambda *_: (run_copy / "x", None, final))
    monkeypatch.setattr(finishing, "load_translator", lambda stage: stage.name)
    monkeypatch.setattr(page, "render", killed)
    assert train(run_copy) == 130
    results = (run_copy / "results.json").read_bytes()

    monkeypatch.setattr(page, "render", lambda _, last, *__: last.encode())
    assert train(run_copy) == 0
    assert (run_copy / "report.html").read_text() == "introvnmt"
    assert (run_copy / "results.json").read_bytes() == results
    assert "Report: " in capsys.readouterr().out


@pytest.mark.parametrize("cause", ["No space left on device", "File too large"])
def test_an_export_that_cannot_be_written_is_one_message(cause, run_copy, monkeypatch, capsys):
    def fail_halfway(_stage, folder, *_):
        folder.mkdir()
        raise export.tf.errors.OutOfRangeError(None, None, f"{folder}; {cause} [Op:SaveV2]")

    change_state(run_copy / "introvnmt", finished=True)
    monkeypatch.setattr(finishing, "calibrate_stage", lambda *_: None)
    monkeypatch.setattr(export, "write_saved_model", fail_halfway)
    assert train(run_copy) == 1
    assert f"export: {cause}. Nothing was published" in capsys.readouterr().err
    assert [path.name for path in (run_copy / "export").iterdir()] == ["1"]
    assert not (run_copy / "results.json").exists()


def test_escapes_in_the_samples_are_shown_as_text(run_copy, capsys):
    write_results(run_copy, samples=[{"source": "A \x1b]0;dog\x07."}])
    (run_copy / "report.html").touch()
    assert train(run_copy) == 0
    assert r"A \x1b]0;dog\x07." in capsys.readouterr().out


def test_an_earlier_stage_that_cannot_be_loaded_costs_only_the_report(run_copy, capsys):
    write_results(run_copy)
    (run_copy / "rnnsearch/source.model").unlink()
    assert train(run_copy) == 0
    assert "finished, but has no report" in capsys.readouterr().err
