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
from tools.experiments.equal_time import StepTime, borrow_stages, hold_to_one_budget, timed_config

SHARES = 10 / 15, 1 / 15, 4 / 15  # the warm start, and IntroVNMT's other two stages
KL_WEIGHTS = 0, 0.003, 0.01, 0.03, 0.1, 0.3  # tried in reranking
JUDGED_PAIRS = 1100
AUCS = "auc_beam", "auc_sample", "auc_misaligned"

Result = dict[str, Any]


def reranked(
    texts: np.ndarray, scores: np.ndarray, kls: np.ndarray, dev: Corpus, config: BleuConfig
) -> list[str]:
    """The best of each row [N, K] by score less weighted KL. The other half picks the weight."""
    rows, references = np.arange(len(texts)), dev.references()
    choices = [texts[rows, np.argmax(scores - weight * kls, 1)] for weight in KL_WEIGHTS]
    chosen = choices[0].copy()
    for half in 0, 1:
        other = slice(1 - half, None, 2)
        best = np.argmax([bleu(each[other], references[other], config) for each in choices])
        chosen[half::2] = choices[best][half::2]
    return list(chosen)


def measure_on_dev(translator: Translator, dev: Corpus, seed: int) -> Result:
    manifest = translator.manifest
    found = translator.n_best(dev.sources, manifest.search.beam_size)
    result: Result = {"dev": [best.text for best, *_ in found]}
    if manifest.parts.has_z:
        texts = np.array([[each.text for each in row] for row in found], object)
        scores = np.array([[each.score for each in row] for row in found])
        sources = [source for source, row in zip(dev.sources, found, strict=True) for _ in row]
        kls = np.reshape([s.kl for s in translator.score(sources, list(texts.flat))], texts.shape)
        result["reranked"] = reranked(texts, scores, kls, dev, manifest.bleu)
    pairs = some_pairs(dev.all_pairs(), JUDGED_PAIRS, manifest)
    return result | inferer_aucs(translator, pairs, seed, DEFAULT_BATCH_SIZE)


def result_of(folder: Path, config: Config, splits: Splits, test: Corpus | None) -> Result:
    """The run's steps, its AUCs and its translations, each made only if it is not yet stored."""
    path, stage = folder / "result.json", folder / config.system
    with claim(folder, config, splits):
        result: Result = json.loads(path.read_bytes()) if path.exists() else {}
        if "dev" in result and (test is None or "test" in result):
            return result
        borrow_stages(folder, config, SHARES[0])
        states = train_stages(config, folder, splits, Clock(config.max_minutes, StepTime()))
        translator = tf_introvnmt.load(stage)
        if not result:
            result = measure_on_dev(translator, splits.dev, config.seed)
            result["steps"] = [state.step for state in states.values()]
        if test is not None:
            result["test"] = translator.translate(test.sources)
        write_json(path, result)
    release_memory()
    return result


def cells_of(
    own: Sequence[Result], control: Sequence[Result], splits: Splits, split: str, config: BleuConfig
) -> dict[str, str]:
    """One rival's row, from its result and the control's for each seed."""

    def mean_bleu(key: str) -> float:
        return statistics.fmean(bleu(r[key], splits.dev.references(), config) for r in own)

    references = getattr(splits, split).references()
    pairs = [
        [scores["BLEU"] for scores in intervals([c[split], r[split]], references, config)]
        for c, r in zip(control, own, strict=True)
    ]
    theirs, ours = np.array([[each["score"] for each in pair] for pair in pairs]).T
    steps = np.mean([r["steps"] for r in own], axis=0)
    cells = {"Steps": " + ".join(f"{each:,.0f}" for each in steps)}
    cells["Dev BLEU"] = f"{mean_bleu('dev'):.2f}"
    cells["Reranked"] = f"{mean_bleu('reranked'):.2f}" if "reranked" in own[0] else ""
    if split == "test":
        cells["Test BLEU"] = f"{ours.mean():.2f}"
    if len(own) > 1:
        cells["By seed"] = " ".join(f"{each:.2f}" for each in ours)
    cells["Over control"] = "" if own is control else f"{np.mean(ours - theirs):+.2f}"
    cells["p"] = "" if own is control else " ".join(f"{s['p_value']:.2f}" for _, s in pairs)
    aucs = [np.mean([r[key] for r in own]) for key in AUCS if all(key in r for r in own)]
    return cells | {"AUC": " ".join(f"{each:.2f}" for each in aucs)}


def configs_of(
    rivals: Mapping[str, Mapping[str, Any]], preset: str, changes: Mapping[str, Any], seed: int
) -> dict[str, Config]:
    return {
        name: timed_config(preset, {**changes, **own, "seed": seed}, SHARES)
        for name, own in rivals.items()
    }


def main(argv: Sequence[str]) -> None:
    given, folder = flags.FLAGS, Path(flags.FLAGS.run_dir)
    rivals = yaml.safe_load(Path(given.rivals).read_bytes())
    control = next(iter(rivals))
    if unknown := set(argv[1:]) - set(rivals):
        raise app.UsageError(f"{given.rivals} has no {min(unknown)}. Give any of {list(rivals)}.")
    rivals = {name: rivals[name] for name in (control, *(argv[1:] or rivals))}
    changes = dict(map(parse_override, given.set)) | {"max_minutes": given.minutes}
    configs = {seed: configs_of(rivals, given.config, changes, int(seed)) for seed in given.seeds}
    hold_to_one_budget(folder, {key: given[key].value for key in ("config", "minutes", "set")})
    first = configs[given.seeds[0]][control]
    splits = load_splits(first)
    if getattr(splits, given.split) is None:
        raise app.UsageError("The config has no test set. Give one with --set, or --split=dev.")
    test, results = splits.test if given.split == "test" else None, {}
    for name in rivals:
        results[name] = [
            result_of(folder / f"seed_{seed}" / name, configs[seed][name], splits, test)
            for seed in given.seeds
        ]
        cells = cells_of(results[name], results[control], splits, given.split, bleu_settings(first))
        if name == control:
            print(f"| Rival | {' | '.join(cells)} |\n|---|{'---:|' * len(cells)}")
        print(f"| `{name}` | {' | '.join(cells.values())} |", flush=True)


if __name__ == "__main__":
    flags.DEFINE_string("config", "multi30k", "A preset or a YAML file.")
    flags.DEFINE_multi_string("set", [], "key.path=value, for every rival. Repeatable.")
    rivals = str(Path(__file__).with_suffix(".yaml"))
    flags.DEFINE_string("rivals", rivals, "Arguments may name some of them.")
    flags.DEFINE_float("minutes", 12, "Of training steps, for each rival.")
    flags.DEFINE_list("seeds", "1,2,3", "Each has a warm start of its own.")
    flags.DEFINE_enum("split", "test", ["dev", "test"], "Where rivals meet the control.")
    flags.DEFINE_string("run_dir", None, "It gets a run for each seed and rival.", required=True)
    app.run(main)
