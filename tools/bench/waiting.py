"""Times what a user waits for outside training, and prints the figures as one JSON object.

python -m tools.bench.waiting --model=runs/multi30k/export --input=val.en
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.data.lines import read_lines
from tools.bench.figures import peak_gigabytes

COMMAND = [sys.executable, "-m", "tf_introvnmt"]
REPEATS = 3
LATENCY_SENTENCES = 200


def time_command(*arguments: str) -> dict[str, float]:
    start = time.perf_counter()
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"introvnmt {' '.join(arguments)} failed.")
    return {"seconds": time.perf_counter() - start, "peak_memory_gb": peak_gigabytes(usage)}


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


def time_file(command: str, model: str, lines: Sequence[str], count: int) -> dict[str, float]:
    """Times `translate` or `score` on a file of `count` lines, which repeats `lines` as needed.

    `score` gets each line as its own translation, since the time does not depend on the words.
    """
    repeated = itertools.islice(itertools.cycle(lines), count)
    file_flags = ["input"] if command == "translate" else ["source", "target"]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "input")
        path.write_text("".join(f"{line}\n" for line in repeated), encoding="utf-8")
        files = [f"--{flag}={path}" for flag in file_flags]
        return time_command(command, f"--model={model}", *files)


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    model = options.model
    lines = list(read_lines(options.input))
    help_times = [time_command("--help")["seconds"] for _ in range(REPEATS)]
    first_line_times = [first_line_seconds(model, options.input) for _ in range(REPEATS)]
    figures = {
        "help_seconds": statistics.median(help_times),
        "first_line_seconds": statistics.median(first_line_times),
        "translate": {n: time_file("translate", model, lines, int(n)) for n in options.lines},
        "score": {n: time_file("score", model, lines, int(n)) for n in options.pairs},
        "latency_ms": latency_ms(model, lines),  # last: a child's peak memory starts at ours
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "An export.", required=True)
    flags.DEFINE_string("input", None, "Source sentences, repeated as needed.", required=True)
    flags.DEFINE_list("lines", "10000,100000", "The sizes of file to translate.")
    flags.DEFINE_list("pairs", "2000,20000", "The sizes of corpus to score.")
    app.run(main)
