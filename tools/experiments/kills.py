"""Kills a run with SIGKILL at random moments, and compares its end with an unbroken run's.

python -m tools.experiments.kills --kills=20
"""

import collections
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.folders import BEST, LAST, RESULTS, latest_stage
from tf_introvnmt.storage.stage_state import STATE

STEPS = {"rnnsearch": 300, "vnmt": 150, "introvnmt": 60}
CHECKPOINTS_PER_STAGE = 10
# How often each moment is aimed at, and the most seconds that pass between it and the kill.
MOMENT_WEIGHTS = {"start-up": 1, "training": 4, "writing": 4}
MAX_DELAYS = {"start-up": 10, "training": 1.5, "writing": 0}
POLL_SECONDS = 0.002


def start(run: Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "tf_introvnmt", "train", "--config=demo", f"--run_dir={run}"]
    for stage, steps in STEPS.items():
        command.append(f"--set=stages.{stage}.steps={steps}")
        command.append(f"--set=stages.{stage}.validate_every={steps // CHECKPOINTS_PER_STAGE}")
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def is_writing(run: Path) -> bool:
    return any(run.glob("*/.*.partial"))


def has_checkpoint_since(run: Path, start_ns: int) -> bool:
    try:
        return any(path.stat().st_mtime_ns > start_ns for path in run.glob(f"*/{LAST}"))
    except FileNotFoundError:  # it is being replaced
        return False


def has_come(moment: str, run: Path, start_ns: int) -> bool:
    """Past start-up a moment waits for a new checkpoint, so that the run gets further each time."""
    if moment == "start-up":
        return True
    if not has_checkpoint_since(run, start_ns):
        return False
    return moment == "training" or is_writing(run)


def kill_once(run: Path, rng: random.Random) -> str:
    """Kills at start-up, soon after a checkpoint, or while one is written. Says which it hit."""
    (moment,) = rng.choices(list(MOMENT_WEIGHTS), list(MOMENT_WEIGHTS.values()))
    start_ns = time.time_ns()
    with start(run) as process:
        while process.poll() is None and not has_come(moment, run, start_ns):
            time.sleep(POLL_SECONDS)
        time.sleep(MAX_DELAYS[moment] * rng.random())
        process.kill()
    if process.returncode >= 0:
        sys.exit(f"The run ended by itself, with status {process.returncode}, before a kill.")
    if is_writing(run):
        hit = "in a write"
    elif moment == "start-up":
        hit = "start-up"
    else:
        hit = "training"
    return f"{latest_stage(run)}, {hit}"


def differences(unbroken_run: Path, killed_run: Path) -> list[str]:
    """Names the arrays and the results in which the two finished runs differ."""
    found = []
    for file in (f"{stage}/{name}" for stage in STEPS for name in (BEST, LAST)):
        wanted = load_arrays(unbroken_run / file)
        arrays = load_arrays(killed_run / file)
        for name in wanted.keys() - {STATE}:  # the state holds times
            if not np.array_equal(wanted[name], arrays[name]):
                found.append(f"{file}: {name}")
    wanted_results = _comparable_results(unbroken_run)
    results = _comparable_results(killed_run)
    return found + [key for key in ("scores", "stages") if results[key] != wanted_results[key]]


def _comparable_results(run: Path) -> Any:
    results = json.loads((run / RESULTS).read_bytes())
    for summary in results["stages"].values():
        del summary["last_metrics"]  # means over the steps since the last start
    return results


def main(_: list[str]) -> None:
    rng = random.Random(flags.FLAGS.seed)
    with tempfile.TemporaryDirectory() as scratch:
        unbroken_run = Path(scratch, "unbroken")
        killed_run = Path(scratch, "killed")
        hits = collections.Counter(kill_once(killed_run, rng) for _ in range(flags.FLAGS.kills))
        for run in killed_run, unbroken_run:
            if start(run).wait() != 0:
                sys.exit("A run failed.")
        found = differences(unbroken_run, killed_run)
    print(json.dumps({"kills": hits, "differences": found}))
    sys.exit(1 if found else 0)


if __name__ == "__main__":
    flags.DEFINE_integer("kills", 20, "How many times to kill the run.")
    flags.DEFINE_integer("seed", 1, "The seed of the moments.")
    app.run(main)
