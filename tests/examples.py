"""Runs the manual's code blocks as they are written, in this process and the working directory."""

import contextlib
import io
import re
import shlex
import sys
import tempfile
from pathlib import Path
from unittest import mock

from tf_introvnmt.cli.main import run

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(block):
    """The lines of an `sh` block, without their comments."""
    lines = block.replace("\\\n", "").splitlines()
    return [line.partition(" #")[0].strip() for line in lines]


def transcript(page):
    """Each command of the `console` blocks, with the output that is shown under it."""
    parts = re.split(r"^\$ (.*)\n", "".join(blocks(page, "console")), flags=re.MULTILINE)
    return list(zip(parts[1::2], parts[2::2], strict=True))


def recipe(target):
    """The first command that `make TARGET` runs, as it is typed once .venv is active."""
    makefile = (ROOT / "Makefile").read_text(encoding="utf-8")
    return re.search(rf"^{target}:.*\n\t(.*)", makefile, re.MULTILINE)[1].removeprefix("$(BIN)/")


def shell(line):
    """Runs `[echo TEXT |] introvnmt ... [< FILE] [> FILE]`, and gives what it printed."""
    words = shlex.split(line)
    given = ""
    if words[0] == "echo":
        _, text, pipe, *words = words
        assert pipe == "|"
        given = text + "\n"
    if source := _take_redirection(words, "<"):
        given = source.read_text(encoding="utf-8")
    destination = _take_redirection(words, ">")
    program, *arguments = words
    assert program == "introvnmt"

    # Real files, since the commands look at the descriptors of their streams.
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as stdin,
        tempfile.TemporaryFile("w+", encoding="utf-8") as stdout,
    ):
        stdin.write(given)
        stdin.seek(0)
        with mock.patch.object(sys, "stdin", stdin), contextlib.redirect_stdout(stdout):
            assert run(arguments) == 0, line
        stdout.seek(0)
        printed = stdout.read()
    if destination:
        destination.write_text(printed, encoding="utf-8")
    return printed


def python(page):
    """Runs the Python blocks in turn. Gives the names that they set, and what they printed."""
    names = {}
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        for block in blocks(page, "python"):
            exec(compile(block, page, "exec"), names)
    return names, printed.getvalue()


def _take_redirection(words, sign):
    if sign not in words:
        return None
    place = words.index(sign)
    path = Path(words[place + 1])
    del words[place : place + 2]
    return path
