"""Trains a model, scores it and exports it. Run again, it resumes.

Examples:
  introvnmt train --config=demo --run_dir=runs/demo
  introvnmt train --config=multi30k --run_dir=runs/mine --max_minutes=30 \\
      --source=train.en --target=train.de --set=stages.introvnmt.margin=10
"""

from pathlib import Path
from typing import Any

from absl import flags

from tf_introvnmt import api
from tf_introvnmt.cli import shared_flags
from tf_introvnmt.config import SYSTEMS
from tf_introvnmt.config_files import load_config, parse_override, presets

DATA_FLAGS = (
    "source",
    "target",
    "dev_source",
    "dev_target",
    "test_source",
    "test_target",
    "langs",
    "encoding",
)
CONFIG_KEYS = {name: name for name in ("system", "seed", "max_minutes")} | {
    name: f"data.{name}" for name in DATA_FLAGS
}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("config", None, f"A YAML file or a preset: {', '.join(presets())}.", values)
    flags.DEFINE_string("run_dir", None, "The folder for all that the run writes.", values)
    flags.DEFINE_string("system", None, f"The last stage to train: {', '.join(SYSTEMS)}.", values)
    flags.DEFINE_multi_string(
        "set", [], "key.path=value, to change the config. Repeatable.", values
    )
    flags.DEFINE_integer("seed", None, "Seed of all randomness.", flag_values=values)
    budget = "Time for the whole run. The stages share it, and the schedule is fitted to it."
    flags.DEFINE_float("max_minutes", None, budget, flag_values=values)
    shared_flags.define_corpus(values, role=" to train on")
    shared_flags.define_corpus(values, "dev_", " to validate on (default: held out)")
    shared_flags.define_corpus(values, "test_", " for the final scores")
    langs = "The two languages, as in en,de, for the export's card. Default: from the file names."
    flags.DEFINE_string("langs", None, langs, values)
    shared_flags.define_encoding(values)


def run(values: flags.FlagValues) -> None:
    shared_flags.require(values, "config", "run_dir")
    overrides = dict(map(parse_override, values.set))
    overrides |= {
        key: values[name].value for name, key in CONFIG_KEYS.items() if values[name].present
    }
    results = api.train(load_config(values.config, overrides), values.run_dir)
    _report(results, Path(values.run_dir))


def _report(results: dict[str, Any], folder: Path) -> None:
    for sample in results["samples"]:
        print(*(f"{role:<12} {text}" for role, text in sample.items()), "", sep="\n")
    for split, scores in results["scores"].items():
        figures = ", ".join(f"{name} {score['score']:.2f}" for name, score in scores.items())
        print(f"{results['system']} on {split}, beam {results['beam_size']}: {figures}")
    print(f"SavedModel: {folder / results['export']}")
