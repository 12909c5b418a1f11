"""Times `train` to its first step on a synthetic corpus, with an empty cache and then a full one.

python -m tools.bench.scale --pairs=4500000 --folder=/some/scratch
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from absl import app, flags

WORDS, MEAN_WORDS, CHUNK = 500_000, 25, 50_000  # a side's distinct words; WMT14's mean length
SYLLABLES = [c + v + e for c in "bdfghklmnprstvwz" for v in "aeiouäü" for e in ("", "n", "r")]
# It ends at the end of the first step, which is all that is waited for.
PROGRAM = """
import os, sys
from tf_introvnmt.cli.main import run
from tf_introvnmt.runtime import start_tensorflow
start_tensorflow()
from tf_introvnmt.training.monitor import Monitor
Monitor.record_step = lambda *_: os._exit(0)
sys.exit(run(sys.argv[1:]) or 1)
"""


def generate(path: Path, lengths: np.ndarray, rng: np.random.Generator) -> None:
    """Sentences of invented words with Zipf's frequencies, in which rarer words are longer."""
    sizes = 1 + np.log10(np.arange(1, WORDS + 1)) // 1.8
    picks = rng.integers(len(SYLLABLES), size=(WORDS, int(sizes.max()))).tolist()
    spelt = ("".join(SYLLABLES[i] for i in p[: int(n)]) for p, n in zip(picks, sizes, strict=True))
    words = np.array(list(spelt), object)
    with path.open("w", encoding="utf-8") as file:
        for first in range(0, len(lengths), CHUNK):
            ends = np.cumsum(lengths[first : first + CHUNK])
            drawn = words[(WORDS ** rng.random(ends[-1])).astype(int) - 1]
            file.writelines(" ".join(row) + ".\n" for row in np.split(drawn, ends[:-1]))


def first_step(folder: Path, name: str) -> dict[str, float]:
    files = [f"--{side}={folder / side}" for side in ("source", "target")]
    train = ["train", f"--config={flags.FLAGS.config}", f"--run_dir={folder / name}", *files]
    sets = [f"--set={each}" for each in flags.FLAGS.set]
    environment, began = os.environ | {"INTROVNMT_CACHE": str(folder / "cache")}, time.monotonic()
    process = subprocess.Popen([sys.executable, "-c", PROGRAM, *train, *sets], env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The run did not reach a step.")
    seconds = round(time.monotonic() - began)
    return {"seconds": seconds, "peak_gb": round(usage.ru_maxrss * 1024 / 1e9, 2)}


def gigabytes(*paths: Path) -> float:
    return round(sum(path.stat().st_size for path in paths if path.is_file()) / 1e9, 2)


def main(_: list[str]) -> None:
    rng = np.random.default_rng(1)
    lengths = 1 + rng.gamma(3, (MEAN_WORDS - 0.5) / 3, flags.FLAGS.pairs).astype(int)
    with tempfile.TemporaryDirectory(dir=flags.FLAGS.folder) as scratch:
        folder = Path(scratch)
        for side in "source", "target":
            generate(folder / side, lengths, rng)
        figures: dict[str, object] = {"corpus_gb": gigabytes(*folder.iterdir())}
        figures |= {name: first_step(folder, name) for name in ("first", "second")}
        print(json.dumps(figures | {"cache_gb": gigabytes(*(folder / "cache").rglob("*"))}))


if __name__ == "__main__":
    flags.DEFINE_integer("pairs", 450_000, "The corpus's size.", lower_bound=100)
    flags.DEFINE_string("folder", None, "Where to keep the corpus and the cache meanwhile.")
    flags.DEFINE_string("config", "multi30k", "The preset or file to train with.")
    flags.DEFINE_multi_string("set", [], "key.path=value, as for train.")
    app.run(main)
