import sys

import pytest

from tools.bench import waiting

pytestmark = pytest.mark.slow


@pytest.fixture
def stand_in(monkeypatch):
    """Puts a program in the place of `introvnmt`. It finds its flags in `flags`."""

    def stand_in(program):
        start = "import sys; flags = dict(flag[2:].split('=') for flag in sys.argv[2:])\n"
        monkeypatch.setattr(waiting, "COMMAND", [sys.executable, "-c", start + program])

    return stand_in


@pytest.mark.parametrize(
    ("command", "files"), [("translate", ["input"]), ("score", ["source", "target"])]
)
def test_a_command_gets_files_of_the_wanted_size(command, files, stand_in, capfd):
    stand_in(f"for name in {files}: print(open(flags[name]).read().split(), file=sys.stderr)")
    figures = waiting.time_file(command, "model", ["a", "b"], 3)
    assert capfd.readouterr().err == "['a', 'b', 'a']\n" * len(files)
    assert 0.001 < figures["peak_memory_gb"] < 100


def test_a_command_that_fails_gives_no_figure(stand_in):
    stand_in("sys.exit(1)")
    with pytest.raises(SystemExit, match=r"introvnmt translate .* failed"):
        waiting.time_file("translate", "model", ["a"], 1)
    with pytest.raises(SystemExit, match="gave no line"):
        waiting.first_line_seconds("model", "input")
