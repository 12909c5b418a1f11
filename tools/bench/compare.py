"""Times us beside JoeyNMT and OpenNMT-tf, and prints the figures as one JSON object.

`make bench` installs the two and runs this. Run it on an idle machine.
"""

import contextlib
import json
import os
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
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.evaluation.metrics import bleu
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID
from tools.bench.figures import length_ratio, spread

ROOT = Path(__file__).resolve().parents[2]
PEERS = "joeynmt", "opennmt_tf"
MAX_OUTPUT_LENGTH = 60  # pieces; ours follows the source's length
ENVIRONMENT = dict(os.environ)  # from before we set TensorFlow's threads, which a peer would read

Report = dict[str, Any]


class Contestant:
    """The other side of `turns.py`. A new one is already taking its first turn, the start-up."""

    def __init__(self, process: "subprocess.Popen[str]", log: Path) -> None:
        self._process = process
        self._log = log
        self.start_up = self._report()

    def turn(self) -> Report:
        print(file=self._process.stdin, flush=True)
        return self._report()

    def _report(self) -> Report:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise SystemExit(f"{self._log.stem} stopped:\n{self._log.read_text()[-3000:]}")
        report: Report = json.loads(line)
        return report


@contextlib.contextmanager
def contestant(name: str, command: Sequence[str], folder: Path) -> Iterator[Contestant]:
    note(f"Starting {name}.")
    log = folder / f"{name}.log"
    pipe = subprocess.PIPE
    env = ENVIRONMENT | {"PYTHONPATH": str(ROOT)}
    with (
        log.open("wb") as errors,
        subprocess.Popen(
            command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=errors, text=True
        ) as process,
    ):
        yield Contestant(process, log)


def write_inputs(folder: Path, config: Config, splits: Splits, plan: Mapping[str, Any]) -> None:
    """Writes the same text and the same joint vocabulary in the form that each toolkit reads."""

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
    """Gives each a turn in every round, so that a slow spell of the machine hits them all."""
    reports: dict[str, list[Report]] = {name: [] for name in contestants}
    for number in range(rounds):
        note(f"Round {number + 1} of {rounds}.")
        for name, each in contestants.items():
            reports[name].append(each.turn())
    return reports


def ratios(
    training_speeds: Mapping[str, list[float]], search_speeds: Mapping[str, list[float]]
) -> dict[str, dict[str, float]]:
    """Compares the contestants' speeds, each with the other's in the same round."""

    def ratio(speeds: Mapping[str, list[float]], one: str, other: str) -> dict[str, float]:
        return spread([a / b for a, b in zip(speeds[one], speeds[other], strict=True)])

    # Our systems see the same batches, so the ratio of their times is the inverse of this one.
    found = {"intro_step_vs_vnmt": ratio(training_speeds, "vnmt", "introvnmt")}
    in_float32 = "float32" if "float32" in training_speeds else "rnnsearch"
    for peer in PEERS:
        found[f"train_vs_{peer}"] = ratio(training_speeds, "rnnsearch", peer)
        found[f"train_float32_vs_{peer}"] = ratio(training_speeds, in_float32, peer)
        found[f"train_same_widths_vs_{peer}"] = ratio(training_speeds, "same_widths", peer)
        found[f"decode_vs_{peer}"] = ratio(search_speeds, "rnnsearch", peer)
        found[f"decode_same_widths_vs_{peer}"] = ratio(search_speeds, "same_widths", peer)
    return found


def commands_for(config: Config, precision: str, peers: Path) -> dict[str, list[str]]:
    """Gives the command that starts each contestant."""
    ours = [sys.executable, "-m", "tools.bench.run_ours"]
    commands = {system: [*ours, system] for system in ("rnnsearch", "vnmt", "introvnmt")}
    width = config.model.encoder_size
    wider = [f"model.decoder_size={width}", f"model.attention_size={width}"]
    commands["same_widths"] = [*ours, "rnnsearch", *wider, "training.precision=float32"]
    if precision != "float32":
        commands["float32"] = [*ours, "rnnsearch", "training.precision=float32"]
    for peer in PEERS:
        python = peers.absolute() / peer / "bin/python"
        commands[peer] = [str(python), "-m", f"tools.bench.run_{peer}"]
    return commands


def main(_: Sequence[str]) -> None:
    start_tensorflow()
    from tf_introvnmt.training import hardware

    options = flags.FLAGS
    config = load_config(options.config, dict(map(parse_override, options.set)))
    splits = load_splits(config)
    dev = splits.dev
    precision = hardware.precision(config)
    commands = commands_for(config, precision, Path(options.peers))
    plan = {
        "rounds": options.rounds,
        "steps": options.steps,
        "fit_steps": options.fit_steps,
        "max_output_length": MAX_OUTPUT_LENGTH,
    }

    figures: dict[str, dict[str, Any]] = {}
    training_speeds = {}
    search_speeds = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        write_inputs(Path(scratch), config, splits, plan)
        everyone = {
            name: stack.enter_context(contestant(name, command, Path(scratch)))
            for name, command in commands.items()
        }
        for name, reports in take_turns(everyone, options.rounds).items():
            training_speeds[name] = [report["tokens"] / report["seconds"] for report in reports]
            figures[name] = {
                "start_up_seconds": everyone[name].start_up["seconds"],
                "tokens_per_second": spread(training_speeds[name]),
                "training_memory_gb": reports[-1]["memory_gb"],
            }

        searchers = {name: everyone[name] for name in ("rnnsearch", "same_widths", *PEERS)}
        for name, searcher in searchers.items():
            note(f"Training {name} further, to time its search.")
            figures[name]["parameters"] = searcher.turn()["parameters"]
        for name, reports in take_turns(searchers, options.search_rounds).items():
            search_speeds[name] = [len(dev) / report["seconds"] for report in reports]
            translations = reports[-1]["translations"]
            figures[name] |= {
                # These two show that search was timed on a trained model.
                "length_ratio": length_ratio(translations, dev.targets),
                "dev_bleu": bleu(translations, dev.references(), bleu_settings(config)),
                "sentences_per_second": spread(search_speeds[name]),
                "peak_memory_gb": reports[-1]["memory_gb"],
            }

    ranges = ratios(training_speeds, search_speeds)
    medians = {name: ratio["median"] for name, ratio in ranges.items()}
    print(json.dumps(medians | {"precision": precision, "ranges": ranges, "contestants": figures}))


if __name__ == "__main__":
    flags.DEFINE_string("peers", None, "The folder of the peers' environments.", required=True)
    flags.DEFINE_string("config", str(ROOT / "tools/bench/systems.yaml"), "The data and the sizes.")
    flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
    flags.DEFINE_integer("rounds", 5, "Turns that each takes at training.", lower_bound=1)
    flags.DEFINE_integer("steps", 20, "Timed steps in a turn.", lower_bound=1)
    flags.DEFINE_integer("fit_steps", 250, "Further steps before search is timed.", lower_bound=0)
    flags.DEFINE_integer("search_rounds", 3, "Turns that each takes at search.", lower_bound=1)
    app.run(main)
