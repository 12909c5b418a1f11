"""Times what a user waits for outside training, and prints the figures as one JSON object.

python -m tools.bench.waiting --model=runs/multi30k/export --input=val.en
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.data.lines import read_lines

COMMAND = [sys.executable, "-m", "tf_introvnmt"]
REPEATS = 3
LATENCY_SENTENCES = 200


def help_seconds() -> float:
    start = time.perf_counter()
    subprocess.run([*COMMAND, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def first_line_seconds(model: str, path: str) -> float:
    """Times `translate` until its first line of output."""
    command = [*COMMAND, "translate", f"--model={model}", f"--input={path}"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        if not (process.stdout and process.stdout.readline()):
            raise SystemExit("introvnmt translate gave no line.")
        process.kill()
        return time.perf_counter() - start


def latency_ms(model: str, lines: Sequence[str]) -> dict[str, float]:
    """Times a loaded model on one sentence at a time."""
    translator = tf_introvnmt.load(model)
    translator.translate(lines[:1])  # The first call prepares the graph.
    times = []
    for line in lines[:LATENCY_SENTENCES]:
        start = time.perf_counter()
        translator.translate([line])
        times.append(1000 * (time.perf_counter() - start))
    return {"median": statistics.median(times), "p95": statistics.quantiles(times, n=20)[-1]}


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    model = options.model
    lines = list(read_lines(options.input))
    help_times = [help_seconds() for _ in range(REPEATS)]
    first_line_times = [first_line_seconds(model, options.input) for _ in range(REPEATS)]
    figures = {
        "help_seconds": statistics.median(help_times),
        "first_line_seconds": statistics.median(first_line_times),
        "latency_ms": latency_ms(model, lines),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "A run or an export.", required=True)
    flags.DEFINE_string("input", None, "Source sentences.", required=True)
    app.run(main)
