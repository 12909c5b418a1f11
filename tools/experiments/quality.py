"""Measures the judge against human labels, beside the judge without E and log-probability alone.

It trains the two models that it needs, unless --run_dir has them, and resumes. Each file's sources
are split in two by a checksum. Develop on --split=dev, and score --split=test once.

  python -m tools.experiments.quality --run_dir=runs/quality --split=dev
"""

import csv
import os
import shutil
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from absl import app, flags

import tf_introvnmt
from tf_introvnmt.data.datasets.downloads import data_root
from tf_introvnmt.data.splits import read_splits
from tf_introvnmt.evaluation.held_out import held_out_set
from tf_introvnmt.quality.auc import auc
from tf_introvnmt.quality.pair_score import PairScore
from tf_introvnmt.storage.folders import BEST, JUDGE, RUN, VOCABULARIES, find_stage
from tf_introvnmt.storage.manifest import MANIFEST
from tf_introvnmt.storage.records import read_record
from tf_introvnmt.training.calibrating import calibrate_stage, pairs_to_fit_on
from tools.experiments.changed_words import with_one_word_changed
from tools.experiments.tables import table_header, table_row

SEED = 1
CALIBRATION_BINS = 10
TIMED_LINES = 200
COLUMNS = "The judge", "Without E", "Log-probability"

Row = dict[str, str]
Pairs = Sequence[tuple[str, str]]


class Judges(NamedTuple):
    """One model, three times."""

    whole: tf_introvnmt.Translator
    without_inferer: tf_introvnmt.Translator
    without_judge: tf_introvnmt.Translator

    def reversed(self) -> "Judges":
        return Judges(*(each.reversed() for each in self))

    def trusts(self, pairs: Pairs) -> list[np.ndarray]:
        """A number per pair for each of the `COLUMNS`. A better pair has a higher one."""
        whole, without_inferer = (score(each, pairs) for each in self[:2])
        return [
            np.array([each.quality for each in whole]),
            np.array([each.quality for each in without_inferer]),
            np.array([each.log_prob / each.tokens for each in whole]),
        ]

    def aucs(self, pairs: Pairs, is_good: Sequence[bool]) -> list[float]:
        good = np.array(is_good)
        return [auc(trusts[good], trusts[~good]) for trusts in self.trusts(pairs)]


def score(translator: tf_introvnmt.Translator, pairs: Pairs) -> list[PairScore]:
    return translator.score(*zip(*pairs, strict=True))


def is_in(split: str, source: str) -> bool:
    return split == ("dev" if zlib.crc32(source.encode()) % 2 == 0 else "test")


