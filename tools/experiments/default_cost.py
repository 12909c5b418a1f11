"""Measures the BLEU that z and the judge cost: a preset's default beside its first stage alone.

Both are whole runs of `train` with the same --max_minutes, so the default also pays for fitting z
and the judge, and for starting its later stages. Keep the machine idle meanwhile. It resumes.

  python -m tools.experiments.default_cost --run_dir=runs/default-cost --minutes=12
"""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.config.loading import parse_override
from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.runtime import release_memory
from tools.experiments.tables import table_header, table_row

COLUMNS = "Minutes taken", "Steps by stage", "Dev BLEU", "Test BLEU", "Test chrF", "By seed"


def cells(runs: Sequence[dict[str, Any]]) -> list[str]:
    """The means over the results of some `runs`, and then the test BLEU of each."""

    def scores(split: str, metric: str) -> list[float]:
        return [run["scores"][split][metric]["score"] for run in runs]

    steps = [
        statistics.fmean(run["stages"][stage]["steps"] for run in runs)
        for stage in runs[0]["stages"]
    ]
    measures = scores("dev", "BLEU"), scores("test", "BLEU"), scores("test", "chrF")
    return [
        f"{statistics.fmean(run['minutes'] for run in runs):.1f}",
        " + ".join(f"{each:,.0f}" for each in steps),
        *(f"{statistics.fmean(each):.2f}" for each in measures),
        " ".join(f"{each:.2f}" for each in scores("test", "BLEU")),
    ]


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    preset = options.config or None
    changes = dict(map(parse_override, options.set))
    plain, *_, default = stages_of(tf_introvnmt.load_config(preset, changes))
    print(table_header("System", COLUMNS))
    for system in options.systems or (plain, default):
        runs = []
        for seed in options.seeds:
            settings = {"system": system, "seed": int(seed), "max_minutes": options.minutes}
            config = tf_introvnmt.load_config(preset, changes | settings)
            runs.append(tf_introvnmt.train(config, Path(options.run_dir) / f"{system}-{seed}"))
            release_memory()
        print(table_row(f"`{system}`", cells(runs)), flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("run_dir", None, "It gets a run for each system and seed.", required=True)
    flags.DEFINE_string("config", "multi30k", "A preset or a YAML file. Empty, `train` chooses.")
    flags.DEFINE_multi_string("set", [], "key.path=value, for every run. It needs a test set.")
    flags.DEFINE_float("minutes", 12, "The budget of each run.")
    flags.DEFINE_list("seeds", "1,2,3", "The seeds.")
    flags.DEFINE_list("systems", None, "In place of the preset's first stage and its last.")
    app.run(main)
