"""The contrastive step, against its loss written out with no shortcut."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import (
    assert_gradients,
    batch,
    metrics_and_gradients,
    tiny_config,
    tiny_model,
    tiny_objective,
)
from tf_introvnmt import UserError, load_config
from tf_introvnmt.config.stages import IntrospectiveStageConfig
from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies
from tf_introvnmt.inference.preprocessor import Preprocessor
from tf_introvnmt.layers.latent import kl_divergence
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.objectives import contrastive, fakes
from tf_introvnmt.objectives.contrastive import contrastive_loss
from tf_introvnmt.quality.auc import auc
from tf_introvnmt.text.cleaning import DEFAULT_CLEANING
from tf_introvnmt.text.vocabulary import PAD
from tf_introvnmt.training.team import default_strategy
from tf_introvnmt.training.trainer import build_trainer

STAGE = {"objective": "contrastive", "margin": 3, "beta": 0.3, "gamma": 1.9, "temperature": 0.8}
PLAIN = {"model.dropout": 0, "training.label_smoothing": 0}


def literal(model, decoder_beta):
    (source, y), noise, frozen = batch(), Noise(1, 0), tiny_model("introvnmt")

    def gaussians(E, one_hot, mask):
        x, table = E(source), E.target_embedding(tf.range(one_hot.shape[-1]))
        both = tf.concat([x.summary, E.encoder(one_hot @ table, mask).summary], 1)
        return E.posterior_network(both), E.prior_network(x.summary)

    def read(ids):
        return gaussians(model.inferer, tf.one_hot(ids, model.vocab_sizes[1]), ids != PAD)

    other = tf.roll(y, -1, 0)
    wrong = fakes.greedy(frozen, source, y), fakes.corrupted(y, other, noise), other
    (q, p), D = read(y), model.decoder
    z = q.draw(noise.normal(tf.shape(q.mean)))
    logits = D.logits(D(source=model.inferer(source), z=z, target=y))
    log_probs = tf.gather(tf.nn.log_softmax(logits), y, batch_dims=2)
    loss = -STAGE["gamma"] * tf.reduce_sum(tf.where(y != PAD, log_probs, 0), 1)
    loss += tf.nn.relu(kl_divergence(q, p) - 4)
    for ids in wrong:
        hinge = tf.nn.relu(STAGE["margin"] + kl_divergence(q, p) - kl_divergence(*read(ids)))
        assert np.any(hinge > 0)  # else it would go untested
        loss += STAGE["beta"] * hinge * tf.cast(fakes.differs(ids, y), tf.float32)
    soft = tf.nn.softmax(logits / STAGE["temperature"])
    hard = tf.one_hot(fakes.teacher_forced(logits, y), soft.shape[2])
    verdict = gaussians(frozen.inferer, hard + soft - tf.stop_gradient(soft), y != PAD)
    return tf.reduce_mean(loss + decoder_beta * kl_divergence(*verdict))


@pytest.mark.parametrize("decoder_beta", [0, 7])
def test_the_step_descends_its_loss_and_d_s_term_does_not_teach_the_judge(decoder_beta):
    settings = PLAIN | {"stages.introvnmt": STAGE | {"decoder_beta": decoder_beta}}
    metrics, gradients = metrics_and_gradients(tiny_objective("introvnmt", settings))
    model = tiny_model("introvnmt")
    with tf.GradientTape() as tape:
        loss = literal(model, decoder_beta)
    np.testing.assert_allclose(metrics["loss/total"], loss, rtol=1e-4)
    assert_gradients(gradients, tape, loss, model)


def test_with_a_z_for_each_word_the_kl_of_a_fake_teaches_e_alone(monkeypatch):
    def fakes_alone(ce, kl_real, kl_fakes, *_):
        return 0 * (ce + kl_real) + sum(kl_fakes)

    monkeypatch.setattr(contrastive, "contrastive_loss", fakes_alone)
    settings = PLAIN | {"base_system": "vrnmt", "stages.introvnmt": STAGE | {"decoder_beta": 0}}
    _, gradients = metrics_and_gradients(tiny_objective("introvnmt", settings))
    assert {name.split("/")[1] for name, each in gradients.items() if each.any()} == {"inferer"}


@pytest.mark.parametrize(("free_nats", "excess"), [(0, [0, 5, 5]), (8, [0, 1, 1])])
def test_a_hinge_is_relative_to_its_reference_and_spares_a_right_fake(free_nats, excess):
    stage = IntrospectiveStageConfig(objective="contrastive", alpha=2, free_nats=free_nats)
    real, fake = tf.constant([1.0, 9, 9]), tf.constant([7.0, 10, 9])
    loss = contrastive_loss(tf.ones(3), real, [fake], [tf.constant([True, True, False])], stage)
    np.testing.assert_allclose(loss, 1 + 2 * np.array(excess) + [0, 2, 0])


def test_xla_is_refused_for_a_transformer():
    settings = {"system": "introvnmt_transformer", "training.jit_compile": True}
    with pytest.raises(UserError, match=r"Unset training\.jit_compile"):
        tiny_config(settings | {"stages.introvnmt_transformer.objective": "contrastive"})


@pytest.mark.slow
@pytest.mark.long
def test_under_its_defaults_it_learns_to_judge_pairs_that_it_has_not_seen():
    """The stage has the settings of the multi30k preset, and here starts from random weights."""
    stage = load_config("multi30k").stage("introvnmt").model_dump()
    config, splits = load_config("demo", {"stages.introvnmt": stage}), demo_splits()
    vocabularies = learn_vocabularies(splits.train, config.text)
    trainer = build_trainer("introvnmt", config, vocabularies.sizes(), default_strategy())
    dev = Preprocessor(vocabularies, DEFAULT_CLEANING)(splits.dev.sources, splits.dev.targets)
    source, target = tf.constant(dev["source"]), tf.constant(dev["target"])
    mismatched = tf.roll(target, 1, 0)
    corrupted = fakes.corrupted(target, mismatched, Noise(7, 0))

    def aucs():
        model = trainer.model
        x = model.encode(source)
        real, *wrong = (
            model.judge(x, y, y != PAD).numpy() for y in (target, mismatched, corrupted)
        )
        return [auc(-real, -kl) for kl in wrong]

    before = aucs()
    ids = encode_corpus(splits.train, vocabularies, config.text)
    for step, pair in zip(range(300), training_batches(*ids, config.training, 1), strict=False):
        trainer.train_step(*pair, step, config.training.learning_rate)
    against_mismatched, against_corrupted = aucs()
    assert max(before) < 0.6
    assert against_mismatched > 0.9
    assert against_corrupted > 0.7