def rows_of(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def half_of(path: Path, split: str) -> list[Row]:
    """The rows of a table with a header whose first column puts them in that half."""
    return [row for row in rows_of(path) if is_in(split, next(iter(row.values())))]


def calibration_error(probabilities: np.ndarray, outcomes: np.ndarray) -> float:
    """Gives the expected calibration error: each bin's gap, weighted by the bin's share."""
    bins = np.minimum(probabilities * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    summed_gaps = np.bincount(bins, weights=probabilities - outcomes)
    return float(np.abs(summed_gaps).sum() / len(probabilities))


def judges_of(run: Path) -> Judges:
    """It keeps two more stages beside the run, which share its weights."""
    stage = find_stage(run)
    copies = [run.with_name(f"{run.name}-without-{part}") for part in ("inferer", "judge")]
    for copy in copies:
        if not (copy / BEST).exists():
            copy.mkdir(exist_ok=True)
            for name in MANIFEST, *VOCABULARIES:
                shutil.copy(stage / name, copy)
            os.link(stage / BEST, copy / BEST)
    if not (copies[0] / JUDGE).exists():
        config = read_record(run / RUN).config
        calibrate_stage(copies[0], read_splits(config), config, with_verdicts=False)
    return Judges(*map(tf_introvnmt.load, (stage, *copies)))


def report(labels: str, measure: str, count: int, figures: Sequence[float]) -> None:
    cells = [f"{figure:.3f}" for figure in figures] + [""] * (len(COLUMNS) - len(figures))
    print(table_row(labels, [measure, f"{count:,}", *cells]), flush=True)


def hallucinations(judges: Judges) -> None:
    """The checksum puts every one of these sources in the dev half, so the file is taken whole."""
    rows = rows_of(data_root() / "judged/hallucinations.tsv")
    pairs = [(row["de"], row["en"]) for row in rows]
    aucs = judges.reversed().aucs(pairs, [row["hallucination"] == "0" for row in rows])
    report("Hallucinations, German-English", "AUC", len(rows), aucs)


def paracrawl(judges: Judges, split: str) -> None:
    rows = half_of(data_root() / "paracrawl/judged.en-de.tsv", split)
    rows = [row for row in rows if row["label"] in ("V", "A")]
    is_valid = np.array([row["label"] == "V" for row in rows])
    trusts = judges.trusts([(row["en"], row["de"]) for row in rows])
    labels = "ParaCrawl, valid against misaligned"
    report(labels, "AUC", len(rows), [auc(each[is_valid], each[~is_valid]) for each in trusts])
    errors = [calibration_error(qualities, is_valid) for qualities in trusts[:2]]
    report(labels, "Calibration error", len(rows), errors)


def assessments(judges: Judges, split: str) -> None:
    rows = half_of(data_root() / "judged/assessments.tsv", split)
    human = [float(row["z_mean"]) for row in rows]
    trusts = judges.trusts([(row["en"], row["de"]) for row in rows])
    correlations = [np.corrcoef(each, human)[0, 1] for each in trusts]
    report("Direct assessments", "Pearson", len(rows), correlations)


def word_tags(judges: Judges, split: str) -> None:
    rows = half_of(data_root() / "judged/word-tags.tsv", split)
    pairs = [(row["en"], row["de"]) for row in rows]
    is_bad = np.array([tag == "BAD" for row in rows for tag in row["tags"].split()])
    aucs = []
    for translator in judges:
        risks = np.array([word.risk for each in score(translator, pairs) for word in each.words])
        aucs.append(auc(risks[is_bad], risks[~is_bad]))
    report("Words tagged BAD", "AUC", len(is_bad), aucs)


def changed_words(run: Path, split: str) -> None:
    """It takes those dev pairs that the judge was not fitted on."""
    dev = held_out_set(find_stage(run), "dev")
    fitted = set(pairs_to_fit_on(dev, read_record(run / RUN).config))
    unseen = [pair for pair in dev.pairs() if pair not in fitted and is_in(split, pair[0])]
    rows = with_one_word_changed(unseen, SEED)
    pairs = [(source, each) for source, *targets in rows for each in targets]
    aucs = judges_of(run).aucs(pairs, [True, False] * len(rows))
    report("Multi30k with one word changed (synthetic)", "AUC", len(pairs), aucs)


def cost_of_judging(translator: tf_introvnmt.Translator, sources: list[str]) -> float:
    """How many times as long translating takes with `--quality`, once all is traced."""

    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    found = translator.n_best(sources, 1)
    translator.judge(sources, found)
    searching = seconds(lambda: translator.n_best(sources, 1))
    return 1 + seconds(lambda: translator.judge(sources, found)) / searching


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    general, captions = (Path(options.run_dir) / name for name in ("general", "multi30k"))
    if options.train:
        settings = {
            "init_from": "hf://google-t5/t5-small",
            "max_minutes": 60,
            "data.corpus": str(data_root() / "general/train.tsv"),
            "data.langs": "en,de",
            "training.both_directions": True,
        }
        tf_introvnmt.train(tf_introvnmt.load_config(None, settings), general)
        tf_introvnmt.train(tf_introvnmt.load_config("multi30k", {"max_minutes": 30}), captions)

    print(table_header("Labels", ["Measure", "Count", *COLUMNS]))
    judges = judges_of(general)
    hallucinations(judges)
    for measure in paracrawl, assessments, word_tags:
        measure(judges, options.split)
    changed_words(captions, options.split)
    for run in general, captions:
        sources = held_out_set(find_stage(run), "dev").thinned(TIMED_LINES).sources
        cost = cost_of_judging(tf_introvnmt.load(run), sources)
        print(f"{run.name}: translating takes {cost:.2f} times as long with --quality.")


if __name__ == "__main__":
    flags.DEFINE_string("run_dir", None, "It gets the runs general and multi30k.", required=True)
    flags.DEFINE_boolean("train", True, "--notrain takes the two runs as they are.")
    flags.DEFINE_enum("split", "dev", ["dev", "test"], "Develop on dev, and use test once.")
    app.run(main)
