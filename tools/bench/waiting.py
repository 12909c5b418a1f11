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


def first_line_seconds(model: str, line: str) -> float:
    began, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(
        [*COMMAND, "translate", f"--model={model}"], stdin=pipe, stdout=pipe
    ) as p:
        assert p.stdin and p.stdout  # noqa: PT018
        p.stdin.write(f"{line}\n".encode())
        p.stdin.close()
        if not p.stdout.readline():
            raise SystemExit("introvnmt translate gave no line.")
        return time.perf_counter() - began


def latency_ms(model: str, lines: Sequence[str]) -> dict[str, float]:
    translator, times = tf_introvnmt.load(model), []
    translator.translate(lines[:1])
    for line in lines[:LATENCY_SENTENCES]:
        began = time.perf_counter()
        translator.translate([line])
        times.append(1000 * (time.perf_counter() - began))
    return {"median": statistics.median(times), "p95": statistics.quantiles(times, n=20)[-1]}


def translate_file(model: str, lines: Sequence[str], count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        path, repeated = Path(scratch, "input"), itertools.islice(itertools.cycle(lines), count)
        path.write_text("".join(f"{line}\n" for line in repeated), encoding="utf-8")
        return whole_command("translate", f"--model={model}", f"--input={path}")


def main(_: Sequence[str]) -> None:
    model, lines = flags.FLAGS.model, list(read_lines(flags.FLAGS.input, "utf-8"))
    helps = [whole_command("--help")["seconds"] for _ in range(REPEATS)]
    first_lines = [first_line_seconds(model, lines[0]) for _ in range(REPEATS)]
    figures = {
        "help_seconds": statistics.median(helps),
        "first_line_seconds": statistics.median(first_lines),
        "by_lines": {n: translate_file(model, lines, int(n)) for n in flags.FLAGS.lines},
        "latency_ms": latency_ms(model, lines),  # last: a child's peak memory starts at ours
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "An export.", required=True)
    flags.DEFINE_string("input", None, "Source sentences, repeated as needed.", required=True)
    flags.DEFINE_list("lines", "10000,100000", "The sizes of file to translate.")
    app.run(main)
