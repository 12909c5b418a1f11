"""Says where the time of a train step or of search goes, as one JSON object.

python -m tools.bench.profile_ops --system=rnnsearch
python -m tools.bench.profile_ops --model=runs/multi30k
"""

import collections
import itertools
import json
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from absl import app, flags

import tf_introvnmt
from tf_introvnmt.config.loading import load_config, parse_override
from tf_introvnmt.config.schema import Config
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.runtime import start_tensorflow

start_tensorflow()

import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2

from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.text.vocabulary import PAD
from tf_introvnmt.training.hardware import precision
from tf_introvnmt.training.team import default_strategy
from tf_introvnmt.training.trainer import build_trainer
from tools.bench.bare_training import train_step

MATRIX_SIZE = 1536  # of the square products that show the machine's peak speed
TIMED_ROUNDS = 5
# An op is of the first kind that lists a part of its type, and otherwise "elementwise".
KINDS = {
    "matrix products": ["MatMul"],
    "softmax and random numbers": ["Softmax", "Random"],
    "sums and maxima": [
        "AddN",
        "Sum",
        "Mean",
        "L2Loss",
        "BiasAddGrad",
        "MaxPool",
        "ArgMax",
        "TopK",
    ],
    "copies": ["Concat", "Split", "Transpose", "TensorList", "Gather", "Slice", "Zeros", "Tile"],
}


def kind_of_event(name: str) -> str | None:
    """Gives the kind of op that an event named `scope/name:Type` times, or None if it is no op."""
    op_type = name.partition(":")[2]
    if not op_type.replace("_", "").isalnum():
        return None
    if "PartitionedCall" in op_type:  # Its time is that of the ops inside it.
        return None
    for kind, type_parts in KINDS.items():
        if any(part in op_type for part in type_parts):
            return kind
    return "elementwise"


def time_shares(work: Callable[[], object]) -> dict[str, float]:
    """Profiles `work`, and gives each kind's share of the time that its ops take."""
    options = tf.profiler.experimental.ProfilerOptions(host_tracer_level=3)  # even cheap ops
    with tempfile.TemporaryDirectory() as scratch:
        with tf.profiler.experimental.Profile(scratch, options):
            work()
        profile_path = next(Path(scratch).rglob("*.xplane.pb"))
        profile = xplane_pb2.XSpace.FromString(profile_path.read_bytes())
    times = collections.Counter[str]()
    for plane in profile.planes:
        for line in plane.lines:
            for event in line.events:
                if kind := kind_of_event(plane.event_metadata[event.metadata_id].name):
                    times[kind] += event.duration_ps
    return {kind: round(duration / times.total(), 3) for kind, duration in times.most_common()}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def rnnsearch_flops(config: Config, vocab_size: int, source_tokens: int, target_tokens: int) -> int:
    """Counts the operations in a train step's products with weights, padding left out."""
    embedding = config.model.embedding_size
    encoder = config.model.encoder_size
    decoder = config.model.decoder_size
    attention = config.model.attention_size
    context = 2 * encoder

    def gru(inputs: int, units: int) -> int:
        return 3 * (inputs + units) * units

    weights_per_source_token = 2 * gru(embedding, encoder) + context * attention
    weights_per_target_token = (
        gru(embedding, decoder)
        + decoder * attention
        + gru(context, decoder)
        + (embedding + decoder + context) * embedding  # the readout
        + embedding * vocab_size
    )
    products = source_tokens * weights_per_source_token + target_tokens * weights_per_target_token
    forward = 2 * products  # each is a multiplication and an addition
    return 3 * forward  # the gradient costs twice as much again


def share_of_peak(train: Callable[[], object], flops: int, dtype: str) -> dict[str, float]:
    """Compares `train`, which takes so many `flops`, with large products on every core."""
    count = 4 * (os.cpu_count() or 1)
    matrices = [tf.random.normal([MATRIX_SIZE, MATRIX_SIZE], dtype=dtype) for _ in range(count)]
    square_all = tf.function(lambda xs: [x @ x for x in xs], autograph=False)
    training_seconds = []
    product_seconds = []
    for _ in range(TIMED_ROUNDS):  # in turn, since the machine's speed drifts
        training_seconds.append(seconds(train))
        product_seconds.append(seconds(lambda: square_all(matrices)))
    reached = flops / min(training_seconds)
    peak = count * 2 * MATRIX_SIZE**3 / min(product_seconds)
    return {"gflops": reached / 1e9, "peak_gflops": peak / 1e9, "of_peak": reached / peak}


def profile_training(config: Config, system: str, steps: int) -> dict[str, Any]:
    corpus = load_splits(config).train
    vocabularies = learn_vocabularies(corpus, config.text)
    ids = encode_corpus(corpus, vocabularies, config.text)
    stream = training_batches(ids.source, ids.target, config.training, config.seed)
    batches = list(itertools.islice(stream, steps))
    trainer = build_trainer(system, config, vocabularies.sizes(), default_strategy())

    def train() -> None:
        for step, batch in enumerate(batches):
            train_step(trainer, batch, step)

    train()  # traces the step
    figures: dict[str, Any] = {"precision": precision(config), "shares": time_shares(train)}
    if system == "rnnsearch":
        source_tokens = sum(int((source != PAD).sum()) for source, _ in batches)
        target_tokens = sum(int((target != PAD).sum()) for _, target in batches)
        flops = rnnsearch_flops(config, len(vocabularies.target), source_tokens, target_tokens)
        figures |= share_of_peak(train, flops, precision(config))
    return figures


def profile_search(config: Config, model: str) -> dict[str, Any]:
    translator = tf_introvnmt.load(model)
    lines = load_splits(config).dev.sources
    translator.translate(lines)  # traces the graph
    in_batches = time_shares(lambda: translator.translate(lines))
    one_by_one = time_shares(lambda: translator.translate(lines[:50], batch_size=1))
    return {"shares": in_batches, "shares_for_one_sentence": one_by_one}


def main(_: Sequence[str]) -> None:
    options = flags.FLAGS
    config = load_config(options.config, dict(map(parse_override, options.set)))
    if options.model:
        print(json.dumps(profile_search(config, options.model)))
    else:
        print(json.dumps(profile_training(config, options.system, options.steps)))


if __name__ == "__main__":
    default = str(Path(__file__).with_name("systems.yaml"))
    flags.DEFINE_string("config", default, "The data and the sizes.")
    flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
    flags.DEFINE_enum("system", "rnnsearch", SYSTEMS, "Whose train step to profile.")
    flags.DEFINE_integer("steps", 20, "How many steps to profile.", lower_bound=1)
    flags.DEFINE_string("model", None, "Profile this model's search on the dev set instead.")
    app.run(main)
