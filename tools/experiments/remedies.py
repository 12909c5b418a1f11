"""Compares remedies against collapse, each trained from the same warm start and measured on dev.

Each argument is YAML, and holds the keys in which a stage departs from the plain ELBO. Each result
is a line of JSON. The run is only read.

  python -m tools.experiments.remedies --run_dir=runs/demo --system=vnmt \\
      '{}' '{free_nats: 2, kl_weight: 0.1}'
"""

import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from absl import app, flags

import tf_introvnmt
from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.config.systems import BASE_SYSTEMS
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.runtime import start_tensorflow

start_tensorflow()

from tf_introvnmt.evaluation.diversity import diversity
from tf_introvnmt.evaluation.latents import diagnostics, some_pairs
from tf_introvnmt.inference.translator import DEFAULT_BATCH_SIZE
from tf_introvnmt.storage.folders import CONFIG
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.run import train_stages
from tools.experiments import formality

PLAIN_ELBO = {
    "free_nats": 0,
    "kl_weight": 1,
    "kl_warmup_steps": 0,
    "kl_cycle_steps": None,
    "word_dropout": 0,
    "bag_of_words": 0,
    "z_fit_tokens": 0,
}
PAIRS = 700  # on which z is diagnosed
DRAWS = 4  # of z for each of those
SAMPLED_SOURCES = 300  # about so many are used to measure diversity
SAMPLES = 10  # for each of those


def remedy_config(run: Path, system: str, remedy: Mapping[str, Any]) -> Config:
    """Gives the run's config, with `system` as its last stage and the one `remedy` in force."""
    stage = {**PLAIN_ELBO, "keep": "last", "train_only": [], **remedy}
    overrides = {"system": system, "max_minutes": None, "stages": {system: stage}}
    return tf_introvnmt.load_config(run / CONFIG, overrides)


def trial(run: Path, config: Config) -> dict[str, Any]:
    """Trains the last stage of `config` from the warm start in `run`, and measures it."""
    splits = load_splits(config)
    warm_start = next(iter(stages_of(config)))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copytree(run / warm_start, folder / warm_start)
        state = train_stages(config, folder, splits, Clock(None))[config.system]
        translator = tf_introvnmt.load(folder / config.system)

    dev = splits.dev
    figures = {"steps": state.step, "greedy_bleu": state.best_bleu}
    pairs = some_pairs(dev.all_pairs(), PAIRS, translator.manifest)
    figures |= diagnostics(translator, pairs, DRAWS, config.seed, DEFAULT_BATCH_SIZE)
    if config.data.name == "demo":
        return figures | formality.measure(translator, dev)
    every = max(1, len(dev) // SAMPLED_SOURCES)
    groups = translator.sample(dev.sources[::every], SAMPLES)
    texts = [[sample.text for sample in group] for group in groups]
    return figures | diversity(texts, dev.references()[::every], translator.manifest.bleu)


def main(argv: Sequence[str]) -> None:
    run = Path(flags.FLAGS.run_dir)
    remedies = [yaml.safe_load(text) for text in argv[1:]]
    # Every config is checked before any remedy is tried.
    configs = [remedy_config(run, flags.FLAGS.system, remedy) for remedy in remedies]
    for remedy, config in zip(remedies, configs, strict=True):
        print(json.dumps({"remedy": remedy, **trial(run, config)}), flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("run_dir", None, "A run that holds the warm start.", required=True)
    flags.DEFINE_enum("system", "vnmt", BASE_SYSTEMS, "The stage to train.")
    app.run(main)
