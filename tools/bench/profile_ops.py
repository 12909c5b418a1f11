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
from tf_introvnmt.training.hardware import precision
from tf_introvnmt.training.team import default_strategy
from tf_introvnmt.training.trainer import build_trainer

SQUARE = 1536
# An op is of the first kind that lists a part of its type, and otherwise "elementwise".
KINDS = {
    "matrix products": ["MatMul"],
    "softmax and random numbers": ["Softmax", "Random"],
    "optimizer": ["ResourceApply", "L2Loss"],
    "sums and maxima": ["AddN", "Sum", "Mean", "BiasAddGrad", "MaxPool", "ArgMax", "TopK"],
    "copies": ["Concat", "Split", "Transpose", "TensorList", "Gather", "Slice", "Zeros", "Tile"],
}


def shares(work: Callable[[], object]) -> dict[str, float]:
    """Each kind's share of the time that ops take. An op's event is named `scope/name:Type`."""
    with tempfile.TemporaryDirectory() as scratch:
        with tf.profiler.experimental.Profile(scratch, tf.profiler.experimental.ProfilerOptions(3)):
            work()
        space = xplane_pb2.XSpace.FromString(next(Path(scratch).rglob("*.xplane.pb")).read_bytes())
    times: collections.Counter[str] = collections.Counter()
    for plane in space.planes:
        for event in (event for line in plane.lines for event in line.events):
            op = plane.event_metadata[event.metadata_id].name.partition(":")[2]
            if op.replace("_", "").isalnum() and "PartitionedCall" not in op:  # a call holds ops
                kinds = (kind for kind, parts in KINDS.items() if any(p in op for p in parts))
                times[next(kinds, "elementwise")] += event.duration_ps
    return {kind: round(each / times.total(), 3) for kind, each in times.most_common()}


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def rnnsearch_flops(config: Config, vocab_size: int, source: int, target: int) -> int:
    """In the products with weights, for so many real tokens. The gradient is twice the pass."""
    sizes = config.model
    w, e, h, a = sizes.embedding_size, sizes.encoder_size, sizes.decoder_size, sizes.attention_size
    encoder = 2 * (w + e) * 3 * e + 2 * e * a
    decoder = (w + h + 2 * e + h) * 3 * h + h * a + (w + h + 2 * e) * w + w * vocab_size
    return 3 * 2 * (source * encoder + target * decoder)


def training(config: Config, system: str, steps: int) -> dict[str, Any]:
    corpus = load_splits(config).train
    vocabularies = learn_vocabularies(corpus, config.text)
    ids = encode_corpus(corpus, vocabularies, config.text)
    batches = list(itertools.islice(training_batches(*ids, config.training, config.seed), steps))
    trainer = build_trainer(system, config, vocabularies.sizes(), default_strategy())

    def train() -> None:
        for step, (source, target) in enumerate(batches):
            float(trainer.train_step(source, target, step, 1e-4)["tokens"])

    train()
    figures: dict[str, Any] = {"precision": precision(config), "shares": shares(train)}
    if system == "rnnsearch":
        # A large product for every core, timed in turn with the steps since the machine drifts.
        shape, dtype = [SQUARE, SQUARE], precision(config)
        matrices = [tf.random.normal(shape, dtype=dtype) for _ in range(4 * (os.cpu_count() or 1))]
        products = tf.function(lambda xs: [x @ x for x in xs], autograph=False)
        turns = [(seconds(train), seconds(lambda: products(matrices))) for _ in range(5)]
        tokens = [sum(int(tf.math.count_nonzero(b[side])) for b in batches) for side in (0, 1)]
        reached = rnnsearch_flops(config, vocabularies.sizes()[1], *tokens) / min(turns)[0]
        peak = 2 * SQUARE**3 * len(matrices) / min(each for _, each in turns)
        figures |= {"gflops": reached / 1e9, "peak_gflops": peak / 1e9, "of_peak": reached / peak}
    return figures


def search(config: Config, model: str) -> dict[str, Any]:
    translator, lines = tf_introvnmt.load(model), load_splits(config).dev.sources
    translator.translate(lines)
    return {
        "shares": shares(lambda: translator.translate(lines)),
        "shares_for_one_sentence": shares(lambda: translator.translate(lines[:50], batch_size=1)),
    }


def main(_: Sequence[str]) -> None:
    values = flags.FLAGS
    config = load_config(values.config, dict(map(parse_override, values.set)))
    if values.model:
        print(json.dumps(search(config, values.model)))
    else:
        print(json.dumps(training(config, values.system, values.steps)))


if __name__ == "__main__":
    default = str(Path(__file__).with_name("systems.yaml"))
    flags.DEFINE_string("config", default, "The data and the sizes.")
    flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
    flags.DEFINE_enum("system", "rnnsearch", SYSTEMS, "Whose train step to profile.")
    flags.DEFINE_integer("steps", 20, "Batches to take it on.", lower_bound=1)
    flags.DEFINE_string("model", None, "Profile this model's search on the dev set instead.")
    app.run(main)
