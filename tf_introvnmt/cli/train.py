"""Trains a model, scores it and exports it. Run again, it resumes.

Without --config, it chooses the settings from the corpus, the budget and the machine.

Examples:
  introvnmt train --init_from=hf://google-t5/t5-small --corpus=mine.tsv --langs=en,de \\
      --run_dir=runs/mine --max_minutes=30
  introvnmt train --config=demo --run_dir=runs/demo
  introvnmt train --config=multi30k --run_dir=runs/mine --max_minutes=30 \\
      --source=train.en --target=train.de --set=stages.introvnmt.margin=10
  introvnmt train --config=multi30k --run_dir=runs/tuned --init_from=runs/mine \\
      --corpus=memory.tmx --langs=en,de
"""

from pathlib import Path
from typing import Any

from absl import flags

from tf_introvnmt import api
from tf_introvnmt.cli import plugins, shared_flags
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.console import printable
from tf_introvnmt.files import user_path
from tf_introvnmt.storage.folders import REPORT


def define_flags(values: flags.FlagValues) -> None:
    shared_flags.define_config(values)
    shared_flags.define_run(values, "which the stages share. Given more, a run goes on")
    flags.DEFINE_string("system", None, f"The last stage to train: {', '.join(SYSTEMS)}.", values)
    init_from = "A pretrained hf://ORG/NAME, a run or a stage to fine-tune. Its sizes are kept."
    flags.DEFINE_string("init_from", None, init_from, values)
    plugins.define_flag(values)
    shared_flags.define_splits(values)
    monolingual = "More text in the target language, a sentence per line, to back-translate."
    flags.DEFINE_string("monolingual", None, monolingual, values)


def run(values: flags.FlagValues) -> None:
    shared_flags.require(values, "run_dir")
    config = shared_flags.config(values, "system", "init_from", "seed", "max_minutes")
    if results := api.train(config, values.run_dir):
        print_results(results, user_path(values.run_dir))


def print_results(results: dict[str, Any], folder: Path) -> None:
    for sample in results["samples"]:
        for role, text in sample.items():
            print(printable(f"{role:<12} {text}"))
        print()
    for split, scores in results["scores"].items():
        figures = ", ".join(f"{name} {score['score']:.2f}" for name, score in scores.items())
        print(f"{results['system']} on {split}, beam {results['beam_size']}: {figures}")
    for role in ("teacher", "student") if "distillation" in results else ():
        trial = results["distillation"][role]
        print(
            f"The {role}, beam {trial['beam_size']}: BLEU {trial['bleu']:.2f} on "
            f"{trial['sentences']:,} dev sentences, {trial['sentences_per_second']:.1f} per second"
        )
    if (folder / results["export"]).exists():
        print(f"SavedModel: {folder / results['export']}")
    if (folder / REPORT).exists():
        print(f"Report: {folder / REPORT}")
