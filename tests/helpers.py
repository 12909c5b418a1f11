"""Tiny models and batches that several test files use."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tf_introvnmt import Translator, load_config
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.weights import variables_of, weights_of
from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.objectives.table import objective_named
from tf_introvnmt.quality.prediction import pair_scores, predict
from tf_introvnmt.storage.arrays import save_arrays
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.stages import inference_model
from tf_introvnmt.storage.vocabularies import save_vocabularies
from tf_introvnmt.text.vocabulary import EOS, FIRST_TEXT_ID, PAD
from tf_introvnmt.training.team import default_strategy
from tf_introvnmt.training.trainer import build_trainer

SERVING_PYTHON = os.environ.get("INTROVNMT_SERVING_PYTHON")  # `make test` sets it
VOCAB_SIZES = 13, 11  # unequal, as every size below is, so that a swapped axis cannot pass

TINY = {
    "model.embedding_size": 6,
    "model.encoder_size": 4,
    "model.decoder_size": 7,
    "model.attention_size": 5,
    "model.latent_size": 3,
    "model.layers": 2,
    "model.heads": 2,
    "model.feedforward_size": 9,
    "model.history_size": 2,
    "model.readout": "rms_norm",  # the demo and the stored run have tanh
    "training.precision": "float32",
    # Whatever the demo is tuned to.
    "stages.adversarial.adversary_steps": 0,
    "stages": {
        system: {"free_nats": 2, "kl_weight": 1, "kl_warmup_steps": 100, "bag_of_words": 0}
        for system in ("vnmt", "vrnmt", "sent", "sdec", "aevnmt", "vnmt_transformer")
    },
}
CONTRASTIVE = {
    f"stages.{s}.objective": "contrastive" for s in ("introvnmt", "introvnmt_transformer")
}


def long(*values):
    """A case that is left to `make long-test`."""
    return pytest.param(*values, marks=pytest.mark.long)


def tiny_config(overrides=None):
    return load_config("demo", TINY | (overrides or {}))


def tiny_trainer(system, overrides=None, strategy=None, vocab_sizes=VOCAB_SIZES):
    strategy = strategy or default_strategy()
    return build_trainer(system, tiny_config(overrides), vocab_sizes, strategy)


def eager_step(trainer, source, target, step=0):
    return trainer.train_step.python_function(source, target, tf.constant(step), tf.constant(0.01))


def tiny_objective(system, overrides=None):
    """The objective of that stage, around a scrambled model."""
    config = tiny_config(overrides)
    stage = config.stage(system)
    return objective_named(stage.objective)(tiny_model(system, overrides), stage, config.training)


class Recorder:
    """Stands in for an optimizer: it keeps the gradients, and moves each weight by `rate`."""

    def __init__(self, variables, gradients, rate):
        self.variables, self.gradients, self.rate = variables, gradients, rate

    def minimize(self, loss, tape):
        sources = {name: variable.value for name, variable in self.variables.items()}
        found = tape.gradient(loss, sources, unconnected_gradients="zero")
        self.gradients |= {name: tf.convert_to_tensor(g).numpy() for name, g in found.items()}
        for name, variable in self.variables.items():
            variable.assign_sub(self.rate * np.sign(self.gradients[name]))
        return tf.linalg.global_norm(list(found.values()))


def metrics_and_gradients(objective, pair=None, step=0, rate=0):
    """The means and the gradients of one eager step, without the cost of a `Trainer`."""
    source, target = pair or batch()
    weights = tf.fill([len(source)], 1 / len(source))
    step, mismatched = tf.constant(step, tf.int64), tf.roll(target, -1, 0)
    rows = Batch(source, target, target != PAD, mismatched, weights, step, Noise(1, step))
    gradients, optimizers = {}, {}
    for group, layers in objective.trained_layers().items():
        trained = {id(weight) for layer in layers for weight in layer.trainable_weights}
        variables = {k: v for k, v in objective.named_variables().items() if id(v) in trained}
        optimizers[group] = Recorder(variables, gradients, rate)
    metrics, _ = objective.take_step(rows, optimizers)
    return {name: float(rows.mean(values)) for name, values in metrics.items()}, gradients


def assert_gradients(gradients, tape, loss, model, part="model"):
    """That `gradients` are those of `loss`, for every weight of that part of `model`."""
    sources = {k: v.value for k, v in variables_of(model).items() if k.startswith(part)}
    for name, wanted in tape.gradient(loss, sources).items():
        wanted = tf.convert_to_tensor(wanted)
        np.testing.assert_allclose(gradients[name], wanted, atol=1e-4, err_msg=name)


def scores_of(model, source, target):
    """The `log_prob`, the `tokens` and any `kl` of the ids `source` and `target`."""
    return pair_scores(model, predict(model, source, target))


def tiny_model(system, overrides=None, vocab_sizes=VOCAB_SIZES):
    """A model in which no weight is zero or small, so that every one of them matters."""
    config = tiny_config(overrides)
    policy = "mixed_bfloat16" if config.training.precision == "bfloat16" else "float32"
    return scramble(TranslationModel(config.parts(system), config.model, vocab_sizes, dtype=policy))


def save_tiny_stage(folder, system, overrides=None):
    """Stores an untrained stage with two vocabularies, and gives the model that was stored."""
    config = tiny_config(
        {"system": system, "text": {"vocab_size": 350, "target_vocab_size": 360}}
        | (overrides or {})
    )
    vocabularies = learn_vocabularies(demo_splits(1, 300).dev, config.text)
    manifest = Manifest.of(system, config, vocabularies)
    manifest.save(folder)
    save_vocabularies(folder, vocabularies)
    model = scramble(inference_model(manifest, vocabularies))
    save_arrays(folder / "best.npz", weights_of(model))
    return Translator(InferenceGraph(model, vocabularies, manifest), manifest)


def check_export(export, text, *flags):
    """What the export gives in a process that has only its graph and the text ops."""
    tool = Path(__file__).parents[1] / "tools/serving/check_export.py"
    command = [SERVING_PYTHON or sys.executable, "-I", tool, f"--export={export}", *flags]
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", cwd="/")
    assert done.returncode == 0, done.stderr
    assert "Warmed up: serving_default, n_best, sample, score." in done.stderr
    assert f"TensorFlow {'2.20.0' if SERVING_PYTHON else tf.__version__} runs" in done.stderr
    return done.stdout


def random_epsilon(model, target):
    shape = model.epsilon(target, None).shape
    return tf.constant(np.random.default_rng(0).normal(size=shape), tf.float32)


def scramble(model):
    rng = np.random.default_rng(0)
    for variable in variables_of(model).values():
        variable.assign(rng.normal(0, 0.4, variable.shape))
    return model


def sentences(lengths, vocab_size, seed=0):
    """Padded ids of random sentences with these numbers of pieces, and then EOS."""
    rng = np.random.default_rng(seed)
    rows = [[*rng.integers(FIRST_TEXT_ID, vocab_size, length), EOS] for length in lengths]
    return tf.ragged.constant(rows, tf.int32).to_tensor()


def batch(source_lengths=(3, 1, 4), target_lengths=(2, 4, 3), seed=0):
    return (
        sentences(source_lengths, VOCAB_SIZES[0], seed),
        sentences(target_lengths, VOCAB_SIZES[1], seed + 1),
    )


def changed(before, after):
    return {name for name in before if not np.array_equal(before[name], after[name])}


def write_lines(path, lines):
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())
    return str(path)


def write_tar(path, members):
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            content, member = (
                content.encode() if isinstance(content, str) else content,
                tarfile.TarInfo(name),
            )
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def gaussian_kl(mean_q, variance_q, mean_p, variance_p):
    """Eq. 6 as the paper writes it."""
    terms = 1 - np.log(variance_p) + np.log(variance_q) - variance_q / variance_p
    return -0.5 * (terms - (mean_q - mean_p) ** 2 / variance_p).sum(axis=-1)


def log_softmax(logits):
    logits = np.asarray(logits, np.float64)
    return logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True)
