"""Runs contestants in turns, so that a slow spell of the machine hits them all alike."""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tf_introvnmt.console import note
from tools.bench.figures import spread

ROOT = Path(__file__).resolve().parents[2]
ENVIRONMENT = dict(os.environ)  # from before we set TensorFlow's threads, which a peer would read

Report = dict[str, Any]


class Contestant:
    """The other side of `turns.py`. A new one is already taking its first turn, the start-up."""

    def __init__(self, process: "subprocess.Popen[str]", log: Path) -> None:
        self._process = process
        self._log = log
        self.start_up = self._report()

    def turn(self) -> Report:
        print(file=self._process.stdin, flush=True)
        return self._report()

    def _report(self) -> Report:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise SystemExit(f"{self._log.stem} stopped:\n{self._log.read_text()[-3000:]}")
        report: Report = json.loads(line)
        return report


@contextlib.contextmanager
def contestants(
    commands: Mapping[str, Sequence[str]], folder: Path
) -> Iterator[dict[str, Contestant]]:
    """Starts one for each of the `commands`, one after the other, in that working `folder`."""
    pipe = subprocess.PIPE
    env = ENVIRONMENT | {"PYTHONPATH": str(ROOT)}
    with contextlib.ExitStack() as stack:
        started = {}
        for name, command in commands.items():
            note(f"Starting {name}.")
            log = folder / f"{name}.log"
            errors = stack.enter_context(log.open("wb"))
            process = subprocess.Popen(
                command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=errors, text=True
            )
            started[name] = Contestant(stack.enter_context(process), log)
        yield started


def peer_command(peers: Path, peer: str, *arguments: str) -> list[str]:
    """The command that starts a peer's contestant in its own environment, within `peers`."""
    python = peers.absolute() / peer / "bin/python"
    return [str(python), "-m", f"tools.bench.run_{peer}", *arguments]


def take_turns(everyone: Mapping[str, Contestant], rounds: int) -> dict[str, list[Report]]:
    """Gives each a turn in every round."""
    reports: dict[str, list[Report]] = {name: [] for name in everyone}
    for number in range(rounds):
        note(f"Round {number + 1} of {rounds}.")
        for name, each in everyone.items():
            reports[name].append(each.turn())
    return reports


def ratio(ones: Sequence[float], others: Sequence[float]) -> dict[str, float]:
    """Divides each round's figure by the other's of the same round."""
    return spread([one / other for one, other in zip(ones, others, strict=True)])
