"""Trains rivals from one warm start for the same minutes, and prints their table. It resumes.

The rivals are a YAML file of names, each with its changes to the config. The first is the control.
Time is the process's CPU time, with little of it charged for tracing and validation. Use one core.

  taskset -c 0 python -m tools.experiments.comparison --run_dir=runs/comparison
"""

import json
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from absl import app, flags

import tf_introvnmt
from tf_introvnmt.config.loading import parse_override
from tf_introvnmt.config.schema import BleuConfig, Config
from tf_introvnmt.data.corpus import Corpus, Splits
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.evaluation.metrics import bleu, intervals
from tf_introvnmt.files import write_json
from tf_introvnmt.runtime import release_memory, start_tensorflow
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.run_folder import claim

start_tensorflow()

from tf_introvnmt.evaluation.introspection import inferer_aucs
from tf_introvnmt.evaluation.latents import some_pairs
from tf_introvnmt.inference.translator import DEFAULT_BATCH_SIZE, Translator
from tf_introvnmt.training.run import train_stages
from tools.experiments.equal_time import (
    COMPARED_CONFIG,
    StepTime,
    borrow_stages,
    hold_to_one_budget,
    timed_config,
)
from tools.experiments.tables import table_header, table_row

SHARES = 10 / 15, 1 / 15, 4 / 15  # the warm start, and IntroVNMT's other two stages
KL_WEIGHTS = 0, 0.003, 0.01, 0.03, 0.1, 0.3  # tried in reranking
JUDGED_PAIRS = 1100
AUCS = "auc_beam", "auc_sample", "auc_misaligned"

Result = dict[str, Any]  # of one rival and one seed, as result.json holds it


def reranked(
    texts: np.ndarray, scores: np.ndarray, kls: np.ndarray, dev: Corpus, config: BleuConfig
) -> list[str]:
    """Picks the hypothesis of each row [N, K] with the best score less weighted KL.

    The weight is tuned on the odd rows for the even ones, and on the even rows for the odd ones.
    """
    rows = np.arange(len(texts))
    references = dev.references()
    picks_by_weight = [texts[rows, np.argmax(scores - weight * kls, 1)] for weight in KL_WEIGHTS]
    even = slice(0, None, 2)
    odd = slice(1, None, 2)
    chosen = np.empty(len(texts), object)
    for tuning, tested in (odd, even), (even, odd):
        bleus = [bleu(picks[tuning], references[tuning], config) for picks in picks_by_weight]
        chosen[tested] = picks_by_weight[np.argmax(bleus)][tested]
    return list(chosen)


def measure_on_dev(translator: Translator, dev: Corpus, seed: int) -> Result:
    manifest = translator.manifest
    beams = translator.n_best(dev.sources, manifest.search.beam_size)
    result: Result = {"dev": [beam[0].text for beam in beams]}
    if manifest.parts.has_z:
        texts = np.array([[hypothesis.text for hypothesis in beam] for beam in beams], object)
        scores = np.array([[hypothesis.score for hypothesis in beam] for beam in beams])
        sources = [source for source, beam in zip(dev.sources, beams, strict=True) for _ in beam]
        pair_scores = translator.score(sources, list(texts.flat))
        kls = np.array([score.kl for score in pair_scores]).reshape(texts.shape)
        result["reranked"] = reranked(texts, scores, kls, dev, manifest.bleu)
    pairs = some_pairs(dev.all_pairs(), JUDGED_PAIRS, manifest)
    return result | inferer_aucs(translator, pairs, seed, DEFAULT_BATCH_SIZE)


def train_and_measure(folder: Path, config: Config, splits: Splits, test: Corpus | None) -> Result:
    """Gives the run's steps, AUCs and translations. Each is made only if it is not yet stored."""
    path = folder / "result.json"
    with claim(folder, config, splits):
        result: Result = json.loads(path.read_bytes()) if path.exists() else {}
        if "dev" in result and (test is None or "test" in result):
            return result
        borrow_stages(folder, config, warm_share=SHARES[0])
        clock = Clock(config.max_minutes, StepTime(), counts_only_steps=True)
        states = train_stages(config, folder, splits, clock)
        translator = tf_introvnmt.load(folder / config.system)
        if not result:
            result = measure_on_dev(translator, splits.dev, config.seed)
            result["steps"] = [state.step for state in states.values()]
        if test is not None:
            result["test"] = translator.translate(test.sources)
        write_json(path, result)
    release_memory()
    return result


