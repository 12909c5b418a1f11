"""Times each system's train step and beam search, and prints the figures as one JSON object.

Run it on an idle machine:
  python -m tools.bench.systems
  python -m tools.bench.systems --set=training.precision=float32 --fit_steps=0
"""

import itertools
import json
import resource
import statistics
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from absl import app, flags

from tf_introvnmt.config.loading import load_config, parse_override
from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.runtime import start_tensorflow

start_tensorflow()

from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.models.weights import Weights, assign_weights
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import inference_model
from tf_introvnmt.text.vocabulary import Vocabularies
from tf_introvnmt.training.hardware import precision
from tf_introvnmt.training.team import default_strategy
from tf_introvnmt.training.trainer import Trainer, build_trainer

CONFIG = flags.DEFINE_string("config", str(Path(__file__).with_suffix(".yaml")), "What to time.")
SET = flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
ROUNDS = flags.DEFINE_integer("rounds", 5, "Turns that each system takes.", lower_bound=1)
STEPS = flags.DEFINE_integer("steps", 30, "Timed steps in a turn.", lower_bound=1)
FIT_STEPS = flags.DEFINE_integer(
    "fit_steps", 400, "Further steps of RNNSearch before search is timed; 0 skips search."
)


class Timing(NamedTuple):
    tokens: float  # real target tokens, not padding
    seconds: float


def train(trainer: Trainer, batches: Iterable[Any], first_step: int) -> Timing:
    began, tokens, settings = time.perf_counter(), 0.0, trainer.config
    for step, (source, target) in enumerate(batches, first_step):
        warmup = min(1, (step + 1) / (settings.stage("rnnsearch").warmup_steps + 1))
        metrics = trainer.train_step(source, target, step, warmup * settings.training.learning_rate)
        tokens += float(metrics["tokens"])
    return Timing(tokens, time.perf_counter() - began)


def spread(values: Sequence[float]) -> dict[str, float]:
    return {"median": statistics.median(values), "min": min(values), "max": max(values)}


def search(
    system: str, config: Config, vocabularies: Vocabularies, weights: Weights, corpus: Corpus
) -> dict[str, Any]:
    """Times raw text to raw text. The length ratio shows that the outputs were of a real length."""
    manifest = Manifest.of(system, config, vocabularies)
    model = inference_model(manifest, vocabularies)
    assign_weights(model, weights)
    translator = Translator(InferenceGraph(model, vocabularies, manifest), manifest)
    translator.translate(corpus.sources[:1])  # traces the graph
    speeds = []
    for _ in range(ROUNDS.value):
        began = time.perf_counter()
        translations = translator.translate(corpus.sources)
        speeds.append(len(corpus) / (time.perf_counter() - began))
    words = [sum(len(line.split()) for line in side) for side in (translations, corpus.targets)]
    return {
        "beam_size": config.search.beam_size,
        "sentences_per_second": spread(speeds),
        "length_ratio": words[0] / words[1],
    }


def main(_: Sequence[str]) -> None:
    config = load_config(CONFIG.value, dict(map(parse_override, SET.value)))
    splits = load_splits(config)
    corpus = splits.train
    vocabularies = learn_vocabularies(corpus, config.text)
    ids = encode_corpus(corpus, vocabularies, config.text)
    batches = training_batches(*ids, config.training, config.seed)
    first = next(batches)

    figures: dict[str, Any] = {"precision": precision(config)}
    trainers, sizes = {}, vocabularies.sizes()
    systems = list(stages_of(config.model_copy(update={"system": "introvnmt"})))
    for system in systems:
        note(f"Starting {system}.")
        trainers[system] = trainer = build_trainer(system, config, sizes, default_strategy())
        start_up = train(trainer, [first], 0).seconds
        figures[system] = {"parameters": trainer.model.count_params(), "start_up_seconds": start_up}

    # The systems take turns on the same batches, so that a slow spell of the machine hits them all.
    rounds, stream = [], itertools.chain([first], batches)
    for number in range(ROUNDS.value):
        note(f"Round {number + 1} of {ROUNDS.value}.")
        some, step = list(itertools.islice(stream, STEPS.value)), 1 + number * STEPS.value
        rounds.append({system: train(trainers[system], some, step) for system in systems})
    for system in systems:
        speeds = [each[system].tokens / each[system].seconds for each in rounds]
        figures[system]["tokens_per_second"] = spread(speeds)
    figures["intro_step_vs_vnmt"] = spread(
        [each["introvnmt"].seconds / each[config.base_system].seconds for each in rounds]
    )

    if FIT_STEPS.value:
        note(f"Training {systems[0]} further, to time its search.")
        trainer = trainers[systems[0]]
        train(trainer, itertools.islice(stream, FIT_STEPS.value), 1 + ROUNDS.value * STEPS.value)
        weights = trainer.averaged_weights()
        figures["search"] = search(systems[0], config, vocabularies, weights, splits.dev)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else kibibytes
    figures["peak_memory_gb"] = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(json.dumps(figures))


if __name__ == "__main__":
    app.run(main)
