"""Where `report` writes, with stand-ins for the models and the page."""

import json

import pytest

from tests.helpers import write_lines
from tf_introvnmt import api
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.report import page


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch):
    monkeypatch.setattr(api, "load", lambda *_: None)
    monkeypatch.setattr(page, "check_corpus", lambda *_: None)
    monkeypatch.setattr(page, "render", lambda *_, **__: b"<html>")


def test_the_file_that_the_runs_dev_set_is_read_from_is_refused(run_copy, tmp_path, capsys):
    dev = write_lines(tmp_path / "dev", [f"{x}\t{y}" for x, y in demo_splits().dev.pairs()])
    record = json.loads((run_copy / "run.json").read_text())
    record["config"]["data"]["dev_corpus"] = dev
    (run_copy / "run.json").write_text(json.dumps(record))
    assert run(["report", f"--run_dir={run_copy}", f"--output={dev}"]) == 1
    assert "is the same file as" in capsys.readouterr().err


def test_a_page_on_standard_output_is_not_followed_by_its_name(stored_run, capfd):
    assert run(["report", f"--run_dir={stored_run}", "--output=/dev/stdout"]) == 0
    assert capfd.readouterr().out == "<html>"
