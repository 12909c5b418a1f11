"""Measures `quality`, beside KL alone and log-probability alone.

--judged is a TSV of source, target and label, in which V is valid and A is misaligned. Its sources
are split in two by a checksum, and --split takes one half, as it does one of the run's sets.

  python -m tools.experiments.quality --model=runs/tatoeba \\
      --judged=paracrawl/judged.en-de.tsv --split=dev
"""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import sacrebleu
from absl import app, flags

import tf_introvnmt
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.evaluation.held_out import held_out_set
from tf_introvnmt.evaluation.introspection import auc
from tf_introvnmt.quality.corruption import unsound_pairs
from tf_introvnmt.storage.folders import find_stage

SEED, BINS = 2, 10  # not the seed that the calibration was fitted with


def measures(translator: tf_introvnmt.Translator, pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
    """Each is [pairs], and higher for a better one."""
    log_prob, tokens, kl, quality = np.array(translator.score(*zip(*pairs, strict=True))).T
    return {"`quality`": quality, "Log-probability a token": log_prob / tokens, "KL, negated": -kl}


def judged_pairs(path: Path, split: str, label: str) -> list[Pair]:
    rows = (line.split("\t") for line in path.read_text(encoding="utf-8").rstrip().split("\n"))
    half = ("dev", "test").index(split)
    return [(x, y) for x, y, given in rows if given == label and zlib.crc32(x.encode()) % 2 == half]


def ranks(values: np.ndarray) -> np.ndarray:
    """Ties share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def calibration_error(chances: np.ndarray, happened: np.ndarray) -> float:
    """The gap between forecast and outcome in each of BINS, weighted by how many fall into it."""
    bins = np.minimum(chances * BINS, BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, chances - happened)).sum() / len(chances))


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    stage = find_stage(given.model)
    translator, corpus = tf_introvnmt.load(stage), held_out_set(stage, given.split)
    pairs = list(corpus.all_pairs())
    contests = {"AUC, held-out against damaged": (pairs, unsound_pairs(pairs, SEED))}
    if given.judged:
        valid, misaligned = (judged_pairs(Path(given.judged), given.split, each) for each in "VA")
        contests["AUC, valid against misaligned"] = valid, misaligned
    columns, scored = {}, []
    for title, sides in contests.items():
        good, bad = (measures(translator, side) for side in sides)
        columns[f"{title} ({len(sides[0]):,}; {len(sides[1]):,})"] = {
            name: auc(good[name], bad[name]) for name in good
        }
        scored.append((good["`quality`"], bad["`quality`"]))

    translations = translator.translate(corpus.sources)
    own = measures(translator, list(zip(corpus.sources, translations, strict=True)))
    rows = zip(translations, corpus.references(), strict=True)
    chrf = np.array([sacrebleu.sentence_chrf(*row).score for row in rows])
    for title, scale in ("Pearson with chrF", np.asarray), ("Spearman with chrF", ranks):
        columns[title] = {k: np.corrcoef(scale(x), scale(chrf))[0, 1] for k, x in own.items()}

    print(f"| Score | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for name in own:
        print(f"| {name} | {' | '.join(f'{column[name]:.3f}' for column in columns.values())} |")
    for title, (sound, unsound) in zip(contests, scored, strict=True):
        chances = np.concatenate([sound, unsound])
        error = calibration_error(chances, np.arange(len(chances)) < len(sound))
        print(f"{title}: calibration error {error:.3f}")


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "A run, or a stage of one, with a z.", required=True)
    flags.DEFINE_string("judged", None, "Pairs that people have judged.")
    flags.DEFINE_enum("split", "dev", ["dev", "test"], "Tune on dev, and use test once.")
    app.run(main)
