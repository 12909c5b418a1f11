"""A contestant's side of the comparison. The peers import it, so it needs no other package.

A contestant is a process that works only when `contest.py` gives it a turn, with a line on stdin.
It ends each turn with a line of JSON on stdout.
"""

import json
import os
import resource
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

START_UP_STEPS = 3  # untimed, since the first steps build graphs and fill caches


def peak_memory_gb() -> float:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e9
    # On Linux that figure starts at the parent's peak.
    status = Path("/proc/self/status").read_text()
    kibibytes = int(status.partition("VmHWM:")[2].split()[0])
    return kibibytes * 1024 / 1e9


class Turns:
    """Reads `plan.json` in the working folder. Make it first: start-up is counted from here."""

    def __init__(self) -> None:
        self.plan = json.loads(Path("plan.json").read_text(encoding="utf-8"))
        self._reports = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)  # whatever a toolkit prints is no report
        self._steps = 0
        self._tokens = 0
        self._turn_start = time.perf_counter()

    @property
    def timed_steps(self) -> int:
        return int(START_UP_STEPS + self.plan["rounds"] * self.plan["steps"])

    @property
    def total_steps(self) -> int:
        return int(self.timed_steps + self.plan["fit_steps"])

    def step(self, tokens: int) -> None:
        """Call after each training step, with its target tokens: the ends count, padding not."""
        self._steps += 1
        self._tokens += tokens
        turn_ends = range(START_UP_STEPS, self.timed_steps + 1, self.plan["steps"])
        if self._steps in turn_ends:
            self.end_turn(tokens=self._tokens)
            self._tokens = 0

    def search(self, translate: Callable[[], Sequence[str]], parameters: int) -> None:
        """Call once trained. `translate` gives the text of the whole dev set's translations."""
        translate()
        self.end_turn(parameters=parameters)
        while True:
            self.end_turn(translations=list(translate()))

    def translate(self, translate: Callable[[list[str]], Sequence[str]]) -> None:
        """In each turn, translates the whole dev set in batches, and a part of it one by one."""
        lines = Path("dev.src").read_text(encoding="utf-8").split("\n")[:-1]
        singles = lines[:: self.plan["single_every"]]
        translate(lines)  # untimed, since a first call sets things up
        self.end_turn()
        while True:
            translations = list(translate(lines))
            batched_seconds = time.perf_counter() - self._turn_start
            single_seconds = [
                timeit.timeit(partial(translate, [line]), number=1) for line in singles
            ]
            self.end_turn(
                translations=translations,
                batched_seconds=batched_seconds,
                single_seconds=statistics.median(single_seconds),
            )

    def end_turn(self, **report: Any) -> None:
        report["seconds"] = time.perf_counter() - self._turn_start
        report["memory_gb"] = peak_memory_gb()
        print(json.dumps(report), file=self._reports, flush=True)
        if not sys.stdin.readline():
            os._exit(0)  # the comparison is over; a toolkit's own clean-up would only save files
        self._turn_start = time.perf_counter()
