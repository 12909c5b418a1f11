"""How `translate` reads and writes, with a stand-in for the model."""

import concurrent.futures
import gzip
import json
import os
import select
import signal
import subprocess
import sys
import threading

import pytest

from tests.helpers import write_lines
from tf_introvnmt import api
from tf_introvnmt.cli import source_chunks
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference.translator import Hypothesis, warned_hypothesis

PATIENCE = 60  # seconds, after which a test that hangs fails


class Shouter:
    """Translates into capitals, notes the size of each chunk, and fails at the line 'fail'."""

    def __init__(self):
        self.chunks = []

    def n_best(self, lines, n, **_):
        self.chunks.append(len(lines))
        if "fail" in lines:
            raise UserError("The server is down.")
        return [[Hypothesis(line.upper(), 0.0)] * n for line in lines]

    sample = n_best


@pytest.fixture
def model(tmp_path, monkeypatch):
    shouter = Shouter()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(api, "load", lambda *_, **__: shouter)
    return shouter


def translate(*flags):
    return run(["translate", "--model=shouter", *flags])


def pipe_of(path, content):
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=[content], daemon=True).start()
    return path


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    "line",
    [
        "translate --model=run --input=text --output=text",
        "translate --model=run --input=text --output=run/introvnmt/best.npz.link",
        "translate --model=run/export --input=text --output=run/export/1/variables/variables.index",
        "report --run_dir=run --source=text --target=text --output=text",
        "report --run_dir=run --output=run/introvnmt/source.model",
    ],
)
def test_an_input_is_refused_as_the_output_before_a_model_loads(
    line, run_copy, monkeypatch, capsys
):
    monkeypatch.chdir(run_copy.parent)
    monkeypatch.delattr(api, "load")
    write_lines(run_copy.parent / "text", ["The dog sees you."])
    (run_copy / "introvnmt/best.npz.link").symlink_to("best.npz")
    output = run_copy.parent / line.partition("--output=")[2]
    before = output.read_bytes()
    assert run(line.split()) == 1
    assert "is the same file as" in capsys.readouterr().err
    assert output.read_bytes() == before


@pytest.mark.parametrize("line", ["translate --input=text", "score --source=text --target=b"])
def test_standard_output_is_not_appended_to_an_input(line, model, tmp_path, capsys):
    write_lines(tmp_path / "text", ["a"])
    with (tmp_path / "text").open("a") as appended, pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", appended)
        assert run([*line.split(), "--model=shouter"]) == 1
    assert "Standard output is the same file as the input text" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("--n_best=1", "A.\tB. C. D. E.\n  \n\n"),
        ("--n_best=2", "A. B. C. D. E.\tA. B. C. D. E.\n  \n\n"),
        ("--samples=2", "A. B. C. D. E.\tA. B. C. D. E.\n  \n\n"),
    ],
)
def test_a_translation_adds_no_line_and_no_column(flag, expected, model, tmp_path, capsys):
    write_lines(tmp_path / "in", ["a.\tb.\u2028c.\x0cd.\x85e.", "  ", ""])
    assert translate("--input=in", flag) == 0
    assert capsys.readouterr().out == expected


def test_json_lines_hold_the_exact_text(model, tmp_path, capsys):
    line = "a.\tb.\u2028c.\x0cd.\x85e.\x1b[0m"
    write_lines(tmp_path / "in", [line])
    assert translate("--input=in", "--format=jsonl") == 0
    (row,) = capsys.readouterr().out.splitlines()
    assert json.loads(row) == {
        "source": line,
        "translations": [line.upper()],
        "scores": [0],
        "warnings": [],
    }


@pytest.mark.parametrize("is_stdin", [False, True])
def test_each_line_of_an_open_pipe_is_answered(is_stdin, model, monkeypatch):
    (asked, ask), (answers, answer) = os.pipe(), os.pipe()
    with os.fdopen(asked) as stdin, concurrent.futures.ThreadPoolExecutor() as pool:
        monkeypatch.setattr(sys, "stdin", stdin)
        source = "-" if is_stdin else f"/dev/fd/{asked}"
        status = pool.submit(translate, f"--input={source}", f"--output=/dev/fd/{answer}")
        with os.fdopen(ask, "wb", buffering=0) as questions:
            for line in b"one\n", b"\n", b"two\n":
                questions.write(line)
                assert select.select([answers], [], [], PATIENCE)[0]
                assert os.read(answers, 100) == line.upper()
        assert status.result(PATIENCE) == 0
    os.close(answers)
    os.close(answer)


