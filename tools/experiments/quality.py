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
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.evaluation.held_out import held_out_set
from tf_introvnmt.evaluation.introspection import auc
from tf_introvnmt.quality.corruption import unsound_pairs
from tf_introvnmt.storage.folders import find_stage
from tools.experiments.tables import table_header, table_row

SEED = 2  # not the seed that the calibration was fitted with
CALIBRATION_BINS = 10
QUALITY = "`quality`"


def measures(translator: tf_introvnmt.Translator, pairs: Sequence[Pair]) -> dict[str, np.ndarray]:
    """Scores each pair in three ways. In all of them a better pair has the higher number."""
    sources, targets = zip(*pairs, strict=True)
    log_prob, tokens, kl, quality = np.array(translator.score(sources, targets)).T
    return {QUALITY: quality, "Log-probability per token": log_prob / tokens, "KL, negated": -kl}


def judged_pairs(path: Path, split: str, wanted_label: str) -> list[Pair]:
    """Reads the pairs that have that label and lie in that half of the file."""
    pairs = []
    for line in path.read_text(encoding="utf-8").rstrip().split("\n"):
        source, target, label = line.split("\t")
        half = "dev" if zlib.crc32(source.encode()) % 2 == 0 else "test"
        if label == wanted_label and half == split:
            pairs.append((source, target))
    return pairs


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks the values. Ties share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def calibration_error(probabilities: np.ndarray, outcomes: np.ndarray) -> float:
    """Gives the expected calibration error: each bin's gap, weighted by the bin's share."""
    bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    summed_gaps = np.bincount(bins, weights=probabilities - outcomes)
    return float(np.abs(summed_gaps).sum() / len(probabilities))


def chrf_correlations(
    translator: tf_introvnmt.Translator, corpus: Corpus
) -> dict[str, dict[str, float]]:
    """Says how well each measure of the model's own translations follows their chrF."""
    translations = translator.translate(corpus.sources)
    scores = measures(translator, list(zip(corpus.sources, translations, strict=True)))
    rows = zip(translations, corpus.references(), strict=True)
    chrf = np.array([sacrebleu.sentence_chrf(text, references).score for text, references in rows])
    pearson = {}
    spearman = {}
    for name, values in scores.items():
        pearson[name] = np.corrcoef(values, chrf)[0, 1]
        spearman[name] = np.corrcoef(ranks(values), ranks(chrf))[0, 1]
    return {"Pearson with chrF": pearson, "Spearman with chrF": spearman}


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    stage = find_stage(options.model)
    translator = tf_introvnmt.load(stage)
    corpus = held_out_set(stage, options.split)

    # Each test set has good pairs and bad ones, which the measures should tell apart.
    pairs = corpus.all_pairs()
    test_sets = {"AUC, held-out against corrupted": (pairs, unsound_pairs(pairs, SEED))}
    if options.judged:
        valid = judged_pairs(Path(options.judged), options.split, "V")
        misaligned = judged_pairs(Path(options.judged), options.split, "A")
        test_sets["AUC, valid against misaligned"] = valid, misaligned

    columns = {}
    calibration_errors = {}
    for title, (good_pairs, bad_pairs) in test_sets.items():
        good = measures(translator, good_pairs)
        bad = measures(translator, bad_pairs)
        heading = f"{title} ({len(good_pairs):,}; {len(bad_pairs):,})"
        columns[heading] = {name: auc(good[name], bad[name]) for name in good}
        qualities = np.concatenate([good[QUALITY], bad[QUALITY]])
        is_good = np.arange(len(qualities)) < len(good_pairs)
        calibration_errors[title] = calibration_error(qualities, is_good)
    columns |= chrf_correlations(translator, corpus)

    print(table_header("Score", columns.keys()))
    for name in next(iter(columns.values())):
        print(table_row(name, [f"{column[name]:.3f}" for column in columns.values()]))
    for title, error in calibration_errors.items():
        print(f"{title}: calibration error {error:.3f}")


if __name__ == "__main__":
    flags.DEFINE_string("model", None, "A run, or a stage of one, with a z.", required=True)
    flags.DEFINE_string("judged", None, "Pairs that people have judged.")
    flags.DEFINE_enum("split", "dev", ["dev", "test"], "Tune on dev, and use test once.")
    app.run(main)
