"""Trains every system for the same number of minutes, and prints their table. It resumes.

The minutes hold tracing and validation, but not the final scores. A warm start gets WARM_SHARE of
them, and is trained once for all the systems that begin with it.

  taskset -c 0 python -m tools.experiments.systems --config=multi30k --minutes=15 \\
      --run_dir=runs/systems
"""

import json
import statistics
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.config.loading import parse_override
from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.evaluation.metrics import corpus_scores
from tf_introvnmt.files import write_json
from tf_introvnmt.report.curves import read_curves
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.folders import BEST
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.run_folder import claim

start_tensorflow()

from tf_introvnmt.training.run import train_stages
from tools.experiments.equal_time import borrow_stages, hold_to_one_budget, timed_config

# A warm start's own system comes after one that begins with it, and goes on from there.
ORDER = (
    "vnmt,rnnsearch,introvnmt,vrnmt,sent,sdec,aevnmt,adversarial,"
    "introvnmt_transformer,transformer,recatten,convencoder,bpechar"
)
WARM_SHARE = 0.8
ROW = "row.json"
COLUMNS = {
    "Dev BLEU": ".2f",
    "Test BLEU": ".2f",
    "Test chrF": ".2f",
    "Parameters": ",",
    "Steps": "",
    "Trained pairs/s": ",.0f",
    "Translated lines/s": ",.0f",
}


def config_of(preset: str, system: str, minutes: float, changes: Mapping[str, Any]) -> Config:
    settings = {"system": system, "max_minutes": minutes, **changes}
    _, *later = stages_of(tf_introvnmt.load_config(preset, settings))
    shares = [WARM_SHARE, *((1 - WARM_SHARE) / len(later) for _ in later)]
    return timed_config(preset, settings, shares, validate_every=1000)


def training_speed(stage: Path) -> float:
    """Pairs a second: the median of what the stage logged."""
    curves = read_curves(stage)
    return statistics.median(
        speed * curves["sentences"][step] / curves["tokens"][step]
        for step, speed in curves["tokens_per_second"].items()
    )


def measure(stage: Path, config: Config, splits: Splits) -> dict[str, Any]:
    translator, test, bleu = tf_introvnmt.load(stage), splits.test, bleu_settings(config)
    if test is None:
        raise app.UsageError("The config has no test set. Give one with --set.")
    # Dev goes first, so that the timed pass finds the graph traced.
    dev = corpus_scores(translator.translate(splits.dev.sources), splits.dev.references(), bleu)
    began = time.perf_counter()
    translations = translator.translate(test.sources)
    seconds = time.perf_counter() - began
    scores = corpus_scores(translations, test.references(), bleu)
    return {
        "Dev BLEU": dev["BLEU"]["score"],
        "Test BLEU": scores["BLEU"]["score"],
        "Test chrF": scores["chrF"]["score"],
        "Parameters": sum(weight.size for weight in load_arrays(stage / BEST).values()),
        "Trained pairs/s": training_speed(stage),
        "Translated lines/s": len(translations) / seconds,
    }


def row_of(folder: Path, config: Config) -> dict[str, Any]:
    splits = load_splits(config)
    with claim(folder, config, splits):
        if not (folder / ROW).exists():
            borrow_stages(folder, config, WARM_SHARE)
            states = train_stages(config, folder, splits, Clock(config.max_minutes))
            steps = " + ".join(f"{state.step:,}" for state in states.values())
            row = measure(folder / config.system, config, splits)
            write_json(folder / ROW, row | {"Steps": steps})
    return dict(json.loads((folder / ROW).read_bytes()))


def line_of(system: str, row: Mapping[str, Any]) -> str:
    cells = (format(row[name], style) for name, style in COLUMNS.items())
    return f"| `{system}` | {' | '.join(cells)} |"


def main(_: Sequence[str]) -> None:
    given = flags.FLAGS
    changes = dict(map(parse_override, given.set))
    configs = [config_of(given.config, name, given.minutes, changes) for name in given.systems]
    hold_to_one_budget(
        Path(given.run_dir), {k: given[k].value for k in ("config", "minutes", "set")}
    )
    print(f"| System | {' | '.join(COLUMNS)} |\n|---|{'---:|' * len(COLUMNS)}")
    for config in configs:
        row = row_of(Path(given.run_dir, config.system), config)
        print(line_of(config.system, row), flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("config", "multi30k", "A preset or a YAML file.")
    flags.DEFINE_multi_string("set", [], "key.path=value, for every system. Repeatable.")
    flags.DEFINE_float("minutes", 15, "Of training, for each system.")
    flags.DEFINE_list("systems", ORDER, "In the order of training.")
    flags.DEFINE_string("run_dir", None, "It gets a run for each system.", required=True)
    app.run(main)
