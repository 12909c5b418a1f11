"""Times each system's train step and beam search, and prints the figures as one JSON object.

Run it on an idle machine:
  python -m tools.bench.systems
  python -m tools.bench.systems --set=training.precision=float32 --fit_steps=0
"""

import itertools
import json
import resource
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.training.hardware import precision
from tf_introvnmt.training.team import default_strategy
from tf_introvnmt.training.trainer import Trainer, build_trainer
from tools.bench.bare_training import Batch, train_step, trained_translator
from tools.bench.figures import length_ratio, peak_gigabytes, spread


class Timing(NamedTuple):
    tokens: int  # real target tokens, not padding
    seconds: float


def time_training(trainer: Trainer, batches: Iterable[Batch], first_step: int) -> Timing:
    start = time.perf_counter()
    tokens = sum(train_step(trainer, batch, step) for step, batch in enumerate(batches, first_step))
    return Timing(tokens, time.perf_counter() - start)


def take_turns(
    trainers: Mapping[str, Trainer], batches: Iterator[Batch], rounds: int, steps: int
) -> dict[str, list[Timing]]:
    """Times the systems in turn on the same batches, so that a slow spell hits them all alike."""
    timings: dict[str, list[Timing]] = {system: [] for system in trainers}
    for number in range(rounds):
        note(f"Round {number + 1} of {rounds}.")
        round_batches = list(itertools.islice(batches, steps))
        first_step = 1 + number * steps  # step 0 was the start-up
        for system, trainer in trainers.items():
            timings[system].append(time_training(trainer, round_batches, first_step))
    return timings


def time_search(translator: Translator, corpus: Corpus, rounds: int) -> dict[str, Any]:
    """Times the translation of raw text to raw text."""
    translator.translate(corpus.sources[:1])  # traces the graph
    speeds = []
    for _ in range(rounds):
        start = time.perf_counter()
        translations = translator.translate(corpus.sources)
        speeds.append(len(corpus) / (time.perf_counter() - start))
    return {
        "beam_size": translator.manifest.search.beam_size,
        "sentences_per_second": spread(speeds),
        "length_ratio": length_ratio(translations, corpus.targets),
    }


def measure(config: Config, rounds: int, steps: int, fit_steps: int) -> dict[str, Any]:
    """Times each stage of IntroVNMT, and then the search of its warm start."""
    splits = load_splits(config)
    vocabularies = learn_vocabularies(splits.train, config.text)
    ids = encode_corpus(splits.train, vocabularies, config.text)
    batches = training_batches(ids.source, ids.target, config.training, config.seed)
    first_batch = next(batches)
    batches = itertools.chain([first_batch], batches)

    figures: dict[str, Any] = {"precision": precision(config)}
    systems = list(stages_of(config.model_copy(update={"system": "introvnmt"})))
    trainers = {}
    for system in systems:
        note(f"Starting {system}.")
        trainer = build_trainer(system, config, vocabularies.sizes(), default_strategy())
        trainers[system] = trainer
        figures[system] = {
            "parameters": trainer.model.count_params(),
            "start_up_seconds": time_training(trainer, [first_batch], first_step=0).seconds,
        }

    timings = take_turns(trainers, batches, rounds, steps)
    for system in systems:
        speeds = [timing.tokens / timing.seconds for timing in timings[system]]
        figures[system]["tokens_per_second"] = spread(speeds)
    by_round = zip(timings["introvnmt"], timings[config.base_system], strict=True)
    slowdowns = [introspective.seconds / base.seconds for introspective, base in by_round]
    figures["intro_step_vs_vnmt"] = spread(slowdowns)

    if fit_steps:
        warm_start = systems[0]
        note(f"Training {warm_start} further, to time its search.")
        trainer = trainers[warm_start]
        time_training(trainer, itertools.islice(batches, fit_steps), 1 + rounds * steps)
        translator = trained_translator(warm_start, trainer, vocabularies)
        figures["search"] = time_search(translator, splits.dev, rounds)
    figures["peak_memory_gb"] = peak_gigabytes(resource.getrusage(resource.RUSAGE_SELF))
    return figures


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    config = load_config(options.config, dict(map(parse_override, options.set)))
    print(json.dumps(measure(config, options.rounds, options.steps, options.fit_steps)))


if __name__ == "__main__":
    flags.DEFINE_string("config", str(Path(__file__).with_suffix(".yaml")), "What to time.")
    flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
    flags.DEFINE_integer("rounds", 5, "Turns that each system takes.", lower_bound=1)
    flags.DEFINE_integer("steps", 30, "Timed steps in a turn.", lower_bound=1)
    flags.DEFINE_integer(
        "fit_steps", 400, "Further steps of RNNSearch before search is timed; 0 skips search."
    )
    app.run(main)