@pytest.mark.parametrize("is_pipe", [False, True])
def test_a_file_and_a_fast_pipe_fill_their_chunks(is_pipe, model, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(source_chunks, "PIPE_WAIT_SECONDS", PATIENCE)  # however busy the machine
    text = "".join(f"line {number}\n" for number in range(70))
    if is_pipe:
        pipe_of(tmp_path / "in", text.encode())
    else:
        (tmp_path / "in").write_text(text)
    assert translate("--input=in", "--batch_size=2") == 0
    assert (model.chunks, capsys.readouterr().out) == ([2, 32, 32, 4], text.upper())


@pytest.mark.parametrize("bad", [b"\xff", b"a" * (MAX_LINE_CHARACTERS + 1)], ids=["byte", "long"])
@pytest.mark.parametrize("source", ["in", "-"])
def test_a_files_bad_line_is_found_before_any_work(
    bad, source, model, tmp_path, monkeypatch, capsys
):
    (tmp_path / "in").write_bytes(b"good\n" * 1500 + bad + b"\n")
    with (tmp_path / "in").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert translate(f"--input={source}", "--output=out") == 1
    assert "Line 1501" in capsys.readouterr().err.replace(",", "")
    assert (model.chunks, names(tmp_path)) == ([], ["in"])


def test_a_redirected_file_is_read_from_where_it_stands(model, tmp_path, monkeypatch, capsys):
    write_lines(tmp_path / "in", ["heading", "one", "two"])
    with (tmp_path / "in").open("rb", buffering=0) as stdin:
        stdin.readline()
        monkeypatch.setattr(sys, "stdin", stdin)
        assert translate() == 0
    assert capsys.readouterr().out == "ONE\nTWO\n"


def test_the_work_before_a_pipes_bad_line_is_kept(model, tmp_path, capsys):
    pipe_of(tmp_path / "in", b"good\n" * 1500 + b"\xff\n")
    for name in "out.gz", "unfinished-out.gz":
        (tmp_path / name).write_text("old")
    assert translate("--input=in", "--output=out.gz") == 1
    kept = tmp_path / "unfinished-2-out.gz"
    assert capsys.readouterr().err.endswith(f"up to line 1,500 are in {kept}.\n")
    assert gzip.decompress(kept.read_bytes()) == b"GOOD\n" * 1500
    assert [(tmp_path / name).read_text() for name in ("out.gz", "unfinished-out.gz")] == [
        "old"
    ] * 2
    assert len(names(tmp_path)) == 4


def test_a_failure_midway_says_how_far_the_output_goes(model, tmp_path, capsys):
    write_lines(tmp_path / "in", ["good"] * 20 + ["fail"])
    assert translate("--input=in", "--batch_size=1") == 1
    assert capsys.readouterr() == (
        "GOOD\n" * 17,
        "Error: The server is down. The translations up to line 17 are in standard output.\n",
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_draft(number, model, tmp_path, monkeypatch):
    def load(*_, **__):
        assert len(names(tmp_path)) == 2  # the draft is there
        try:
            signal.raise_signal(number)
        except BaseException as error:
            signal.raise_signal(number)  # as `timeout` repeats it
            raise ImportError from error  # as a library that is loading reports it

    monkeypatch.setattr(api, "load", load)
    write_lines(tmp_path / "in", ["private"])
    before = signal.signal(number, signal.SIG_DFL)
    try:
        assert translate("--input=in", "--output=out") == 128 + number
    finally:
        assert signal.signal(number, before) == signal.SIG_DFL
    assert names(tmp_path) == ["in"]


def test_a_hangup_that_nohup_ignores_stays_ignored(model, tmp_path, monkeypatch):
    monkeypatch.setattr(api, "load", lambda *_, **__: signal.raise_signal(signal.SIGHUP) or model)
    write_lines(tmp_path / "in", ["a"])
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        assert translate("--input=in", "--output=out") == 0
    finally:
        signal.signal(signal.SIGHUP, before)


# A model that fails, or whose search no signal can break into and never ends.
STUCK_PROGRAM = """
import signal, threading, types
from tf_introvnmt import api
from tf_introvnmt.cli.main import main
from tf_introvnmt.errors import UserError

def n_best(lines, n, **_):
    if lines == ["fail"]:
        raise UserError("It failed.")
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
    print("searching", flush=True)
    threading.Event().wait()

signal.signal(signal.SIGINT, signal.default_int_handler)
api.load = lambda *_, **__: types.SimpleNamespace(n_best=n_best)
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "status"), [(None, 1), (signal.SIGINT, 130), (signal.SIGTERM, 143)]
)
def test_the_process_ends_though_its_pipe_is_open(number, status, tmp_path):
    flags = "--model=stuck", f"--output={tmp_path / 'out'}"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", STUCK_PROGRAM, "translate", *flags]
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            print("private" if number else "fail", file=process.stdin, flush=True)
            if number:
                assert process.stdout.readline() == "searching\n"
                process.send_signal(number)
            assert process.wait(PATIENCE) == status
        finally:
            process.kill()
        assert process.stderr.read() == ("" if number else "Error: It failed.\n")
    assert names(tmp_path) == []


def test_a_warning_goes_to_stderr_with_its_line_or_into_the_json_row(model, tmp_path, capsys):
    def n_best(lines, n, **_):
        return [[warned_hypothesis(line, 0.0, "Check it.\n" * (line == "b"))] for line in lines]

    model.n_best = n_best
    path = write_lines(tmp_path / "in", ["a", "b"])
    assert translate(f"--input={path}") == 0
    assert capsys.readouterr() == ("a\nb\n", "Warning: Line 2: Check it.\n")
    assert translate(f"--input={path}", "--format=jsonl") == 0
    out, err = capsys.readouterr()
    warnings = [json.loads(row)["warnings"] for row in out.splitlines()]
    assert (warnings, err) == ([[], ["Check it."]], "")


@pytest.mark.slow
@pytest.mark.long
def test_a_glossary_is_read_by_the_models_languages_and_used(stored_run, tmp_path, capsys):
    terms = write_lines(tmp_path / "terms.csv", ["de;en", "Köter;dog"])
    path = write_lines(tmp_path / "in", ["The Dog sees you."])
    assert (
        run(["translate", f"--model={stored_run}", f"--input={path}", f"--glossary={terms}"]) == 0
    )
    assert "Köter" in capsys.readouterr().out
