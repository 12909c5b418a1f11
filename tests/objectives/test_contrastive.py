"""The contrastive step, against its loss written out with no shortcut."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import batch, eager_step, scramble, tiny_config, tiny_model, tiny_trainer
from tf_introvnmt import UserError
from tf_introvnmt.config.stages import IntrospectiveStageConfig
from tf_introvnmt.layers.latent import kl_divergence
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.objectives import contrastive, fakes
from tf_introvnmt.objectives.contrastive import contrastive_loss
from tf_introvnmt.text.vocabulary import PAD

STAGE = {"objective": "contrastive", "margin": 3, "beta": 0.3, "gamma": 1.9, "temperature": 0.8}
PLAIN = {
    "model.dropout": 0,
    "training": {"label_smoothing": 0, "clip_norm": 1e9, "adam_beta_1": 0},  # so Adam's m is g
}


def literal(model, decoder_beta):
    (source, y), noise, frozen = batch(), Noise(1, 0), tiny_model("introvnmt")

    def gaussians(E, one_hot, mask):
        x, table = E(source), E.target_embedding(tf.range(one_hot.shape[-1]))
        both = tf.concat([x.summary, E.encoder(one_hot @ table, mask).summary], 1)
        return E.posterior_network(both), E.prior_network(x.summary)

    def read(ids):
        return gaussians(model.inferer, tf.one_hot(ids, model.vocab_sizes[1]), ids != PAD)

    stranger = tf.roll(y, -1, 0)
    wrong = fakes.greedy(frozen, source, y), fakes.corrupted(y, stranger, noise), stranger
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
    trainer = tiny_trainer("introvnmt", settings, tf.distribute.get_strategy())
    scramble(trainer.model)
    metrics, model = eager_step(trainer, *batch()), tiny_model("introvnmt")
    with tf.GradientTape() as tape:
        loss = literal(model, decoder_beta)
    np.testing.assert_allclose(metrics["loss/total"], loss, rtol=1e-4)
    for name, wanted in tape.gradient(loss, {w.path: w.value for w in model.weights}).items():
        found = trainer.state()[f"adam/m/{name}"]
        np.testing.assert_allclose(found, tf.convert_to_tensor(wanted), atol=1e-4, err_msg=name)


def test_with_a_z_for_each_word_the_kl_of_a_fake_teaches_e_alone(monkeypatch):
    def fakes_alone(ce, kl_real, kl_fakes, *_):
        return 0 * (ce + kl_real) + sum(kl_fakes)

    monkeypatch.setattr(contrastive, "contrastive_loss", fakes_alone)
    settings = PLAIN | {"base_system": "vrnmt", "stages.introvnmt": STAGE | {"decoder_beta": 0}}
    trainer = tiny_trainer("introvnmt", settings, tf.distribute.get_strategy())
    eager_step(trainer, *batch())
    moved = [name for name, m in trainer.state().items() if "/m/" in name and m.numpy().any()]
    assert {name.split("/")[3] for name in moved} == {"inferer"}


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
