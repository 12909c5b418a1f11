"""Every tool starts on today's package."""

import importlib
import runpy
import sys
from pathlib import Path

import pytest
from absl import app, flags
from absl.testing import flagsaver

ROOT = Path(__file__).parents[2]
FILES = sorted(
    path for part in ("bench", "experiments") for path in ROOT.glob(f"tools/{part}/*.py")
)
COMMANDS = [path for path in FILES if "app.run(main)" in path.read_text(encoding="utf-8")]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


@pytest.mark.parametrize("name", [module_name(path) for path in FILES])
def test_importing_a_tool_defines_no_flag_that_would_clash_with_another_tools(name):
    importlib.import_module(name)
    assert name not in flags.FLAGS.flags_by_module_dict()


@pytest.mark.filterwarnings("ignore:.*found in sys.modules:RuntimeWarning")
@pytest.mark.parametrize("name", [module_name(path) for path in COMMANDS])
def test_help_says_what_a_tool_does_and_lists_its_flags(name, monkeypatch, capsys):
    app.define_help_flags()
    # The real `run` would also take over this process's logging.
    monkeypatch.setattr(app, "run", lambda _: flags.FLAGS([sys.argv[0], "--help"]))
    with flagsaver.flagsaver(), pytest.raises(SystemExit):
        runpy.run_module(name, run_name="__main__", alter_sys=True)
    printed = capsys.readouterr().out
    assert printed.startswith(importlib.import_module(name).__doc__.splitlines()[0])
    assert "\n  --" in printed.partition("\nflags:")[2]
