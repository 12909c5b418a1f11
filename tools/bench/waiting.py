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

COMMAND = [sys.executable, "-m", "tf_introvnmt"]
REPEATS, LATENCY_SENTENCES = 3, 200


def whole_command(*arguments: str) -> dict[str, float]:
    began = time.perf_counter()
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"introvnmt {' '.join(arguments)} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": time.perf_counter() - began, "peak_memory_gb": peak / 1e9}


def first_line_seconds(model: str, path: str) -> float:
    began, command = time.perf_counter(), ["translate", f"--model={model}", f"--input={path}"]
    with subprocess.Popen([*COMMAND, *command], stdout=subprocess.PIPE) as process:
        if not (process.stdout and process.stdout.readline()):
            raise SystemExit("introvnmt translate gave no line.")
        process.kill()
        return time.perf_counter() - began


def latency_ms(model: str, lines: Sequence[str]) -> dict[str, float]:
    translator, times = tf_introvnmt.load(model), []
    translator.translate(lines[:1])
    for line in lines[:LATENCY_SENTENCES]:
        began = time.perf_counter()
        translator.translate([line])
        times.append(1000 * (time.perf_counter() - began))
    return {"median": statistics.median(times), "p95": statistics.quantiles(times, n=20)[-1]}


def on_a_file(command: str, model: str, lines: Sequence[str], count: int) -> dict[str, float]:
    """`score` gets each line as its own translation: the time does not depend on the words."""
    with tempfile.TemporaryDirectory() as scratch:
        path, repeated = Path(scratch, "input"), itertools.islice(itertools.cycle(lines), count)
        path.write_text("".join(f"{line}\n" for line in repeated), encoding="utf-8")
        files = ["input"] if command == "translate" else ["source", "target"]
        return whole_command(command, f"--model={model}", *(f"--{f}={path}" for f in files))


def main(_: Sequence[str]) -> None:
    model, lines = flags.FLAGS.model, list(read_lines(flags.FLAGS.input, "utf-8"))
    helps = [whole_command("--help")["seconds"] for _ in range(REPEATS)]
    first_lines = [first_line_seconds(model, flags.FLAGS.input) for _ in range(REPEATS)]
    figures = {
        "help_seconds": statistics.median(helps),
        "first_line_seconds": statistics.median(first_lines),
        "translate": {n: on_a_file("translate", model, lines, int(n)) for n in flags.FLAGS.lines},
        "score": {n: on_a_file("score", model, lines, int(n)) for n in flags.FLAGS.pairs},
        "latency_ms": latency_ms(model, lines),  # last: a child's peak memory starts at ours
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "An export.", required=True)
    flags.DEFINE_string("input", None, "Source sentences, repeated as needed.", required=True)
    flags.DEFINE_list("lines", "10000,100000", "The sizes of file to translate.")
    flags.DEFINE_list("pairs", "2000,20000", "The sizes of corpus to score.")
    app.run(main)
