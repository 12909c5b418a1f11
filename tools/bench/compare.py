"""Times us beside JoeyNMT and OpenNMT-tf, and prints the figures as one JSON object.

`make bench` installs the two and runs this. Run it on an idle machine.
"""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import sentencepiece
from absl import app, flags

from tf_introvnmt.config.loading import load_config, parse_override, to_yaml
from tf_introvnmt.config.schema import Config
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Corpus, Splits
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.evaluation.metrics import bleu
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID

ROOT = Path(__file__).resolve().parents[2]
PEERS = "joeynmt", "opennmt_tf"
MAX_OUTPUT_LENGTH = 60  # pieces; ours follows the source's length
ENVIRONMENT = dict(os.environ)  # from before we set TensorFlow's threads, which a peer would read

Report = dict[str, Any]


class Contestant:
    """The other side of `turns.py`. A new one is already taking its first turn, the start-up."""

    def __init__(self, process: "subprocess.Popen[str]", log: Path) -> None:
        self._process, self._log = process, log
        self.start_up = self._report()

    def turn(self) -> Report:
        print(file=self._process.stdin, flush=True)
        return self._report()

    def _report(self) -> Report:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise SystemExit(f"{self._log.stem} stopped:\n{self._log.read_text()[-3000:]}")
        report: Report = json.loads(line)
        self.latest = report
        return report


@contextlib.contextmanager
def contestant(name: str, command: Sequence[str], folder: Path) -> Iterator[Contestant]:
    note(f"Starting {name}.")
    log, pipe = folder / f"{name}.log", subprocess.PIPE
    env = ENVIRONMENT | {"PYTHONPATH": str(ROOT)}
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=errors, text=True
        ) as process,
    ):
        yield Contestant(process, log)


def write_inputs(folder: Path, config: Config, splits: Splits, plan: Mapping[str, Any]) -> None:
    """The same text and the same joint vocabulary, in the form that each toolkit reads."""

    def write(name: str, lines: Iterable[str]) -> None:
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    joint = config.text.model_copy(update={"target_vocab_size": None})
    vocabulary = learn_vocabularies(splits.train, joint).source
    (folder / "pieces.model").write_bytes(vocabulary.model)
    pieces = vocabulary.pieces[FIRST_TEXT_ID:]
    write("pieces.txt", pieces)
    write("opennmt_pieces.txt", ["<blank>", "<s>", "</s>", *pieces])
    processor = sentencepiece.SentencePieceProcessor(model_proto=vocabulary.model)
    for name, corpus in ("train", splits.train), ("dev", splits.dev):
        for column, side in enumerate(("src", "trg")):
            lines = [pair[column] for pair in corpus.pairs()]
            write(f"{name}.{side}", lines)
            write(f"{name}.pieces.{side}", map(" ".join, processor.encode(lines, out_type=str)))
    write("config.yaml", [to_yaml(config)])
    write("plan.json", [json.dumps(config.model_dump() | dict(plan))])


def take_turns(contestants: Mapping[str, Contestant], rounds: int) -> dict[str, list[Report]]:
    """One after another in every round, so that a slow spell of the machine hits them all."""
    reports: dict[str, list[Report]] = {name: [] for name in contestants}
    for number in range(rounds):
        note(f"Round {number + 1} of {rounds}.")
        for name, each in contestants.items():
            reports[name].append(each.turn())
    return reports


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "min": min(values), "max": max(values)}


def ratios(
    trained: Mapping[str, list[float]], searched: Mapping[str, list[float]]
) -> dict[str, dict[str, float]]:
    """Of speeds in the same round. Our systems see the same batches, so time is 1 / speed."""
    pairs = {"intro_step_vs_vnmt": (trained["vnmt"], trained["introvnmt"])}
    in_float32 = trained.get("float32", trained["rnnsearch"])
    for peer in PEERS:
        pairs[f"train_vs_{peer}"] = trained["rnnsearch"], trained[peer]
        pairs[f"train_float32_vs_{peer}"] = in_float32, trained[peer]
        pairs[f"train_same_widths_vs_{peer}"] = trained["same_widths"], trained[peer]
        pairs[f"decode_vs_{peer}"] = searched["rnnsearch"], searched[peer]
        pairs[f"decode_same_widths_vs_{peer}"] = searched["same_widths"], searched[peer]
    return {key: spread([a / b for a, b in zip(*pair, strict=True)]) for key, pair in pairs.items()}


