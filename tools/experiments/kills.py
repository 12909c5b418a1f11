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

import numpy as np
from absl import app, flags

from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.folders import BEST, LAST, RESULTS, latest_stage

STEPS = {"rnnsearch": 300, "vnmt": 150, "introvnmt": 60}
CHECKPOINTS = 10  # a stage


def start(run: Path) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "tf_introvnmt", "train", "--config=demo", f"--run_dir={run}"]
    for stage, steps in STEPS.items():
        command.append(
            f"--set=stages.{stage}={{steps: {steps}, validate_every: {steps // CHECKPOINTS}}}"
        )
    return subprocess.Popen(command, stdout=subprocess.DEVNULL)


def kill_once(run: Path, rng: random.Random) -> str:
    """Kills at start-up, soon after a checkpoint, or while one is written. Says which it hit."""
    moment, began = rng.choices(["start-up", "training", "writing"], [1, 4, 4])[0], time.time_ns()

    def has_come() -> bool:
        if moment == "writing" and not is_saved():
            return False
        return any(run.glob("*/.*.partial")) if moment == "writing" else is_saved()

    def is_saved() -> bool:
        try:
            return any(path.stat().st_mtime_ns > began for path in run.glob(f"*/{LAST}"))
        except FileNotFoundError:  # it is being replaced
            return False

    with start(run) as process:
        while moment != "start-up" and process.poll() is None and not has_come():
            time.sleep(0.002)
        time.sleep({"start-up": 10, "training": 1.5, "writing": 0}[moment] * rng.random())
        process.kill()
    if process.returncode >= 0:
        sys.exit(f"The run ended by itself, with status {process.returncode}, before a kill.")
    is_cut = any(run.glob("*/.*.partial"))
    return (
        f"{latest_stage(run)}, {'in a write' if is_cut else moment.replace('writing', 'training')}"
    )


def differences(whole: Path, broken: Path) -> list[str]:
    found = []
    for name in (f"{stage}/{file}" for stage in STEPS for file in (BEST, LAST)):
        a, b = load_arrays(whole / name), load_arrays(broken / name)
        found += [f"{name}: {k}" for k in a.keys() - {"state"} if not np.array_equal(a[k], b[k])]
    a, b = (json.loads((run / RESULTS).read_bytes()) for run in (whole, broken))
    for summary in *a["stages"].values(), *b["stages"].values():
        del summary["last_metrics"]  # means over the steps since the last start
    return found + [key for key in ("scores", "stages") if (a[key] != b[key])]


def main(_: list[str]) -> None:
    rng = random.Random(flags.FLAGS.seed)
    with tempfile.TemporaryDirectory() as scratch:
        whole, broken = Path(scratch, "whole"), Path(scratch, "broken")
        hits = collections.Counter(kill_once(broken, rng) for _ in range(flags.FLAGS.kills))
        if any(start(run).wait() for run in (broken, whole)):
            sys.exit("A run failed.")
        found = differences(whole, broken)
    print(json.dumps({"kills": hits, "differences": found}))
    sys.exit(bool(found))


if __name__ == "__main__":
    flags.DEFINE_integer("kills", 20, "How many.")
    flags.DEFINE_integer("seed", 1, "Of the moments.")
    app.run(main)
