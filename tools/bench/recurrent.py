"""Times RNNSearch beside JoeyNMT's and OpenNMT-tf's, in training and in search."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import sentencepiece

from tf_introvnmt.config.loading import to_yaml
from tf_introvnmt.config.schema import Config
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.evaluation.metrics import bleu
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID
from tools.bench.contest import contestants, peer_command, ratio, take_turns
from tools.bench.figures import length_ratio, spread
from tools.files import write_lines

PEERS = "joeynmt", "opennmt_tf"
MAX_OUTPUT_LENGTH = 60  # pieces; ours follows the source's length


def write_inputs(folder: Path, config: Config, splits: Splits, plan: Mapping[str, Any]) -> None:
    """Writes the same text and the same joint vocabulary in the form that each toolkit reads."""

    def write(name: str, lines: Iterable[str]) -> None:
        write_lines(folder / name, lines)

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


def ratios(
    training_speeds: Mapping[str, list[float]], search_speeds: Mapping[str, list[float]]
) -> dict[str, dict[str, float]]:
    """Compares the contestants' speeds, each with the other's in the same round."""

    def of(speeds: Mapping[str, list[float]], one: str, other: str) -> dict[str, float]:
        return ratio(speeds[one], speeds[other])

    # Our systems see the same batches, so the ratio of their times is the inverse of this one.
    found = {"intro_step_vs_vnmt": of(training_speeds, "vnmt", "introvnmt")}
    in_float32 = "float32" if "float32" in training_speeds else "rnnsearch"
    for peer in PEERS:
        found[f"train_vs_{peer}"] = of(training_speeds, "rnnsearch", peer)
        found[f"train_float32_vs_{peer}"] = of(training_speeds, in_float32, peer)
        found[f"train_same_widths_vs_{peer}"] = of(training_speeds, "same_widths", peer)
        found[f"decode_vs_{peer}"] = of(search_speeds, "rnnsearch", peer)
        found[f"decode_same_widths_vs_{peer}"] = of(search_speeds, "same_widths", peer)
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
        commands[peer] = peer_command(peers, peer)
    return commands


def compare_recurrent(config: Config, peers: Path, turns: Mapping[str, int]) -> dict[str, Any]:
    """`turns` has the `rounds`, their `steps`, the further `fit_steps` and the `search_rounds`."""
    start_tensorflow()
    from tf_introvnmt.training import hardware

    splits = load_splits(config)
    dev = splits.dev
    precision = hardware.precision(config)
    commands = commands_for(config, precision, peers)
    plan = {**turns, "max_output_length": MAX_OUTPUT_LENGTH}

    figures: dict[str, dict[str, Any]] = {}
    training_speeds = {}
    search_speeds = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        write_inputs(Path(scratch), config, splits, plan)
        everyone = stack.enter_context(contestants(commands, Path(scratch)))
        for name, reports in take_turns(everyone, turns["rounds"]).items():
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
        for name, reports in take_turns(searchers, turns["search_rounds"]).items():
            search_speeds[name] = [len(dev) / report["seconds"] for report in reports]
            translations = reports[-1]["translations"]
            figures[name] |= {
                # These two show that search was timed on a trained model.
                "length_ratio": length_ratio(translations, dev.targets),
                "dev_bleu": bleu(translations, dev.references(), bleu_settings(config)),
                "sentences_per_second": spread(search_speeds[name]),
                "peak_memory_gb": reports[-1]["memory_gb"],
            }

    found = ratios(training_speeds, search_speeds)
    return {"ratios": found, "precision": precision, "contestants": figures}
