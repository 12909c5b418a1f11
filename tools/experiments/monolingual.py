"""Measures what back-translation gains in the same time, with and without the judge's filter.

The pairs are Multi30k's first 5,000, and the monolingual text is the German side of the rest. The
two runs that use it share one backward model, and each is charged its time. It resumes.

  python -m tools.experiments.monolingual --run_dir=runs/monolingual
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.config.loading import parse_override
from tf_introvnmt.config.schema import Config
from tf_introvnmt.data.datasets.multi30k import multi30k_splits
from tf_introvnmt.data.splits import read_splits
from tf_introvnmt.storage.folders import BACKWARD
from tf_introvnmt.training.run_folder import claim
from tools.experiments.equal_time import COMPARED_CONFIG
from tools.experiments.tables import SCORE_TITLES, score_cells, table_header, table_row
from tools.files import write_lines

REAL_PAIRS = 5000


def write_corpus(folder: Path) -> tuple[dict[str, Any], str]:
    """Gives the settings that name the parallel sets, and the file of monolingual text."""
    train, dev, test = multi30k_splits()
    assert test is not None
    pairs = list(train.pairs())
    settings: dict[str, Any] = {"data.langs": "en,de", "bleu.tokenize": "none"}
    for prefix, part in ("", pairs[:REAL_PAIRS]), ("dev_", dev.pairs()), ("test_", test.pairs()):
        for side, lines in zip(("source", "target"), zip(*part, strict=True), strict=True):
            settings[f"data.{prefix}{side}"] = write_lines(folder / f"{prefix}{side}.txt", lines)
    german = (target for _, target in pairs[REAL_PAIRS:])
    return settings, write_lines(folder / "monolingual.txt", german)


def borrow_backward_model(lender: Path, run: Path, config: Config) -> None:
    if not (run / BACKWARD).exists():
        with claim(run, config, read_splits(config)):
            shutil.copytree(lender / BACKWARD, run / ".draft", dirs_exist_ok=True)
            (run / ".draft").rename(run / BACKWARD)


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    folder = Path(options.run_dir)
    folder.mkdir(parents=True, exist_ok=True)
    settings, monolingual = write_corpus(folder)
    settings |= {"max_minutes": options.minutes, **dict(map(parse_override, options.set))}
    rivals: dict[str, dict[str, Any]] = {
        "filtered": {"data.monolingual": monolingual},
        "without": {},
        "unfiltered": {"data.monolingual": monolingual, "back_translation.threshold": 0},
    }
    print(table_header("Back-translation", ["Minutes", *SCORE_TITLES]))
    for name in options.runs:
        config = tf_introvnmt.load_config(options.config, settings | rivals[name])
        if name == "unfiltered":
            borrow_backward_model(folder / "filtered", folder / name, config)
        results = tf_introvnmt.train(config, folder / name)
        print(
            table_row(name.capitalize(), [f"{results['minutes']:.1f}", *score_cells(results)]),
            flush=True,
        )


if __name__ == "__main__":
    flags.DEFINE_string("run_dir", None, "It gets the corpus and the three runs.", required=True)
    flags.DEFINE_string("config", COMPARED_CONFIG, "A preset or a YAML file.")
    flags.DEFINE_multi_string("set", [], "key.path=value, for every run. Repeatable.")
    flags.DEFINE_float("minutes", 30, "The budget of each run.")
    runs = ["filtered", "without", "unfiltered"]
    flags.DEFINE_multi_enum("runs", runs, runs, "Which to make. The last needs the first.")
    app.run(main)
