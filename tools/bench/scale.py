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

from tools.bench.figures import peak_gigabytes

DISTINCT_WORDS = 500_000  # in each language
MEAN_SENTENCE_WORDS = 25  # as in WMT14
SENTENCES_AT_ONCE = 50_000
SYLLABLES = [
    consonant + vowel + ending
    for consonant in "bdfghklmnprstvwz"
    for vowel in "aeiouäü"
    for ending in ("", "n", "r")
]
# Its arguments are a config, a run's folder, and any key.path=value.
TRAIN_ONE_STEP = """
import os, sys
import tf_introvnmt
from tf_introvnmt.config.loading import parse_override
from tf_introvnmt.runtime import start_tensorflow

start_tensorflow()
import keras

preset, run_dir, *overrides = sys.argv[1:]
config = tf_introvnmt.load_config(preset, dict(map(parse_override, overrides)))
leave = keras.callbacks.LambdaCallback(on_train_batch_end=lambda batch, logs: os._exit(0))
tf_introvnmt.train(config, run_dir, callbacks=[leave])
sys.exit(1)
"""


def sentence_lengths(count: int, rng: np.random.Generator) -> np.ndarray:
    """Draws lengths of one word or more, with a long tail as in real text."""
    shape = 3
    mean = MEAN_SENTENCE_WORDS - 0.5  # rounding up adds the other half
    return np.asarray(1 + rng.gamma(shape, mean / shape, count), int)


def invented_words(rng: np.random.Generator) -> np.ndarray:
    """Makes up the words of a language, the commonest first. Rarer words are longer."""
    ranks = np.arange(1, DISTINCT_WORDS + 1)
    syllable_counts = (1 + np.log10(ranks) // 1.8).astype(int)
    picks = rng.integers(len(SYLLABLES), size=(DISTINCT_WORDS, syllable_counts.max()))
    words = []
    for row, count in zip(picks.tolist(), syllable_counts, strict=True):
        words.append("".join(SYLLABLES[pick] for pick in row[:count]))
    return np.array(words, object)


def write_sentences(path: Path, lengths: np.ndarray, rng: np.random.Generator) -> None:
    """Writes sentences with these numbers of invented words, which have Zipf's frequencies."""
    words = invented_words(rng)
    with path.open("w", encoding="utf-8") as file:
        for first in range(0, len(lengths), SENTENCES_AT_ONCE):
            ends = np.cumsum(lengths[first : first + SENTENCES_AT_ONCE])
            # If its logarithm is uniform, the chance of a rank is inverse to that rank.
            ranks = (DISTINCT_WORDS ** rng.random(ends[-1])).astype(int)
            sentences = np.split(words[ranks - 1], ends[:-1])
            file.writelines(" ".join(sentence) + ".\n" for sentence in sentences)


def time_first_step(
    folder: Path, run_name: str, config: str, overrides: list[str]
) -> dict[str, float]:
    """Times a new run on the corpus in `folder`, from the start of its process."""
    files = [f"data.{side}={folder / side}" for side in ("source", "target")]
    arguments = [config, str(folder / run_name), *files, *overrides]
    environment = os.environ | {"INTROVNMT_CACHE": str(folder / "cache")}
    start = time.monotonic()
    process = subprocess.Popen([sys.executable, "-c", TRAIN_ONE_STEP, *arguments], env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The run did not reach a step.")
    return {"seconds": round(time.monotonic() - start), "peak_gb": round(peak_gigabytes(usage), 2)}


def gigabytes_under(folder: Path) -> float:
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return round(size / 1e9, 2)


def main(_: list[str]) -> None:
    options = flags.FLAGS
    rng = np.random.default_rng(1)
    lengths = sentence_lengths(options.pairs, rng)
    with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
        folder = Path(scratch)
        write_sentences(folder / "source", lengths, rng)
        write_sentences(folder / "target", lengths, rng)
        figures: dict[str, object] = {"corpus_gb": gigabytes_under(folder)}
        for run_name in "first", "second":
            figures[run_name] = time_first_step(folder, run_name, options.config, options.set)
        figures["cache_gb"] = gigabytes_under(folder / "cache")
    print(json.dumps(figures))


if __name__ == "__main__":
    flags.DEFINE_integer("pairs", 450_000, "The corpus's size.", lower_bound=100)
    flags.DEFINE_string("folder", None, "Where to keep the corpus and the cache meanwhile.")
    flags.DEFINE_string("config", "multi30k", "The preset or file to train with.")
    flags.DEFINE_multi_string("set", [], "key.path=value, as for train.")
    app.run(main)
