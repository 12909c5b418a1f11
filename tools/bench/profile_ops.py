"""Says where the time of a train step goes, and how near it comes to the machine's peak.

python -m tools.bench.profile_ops --system=rnnsearch --set=training.precision=float32
"""

import collections
import itertools
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from absl import app, flags

from tf_introvnmt.config import Config
from tf_introvnmt.config_files import load_config, parse_override
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.runtime import start_tensorflow

start_tensorflow()

import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2

from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.vocabulary import learn_vocabularies
from tf_introvnmt.training.systems import build_trainer, default_strategy, precision

SQUARE, SHOWN = 2048, 14


def seconds_by_op(work: Callable[[], object]) -> collections.Counter[str]:
    """Each event is named `scope/name:Type`. Ops run side by side, so the sum passes the clock."""
    with tempfile.TemporaryDirectory() as scratch:
        with tf.profiler.experimental.Profile(scratch, tf.profiler.experimental.ProfilerOptions(3)):
            work()
        space = xplane_pb2.XSpace.FromString(next(Path(scratch).rglob("*.xplane.pb")).read_bytes())
    seconds: collections.Counter[str] = collections.Counter()
    for plane in space.planes:
        for event in (event for line in plane.lines for event in line.events):
            name = plane.event_metadata[event.metadata_id].name
            if name.count(":") == 1:
                seconds[name] += event.duration_ps / 1e12
    return seconds


def peak_flops(dtype: str) -> float:
    """The best of several large matrix products."""
    matrix, times = tf.cast(tf.random.normal([SQUARE, SQUARE]), dtype), []
    product = tf.function(lambda x: x @ x)
    for _ in range(20):
        began = time.perf_counter()
        product(matrix)
        times.append(time.perf_counter() - began)
    return 2 * SQUARE**3 / min(times)


def rnnsearch_flops(config: Config, vocab_size: int, source: int, target: int) -> int:
    """In the products with weights, for so many real tokens. The gradient is twice the pass."""
    sizes = config.model
    w, e, h, a = sizes.embedding_size, sizes.encoder_size, sizes.decoder_size, sizes.attention_size
    encoder = 2 * (w + e) * 3 * e + 2 * e * a
    decoder = (w + h + 2 * e + h) * 3 * h + h * a + (w + h + 2 * e) * w + w * vocab_size
    return 3 * 2 * (source * encoder + target * decoder)


def main(_: Sequence[str]) -> None:
    values = flags.FLAGS
    config = load_config(values.config, dict(map(parse_override, values.set)))
    corpus = load_splits(config).train
    vocabularies = learn_vocabularies(corpus, config.text)
    ids = encode_corpus(corpus, vocabularies, config.text)
    batches = list(itertools.islice(training_batches(*ids, config.training, 1), values.steps))
    trainer = build_trainer(values.system, config, vocabularies.sizes(), default_strategy())

    def train() -> float:
        began = time.perf_counter()
        for step, (source, target) in enumerate(batches):
            float(trainer.train_step(source, target, step, 1e-4)["tokens"])
        return time.perf_counter() - began

    clock = min(train() for _ in range(4))
    by_type: collections.Counter[str] = collections.Counter()
    for name, seconds in seconds_by_op(train).items():
        by_type[name.partition(":")[2]] += seconds
    figures = {
        "precision": precision(config),
        "step_ms": 1000 * clock / len(batches),
        "op_shares": {op: round(t / by_type.total(), 3) for op, t in by_type.most_common(SHOWN)},
    }
    if values.system == "rnnsearch":
        tokens = [sum(int(tf.math.count_nonzero(b[side])) for b in batches) for side in (0, 1)]
        reached = rnnsearch_flops(config, vocabularies.sizes()[1], *tokens) / clock
        peak = peak_flops(precision(config))
        figures |= {"gflops": reached / 1e9, "peak_gflops": peak / 1e9, "share": reached / peak}
    print(json.dumps(figures))


if __name__ == "__main__":
    flags.DEFINE_string("config", str(Path(__file__).parents[1] / "benchmark.yaml"), "The model.")
    flags.DEFINE_multi_string("set", [], "key.path=value, to change the config.")
    flags.DEFINE_string("system", "rnnsearch", "Whose step to profile.")
    flags.DEFINE_integer("steps", 20, "Batches to take it on.", lower_bound=1)
    app.run(main)
