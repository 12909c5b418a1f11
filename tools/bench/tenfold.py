"""Times each command on a usual input and on ten times as much, and prints one JSON object.

The input is synthetic: each line joins halves of two real ones, since a repeat would cost nothing.

  python -m tools.bench.tenfold --model=runs/multi30k --input=val.en
"""

import itertools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from absl import app, flags

from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.data.lines import read_lines
from tools.bench import waiting
from tools.bench.figures import peak_gigabytes
from tools.files import write_lines

LINES_UNDER_A_GLOSSARY = 500
STUDENTS_STEPS = 20  # in each stage, so that the time that grows is the teacher's


class Job(NamedTuple):
    usual_size: int
    # From a scratch folder and that many lines to the command's arguments, but for --model.
    arguments: Callable[[Path, list[str]], list[str]]


def translating(folder: Path, lines: list[str]) -> list[str]:
    return ["translate", f"--input={write_lines(folder / 'input', lines)}"]


def scoring(folder: Path, lines: list[str]) -> list[str]:
    """Each line is its own translation, since the time does not depend on the words."""
    path = write_lines(folder / "input", lines)
    return ["score", f"--source={path}", f"--target={path}"]


def translating_a_catalog(folder: Path, lines: list[str]) -> list[str]:
    entries = (f'msgid {json.dumps(line, ensure_ascii=False)}\nmsgstr ""\n' for line in lines)
    return ["translate", f"--input={write_lines(folder / 'messages.pot', entries)}"]


def translating_with_a_glossary(folder: Path, lines: list[str]) -> list[str]:
    """The text keeps its size. The glossary has a made-up term for each line, and none occurs."""
    terms = (f"term{number}\tBegriff{number}" for number in range(len(lines)))
    glossary = write_lines(folder / "terms.tsv", terms)
    return [*translating(folder, lines[:LINES_UNDER_A_GLOSSARY]), f"--glossary={glossary}"]


def distilling(folder: Path, lines: list[str]) -> list[str]:
    return [
        "distill",
        f"--source={write_lines(folder / 'input', lines)}",
        f"--run_dir={folder / 'student'}",
        "--set=data.held_out=100",
        *(f"--set=stages.{stage}.steps={STUDENTS_STEPS}" for stage in SYSTEMS),
    ]


JOBS = {
    "translate": Job(2000, translating),
    "score": Job(1000, scoring),
    "document": Job(500, translating_a_catalog),
    "glossary": Job(10_000, translating_with_a_glossary),
    "distill": Job(1500, distilling),
}


def distinct_lines(real: Sequence[str], count: int) -> list[str]:
    """So many lines, each with the first half of one of the `real` ones and the rest of another."""

    def spliced() -> Iterator[str]:
        words = [line.split() for line in real]
        for shift in range(len(words)):
            for first, second in zip(words, words[shift:] + words[:shift], strict=True):
                yield " ".join(first[: len(first) // 2] + second[len(second) // 2 :])

    seen: dict[str, None] = {}
    for line in itertools.takewhile(lambda _: len(seen) < count, spliced()):
        seen[line] = None
    if len(seen) < count:
        raise SystemExit(f"--input has too few lines to make {count:,}. Give a longer file.")
    return list(seen)


def time_job(job: Job, model: str, lines: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = [*job.arguments(Path(scratch), lines), f"--model={model}"]
        start = time.perf_counter()
        with subprocess.Popen([*waiting.COMMAND, *arguments], stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"introvnmt {' '.join(arguments)} failed.")
    return {"seconds": seconds, "peak_memory_gb": peak_gigabytes(usage)}


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    real = list(read_lines(options.input))
    figures = {}
    for name in options.jobs:
        job = JOBS[name]
        sizes = job.usual_size, 10 * job.usual_size
        figures[name] = {n: time_job(job, options.model, distinct_lines(real, n)) for n in sizes}
    print(json.dumps(figures))


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "A run.", required=True)
    flags.DEFINE_string("input", None, "About a thousand source sentences.", required=True)
    flags.DEFINE_multi_enum("jobs", list(JOBS), list(JOBS), "What to time.")
    app.run(main)