def rival_cells(
    rival: Sequence[Result],
    control: Sequence[Result],
    splits: Splits,
    split: str,
    config: BleuConfig,
) -> dict[str, str]:
    """Gives a rival's row of the table by column, from its and the control's result per seed."""

    def mean_dev_bleu(key: str) -> float:
        references = splits.dev.references()
        return statistics.fmean(bleu(result[key], references, config) for result in rival)

    references = getattr(splits, split).references()
    bleus = []
    gains = []
    p_values = []
    for control_result, result in zip(control, rival, strict=True):
        outputs = [control_result[split], result[split]]
        control_scores, scores = intervals(outputs, references, config)
        bleus.append(scores["BLEU"]["score"])
        gains.append(scores["BLEU"]["score"] - control_scores["BLEU"]["score"])
        p_values.append(scores["BLEU"]["p_value"])
    steps_by_stage = np.mean([result["steps"] for result in rival], axis=0)
    measured_aucs = [key for key in AUCS if all(key in result for result in rival)]
    aucs = [statistics.fmean(result[key] for result in rival) for key in measured_aucs]

    cells = {"Steps": " + ".join(f"{steps:,.0f}" for steps in steps_by_stage)}
    cells["Dev BLEU"] = f"{mean_dev_bleu('dev'):.2f}"
    cells["Reranked"] = f"{mean_dev_bleu('reranked'):.2f}" if "reranked" in rival[0] else ""
    if split == "test":
        cells["Test BLEU"] = f"{np.mean(bleus):.2f}"
    if len(rival) > 1:
        cells["By seed"] = _listed(bleus)
    is_control = rival is control
    cells["Over control"] = "" if is_control else f"{np.mean(gains):+.2f}"
    cells["p"] = "" if is_control else _listed(p_values)
    cells["AUC"] = _listed(aucs)
    return cells


def _listed(numbers: Sequence[float]) -> str:
    return " ".join(f"{number:.2f}" for number in numbers)


def rival_configs(
    rivals: Mapping[str, Mapping[str, Any]], preset: str, changes: Mapping[str, Any], seed: int
) -> dict[str, Config]:
    """Gives each rival the preset, with the `changes` that all share and then with its own."""
    return {
        name: timed_config(preset, {**changes, **own_changes, "seed": seed}, SHARES)
        for name, own_changes in rivals.items()
    }


def read_rivals(path: Path, wanted: Sequence[str]) -> dict[str, Mapping[str, Any]]:
    """Reads the control, and then the `wanted` rivals, or all the others if none is named."""
    rivals = yaml.safe_load(path.read_bytes())
    if unknown := set(wanted) - set(rivals):
        raise app.UsageError(f"{path} has no {min(unknown)}. Give any of {list(rivals)}.")
    control = next(iter(rivals))
    return {name: rivals[name] for name in (control, *(wanted or rivals))}


def main(argv: Sequence[str]) -> None:
    options = flags.FLAGS
    folder = Path(options.run_dir)
    rivals = read_rivals(Path(options.rivals), argv[1:])
    control = next(iter(rivals))
    changes = dict(map(parse_override, options.set)) | {"max_minutes": options.minutes}
    configs = {
        seed: rival_configs(rivals, options.config, changes, int(seed)) for seed in options.seeds
    }
    budget = {"config": options.config, "minutes": options.minutes, "set": options.set}
    hold_to_one_budget(folder, budget)

    first_config = configs[options.seeds[0]][control]
    bleu_config = bleu_settings(first_config)
    splits = load_splits(first_config)
    if getattr(splits, options.split) is None:
        raise app.UsageError("The config has no test set. Give one with --set, or --split=dev.")
    test = splits.test if options.split == "test" else None

    results = {}
    for name in rivals:
        results[name] = [
            train_and_measure(folder / f"seed_{seed}" / name, configs[seed][name], splits, test)
            for seed in options.seeds
        ]
        cells = rival_cells(results[name], results[control], splits, options.split, bleu_config)
        if name == control:
            print(table_header("Rival", cells.keys()))
        print(table_row(f"`{name}`", cells.values()), flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("config", COMPARED_CONFIG, "A preset or a YAML file.")
    flags.DEFINE_multi_string("set", [], "key.path=value, for every rival. Repeatable.")
    default_rivals = str(Path(__file__).with_suffix(".yaml"))
    flags.DEFINE_string("rivals", default_rivals, "A YAML file. Arguments may name some of them.")
    flags.DEFINE_float("minutes", 12, "Minutes of training steps per rival.")
    flags.DEFINE_list("seeds", "1,2,3", "The seeds. Each has a warm start of its own.")
    flags.DEFINE_enum("split", "test", ["dev", "test"], "The set to compare with the control on.")
    flags.DEFINE_string("run_dir", None, "It gets a run for each seed and rival.", required=True)
    app.run(main)
