"""Does `filter` win back what noise costs? It trains four times for the same steps, and resumes.

A share of the targets is replaced by synthetic faults. The model trained on that filters its own
corpus. The oracle drops exactly the faulty pairs, which is the best that a filter can do.

  python -m tools.experiments.noise --config=multi30k --run_dir=runs/noise
"""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from absl import app, flags

import tf_introvnmt
from tf_introvnmt.config.loading import parse_override
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.files import write_bytes
from tf_introvnmt.quality.corruption import corrupted_pairs
from tf_introvnmt.quality.filtering import Filter
from tf_introvnmt.storage.folders import find_model

FAULTS = "misaligned", "copied", "truncated"
TO_THE_END = {"keep": "last"}
THRESHOLD = 0.5  # so the filter is not told how much noise there is


def with_noise(pairs: Sequence[Pair], share: float, seed: int) -> list[Pair]:
    rng, noisy = np.random.default_rng(seed), list(pairs)
    rows = rng.permutation(len(pairs))[: round(share * len(pairs))]
    for row, pair in zip(rows, corrupted_pairs([pairs[i] for i in rows], rng, FAULTS), strict=True):
        noisy[row] = pair
    return noisy


def write_pairs(path: Path, pairs: Iterable[Pair]) -> str:
    rows = (json.dumps({"source": x, "target": y}) for x, y in pairs)
    write_bytes(path, "\n".join(rows).encode())
    return str(path)


def main(_: Sequence[str]) -> None:
    given, folder = flags.FLAGS, Path(flags.FLAGS.run_dir)
    changes = dict(map(parse_override, given.set))
    config = tf_introvnmt.load_config(given.config, changes)
    splits = load_splits(config)
    if splits.test is None:
        raise app.UsageError("The config has no test set. Give one with --set.")
    folder.mkdir(parents=True, exist_ok=True)
    changes = {"stages": dict.fromkeys(stages_of(config), TO_THE_END)} | changes
    changes |= {
        "bleu": bleu_settings(config).model_dump(),
        "data.dev_corpus": write_pairs(folder / "dev.jsonl", splits.dev.all_pairs()),
        "data.test_corpus": write_pairs(folder / "test.jsonl", splits.test.all_pairs()),
    }
    clean = list(splits.train.pairs())
    noisy, sound = with_noise(clean, given.share, config.seed), set(clean)
    print("| Corpus | Pairs | Of them faulty | Dev BLEU | Test BLEU |\n|---|---:|---:|---:|---:|")

    def train(name: str, pairs: list[Pair]) -> Path:
        corpus = {"data.corpus": write_pairs(folder / f"{name}.jsonl", pairs)}
        settings = tf_introvnmt.load_config(given.config, changes | corpus)
        scores = tf_introvnmt.train(settings, folder / name)["scores"].values()
        bleus = " | ".join(f"{each['BLEU']['score']:.2f}" for each in scores)
        faulty = sum(pair not in sound for pair in pairs)
        print(f"| {name.title()} | {len(pairs):,} | {faulty:,} | {bleus} |", flush=True)
        return find_model(folder / name)

    judge = train("noisy", noisy)
    sieve = Filter(tf_introvnmt.load(judge).try_scoring)
    train("filtered", list(sieve.at_least(THRESHOLD, noisy)))
    train("clean", clean)
    train("oracle", [pair for pair in noisy if pair in sound])


if __name__ == "__main__":
    flags.DEFINE_string("config", "multi30k", "A preset or a YAML file.")
    flags.DEFINE_multi_string("set", [], "key.path=value, for every run. Repeatable.")
    flags.DEFINE_float("share", 0.3, "Of the targets, to be replaced.", 0, 1)
    flags.DEFINE_string("run_dir", None, "It gets the corpora and a run for each.", required=True)
    app.run(main)
