"""Times each system's train step and beam search, and prints the figures as one JSON object.

Run it on an idle machine:
  python tools/benchmark.py
  python tools/benchmark.py --config=wmt14 --set=data.name=multi30k --steps=2 --fit_steps=0
"""

import itertools
import json
import resource
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from absl import app, flags

from tf_introvnmt.config import SYSTEMS, Config
from tf_introvnmt.config_files import load_config, parse_override
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.runtime import start_tensorflow

start_tensorflow()

from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.data.preparation import clean_corpus, encode_corpus
from tf_introvnmt.data.vocabulary import Vocabularies, learn_vocabularies
from tf_introvnmt.decoding.graph import InferenceGraph
from tf_introvnmt.decoding.translator import Translator
from tf_introvnmt.models.manifest import Manifest
from tf_introvnmt.models.model import Weights
from tf_introvnmt.models.storage import inference_model
from tf_introvnmt.training.systems import build_trainer, default_strategy, precision
from tf_introvnmt.training.trainer import Trainer

CONFIG = flags.DEFINE_string("config", str(Path(__file__).with_suffix(".yaml")), "What to time.")
SET = flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
STEPS = flags.DEFINE_integer("steps", 50, "Timed steps of each system.", lower_bound=1)
FIT_STEPS = flags.DEFINE_integer(
    "fit_steps", 400, "Steps that RNNSearch trains before search is timed; 0 skips search."
)


def train(trainer: Trainer, batches: Iterable[Any], first_step: int = 0) -> dict[str, float]:
    """Takes a step on each batch. Tokens are real target tokens, not padding."""
    began, tokens, settings = time.perf_counter(), [], trainer.config
    for step, (source, target) in enumerate(batches, first_step):
        warmup = min(1, (step + 1) / (settings.stages.rnnsearch.warmup_steps + 1))
        metrics = trainer.train_step(source, target, step, warmup * settings.training.learning_rate)
        tokens.append(float(metrics["tokens"]))
    seconds = time.perf_counter() - began
    return {
        "tokens_per_second": sum(tokens) / seconds,
        "step_seconds": seconds / len(tokens),
        "last_cross_entropy": float(metrics["loss/cross_entropy"]),
    }


def search(
    config: Config, vocabularies: Vocabularies, weights: Weights, corpus: Corpus
) -> dict[str, float]:
    """Times raw text to raw text. The length ratio shows that the outputs were of a real length."""
    manifest = Manifest.of("rnnsearch", config)
    model = inference_model(manifest, vocabularies)
    model.assign_weights(weights)
    translator = Translator(InferenceGraph(model, vocabularies, manifest), manifest)
    translator.translate(corpus.sources[:1])  # traces the graph
    began = time.perf_counter()
    translations = translator.translate(corpus.sources)
    seconds = time.perf_counter() - began
    words = [sum(len(line.split()) for line in side) for side in (translations, corpus.targets)]
    return {
        "beam_size": config.search.beam_size,
        "sentences_per_second": len(corpus) / seconds,
        "length_ratio": words[0] / words[1],
    }


def main(_: Sequence[str]) -> None:
    config = load_config(CONFIG.value, dict(map(parse_override, SET.value)))
    splits = load_splits(config)
    corpus = clean_corpus(splits.train)
    vocabularies = learn_vocabularies(corpus, config.text)
    ids = encode_corpus(corpus, vocabularies, config.text)
    batches = training_batches(*ids, config.training.batch_size, config.seed)

    figures: dict[str, Any] = {"precision": precision(config)}
    for system in SYSTEMS:
        note(f"Timing {system}.")
        trainer = build_trainer(system, config, vocabularies.sizes(), default_strategy())
        stream = iter(batches)  # every system gets the same batches
        start_up = train(trainer, itertools.islice(stream, 1))["step_seconds"]
        figures[system] = train(trainer, itertools.islice(stream, STEPS.value), 1) | {
            "start_up_seconds": start_up,
            "parameters": trainer.model.count_params(),
        }
        if system == "rnnsearch" and FIT_STEPS.value:
            train(trainer, itertools.islice(stream, FIT_STEPS.value), 1 + STEPS.value)
            figures["search"] = search(
                config, vocabularies, trainer.model.named_weights(), splits.dev
            )
    intro, vnmt = (figures[system]["step_seconds"] for system in ("introvnmt", "vnmt"))
    figures["intro_step_vs_vnmt"] = intro / vnmt
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else kibibytes
    figures["peak_memory_gb"] = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(json.dumps(figures))


if __name__ == "__main__":
    app.run(main)