def output_figures(translations: Sequence[str], dev: Corpus, config: Config) -> dict[str, float]:
    """Evidence that search was timed on a trained model, with outputs of a real length."""
    words = [sum(len(line.split()) for line in side) for side in (translations, dev.targets)]
    score = bleu(translations, dev.references(), bleu_settings(config))
    return {"length_ratio": words[0] / words[1], "dev_bleu": score}


def commands_for(config: Config, precision: str, peers: Path) -> dict[str, list[str]]:
    ours, width = [sys.executable, "-m", "tools.bench.run_ours"], config.model.encoder_size
    commands = {system: [*ours, system] for system in ("rnnsearch", "vnmt", "introvnmt")}
    wider = [f"model.{key}={width}" for key in ("decoder_size", "attention_size")]
    commands["same_widths"] = [*ours, "rnnsearch", *wider, "training.precision=float32"]
    if precision != "float32":
        commands["float32"] = [*ours, "rnnsearch", "training.precision=float32"]
    for peer in PEERS:
        python = peers.absolute() / peer / "bin/python"
        commands[peer] = [str(python), "-m", f"tools.bench.run_{peer}"]
    return commands


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    from tf_introvnmt.training.hardware import precision

    values = flags.FLAGS
    config = load_config(values.config, dict(map(parse_override, values.set)))
    splits, best = load_splits(config), precision(config)
    commands = commands_for(config, best, Path(values.peers))
    plan = {name: values[name].value for name in ("rounds", "steps", "fit_steps")}

    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        write_inputs(Path(scratch), config, splits, plan | {"max_output_length": MAX_OUTPUT_LENGTH})
        everyone = {
            name: stack.enter_context(contestant(name, command, Path(scratch)))
            for name, command in commands.items()
        }
        trained = {
            name: [report["tokens"] / report["seconds"] for report in reports]
            for name, reports in take_turns(everyone, values.rounds).items()
        }
        figures: dict[str, Any] = {
            name: {
                "start_up_seconds": each.start_up["seconds"],
                "tokens_per_second": spread(trained[name]),
                "training_memory_gb": each.latest["memory_gb"],
            }
            for name, each in everyone.items()
        }
        searchers = {name: everyone[name] for name in ("rnnsearch", "same_widths", *PEERS)}
        for name, each in searchers.items():
            note(f"Training {name} further, to time its search.")
            figures[name]["parameters"] = each.turn()["parameters"]
        searched = {
            name: [len(splits.dev) / report["seconds"] for report in reports]
            for name, reports in take_turns(searchers, values.search_rounds).items()
        }
        for name, each in searchers.items():
            figures[name] |= output_figures(each.latest["translations"], splits.dev, config)
            figures[name]["sentences_per_second"] = spread(searched[name])
            figures[name]["peak_memory_gb"] = each.latest["memory_gb"]

    ranges = ratios(trained, searched)
    medians = {key: each["median"] for key, each in ranges.items()}
    print(json.dumps(medians | {"precision": best, "ranges": ranges, "contestants": figures}))


if __name__ == "__main__":
    flags.DEFINE_string("peers", None, "The folder of the peers' environments.", required=True)
    flags.DEFINE_string("config", str(ROOT / "tools/bench/systems.yaml"), "The data and the sizes.")
    flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
    flags.DEFINE_integer("rounds", 5, "Turns that each takes at training.", lower_bound=1)
    flags.DEFINE_integer("steps", 20, "Timed steps in a turn.", lower_bound=1)
    flags.DEFINE_integer("fit_steps", 250, "Further steps before search is timed.", lower_bound=0)
    flags.DEFINE_integer("search_rounds", 3, "Turns that each takes at search.", lower_bound=1)
    app.run(main)
