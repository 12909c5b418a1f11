import sys

import pytest

from tools.bench import tenfold, waiting

pytestmark = pytest.mark.slow


@pytest.fixture
def stand_in(monkeypatch):
    """Puts a program in the place of `introvnmt`. It finds its flags in `flags`."""

    def stand_in(program):
        start = "import sys; flags = dict(flag[2:].split('=') for flag in sys.argv[2:])\n"
        monkeypatch.setattr(waiting, "COMMAND", [sys.executable, "-c", start + program])

    return stand_in


@pytest.mark.parametrize(
    ("job", "files"), [("translate", ["input"]), ("score", ["source", "target"])]
)
def test_a_command_gets_the_lines_as_files(job, files, stand_in, capfd):
    stand_in(f"for name in {files}: print(open(flags[name]).read().split(), file=sys.stderr)")
    figures = tenfold.time_job(tenfold.JOBS[job], "model", ["a", "b"])
    assert capfd.readouterr().err == "['a', 'b']\n" * len(files)
    assert 0.001 < figures["peak_memory_gb"] < 100


def test_the_lines_differ_however_often_a_real_one_is_repeated():
    real = ["a b", "a b", "c d"]
    assert tenfold.distinct_lines(real, 4) == ["a b", "c d", "a d", "c b"]
    with pytest.raises(SystemExit, match="too few lines"):
        tenfold.distinct_lines(real, 5)


def test_a_command_that_fails_gives_no_figure(stand_in):
    stand_in("sys.exit(1)")
    with pytest.raises(SystemExit, match=r"introvnmt translate .* failed"):
        tenfold.time_job(tenfold.JOBS["translate"], "model", ["a"])
    with pytest.raises(SystemExit, match="gave no line"):
        waiting.first_line_seconds("model", "input")
