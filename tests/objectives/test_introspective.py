"""Algorithm 1, run eagerly so that the weights can be seen between its two updates."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import (
    Recorder,
    assert_gradients,
    batch,
    changed,
    metrics_and_gradients,
    tiny_model,
    tiny_objective,
)
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.weights import assign_weights, weights_of
from tf_introvnmt.text.vocabulary import PAD

BASES = "vnmt", "vrnmt", "sent", "sdec"
MARGIN, ALPHA, BETA, GAMMA, TEMPERATURE = 5, 0.7, 0.3, 1.9, 0.8
SETTINGS = {
    "stages.introvnmt": {
        "margin": MARGIN,
        "free_nats": 0,
        "alpha": ALPHA,
        "beta": BETA,
        "gamma": GAMMA,
        "temperature": TEMPERATURE,
    },
    "model.dropout": 0,
    "training.label_smoothing": 0,
}


def take_step(overrides=None):
    """The metrics, the weights before, between and after the updates, and the gradients."""
    objective = tiny_objective("introvnmt", SETTINGS | (overrides or {}))
    weights, minimize = [weights_of(objective.model)], Recorder.minimize

    def watched(*arguments):
        norm = minimize(*arguments)
        weights.append(weights_of(objective.model))
        return norm

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Recorder, "minimize", watched)
        metrics, gradients = metrics_and_gradients(objective, rate=0.1)
    return metrics, weights, gradients


@pytest.fixture(scope="module")
def step():
    return take_step()


def literal(sampler, judge, stop_gradient):
    """Lines 3-9 or 11-15 written out with no shortcut. `sampler` generates, and `judge` is E."""
    (source, y), noise = batch(), Noise(1, 0)
    mask = y != PAD

    def gaussians(inferer, one_hot):
        x = inferer(source)
        table = inferer.target_embedding(tf.range(one_hot.shape[-1]))
        both = tf.concat([x.summary, inferer.encoder(one_hot @ table, mask).summary], 1)
        moments = inferer.prior_network(x.summary), inferer.posterior_network(both)
        return [(mean, 2 * tf.math.log(stddev)) for mean, stddev in moments]

    def regulariser(one_hot):  # Eq. 6
        (mean_p, log_p), (mean_q, log_q) = gaussians(judge.inferer, one_hot)
        ratio = (tf.exp(log_q) + (mean_q - mean_p) ** 2) / tf.exp(log_p)
        return -0.5 * tf.reduce_sum(1 - log_p + log_q - ratio, axis=1)

    real = tf.one_hot(y, sampler.vocab_sizes[1])
    zs = [
        m + tf.exp(v / 2) * noise.normal(tf.shape(m)) for m, v in gaussians(sampler.inferer, real)
    ]
    D = sampler.decoder
    logits = [D.logits(D(source=sampler.inferer(source), z=z, target=y)) for z in zs]
    log_probs = tf.reduce_sum(real * tf.nn.log_softmax(logits[1]), axis=2)
    kls = []
    for each in logits:
        soft = tf.nn.softmax((each + noise.gumbel(tf.shape(each))) / TEMPERATURE)
        hard = tf.one_hot(tf.argmax(soft, axis=2), soft.shape[2])
        kls.append(regulariser(hard if stop_gradient else hard + soft - tf.stop_gradient(soft)))
    return -tf.reduce_sum(tf.where(mask, log_probs, 0), axis=1), regulariser(real), kls


@pytest.mark.parametrize("base", BASES)
@pytest.mark.slow
def test_each_update_changes_all_of_its_own_part_and_none_of_the_other(base):
    _, (before, between, after), _ = take_step({"base_system": base})
    assert changed(before, between) == {name for name in before if "/inferer/" in name}
    assert changed(between, after) == {name for name in before if "/decoder/" in name}


def test_e_descends_equation_7_with_no_gradient_through_the_fakes(step):
    metrics, _, gradients = step
    model = tiny_model("introvnmt")
    with tf.GradientTape() as tape:
        ce, real, fakes = literal(model, model, stop_gradient=True)
        hinges = sum(tf.maximum(0.0, MARGIN - kl) for kl in fakes)
        loss = tf.reduce_mean(ALPHA * real + BETA * hinges + GAMMA * ce)
    assert np.mean(np.array(fakes) < MARGIN) > 0  # else the hinges would go untested
    found = [metrics[name] for name in ("loss/E", "kl/E_real", "kl/E_x", "kl/E_xy")]
    np.testing.assert_allclose(found, [loss, *np.mean([real, *fakes], axis=1)], rtol=1e-4)
    assert_gradients(gradients, tape, loss, model, "model/inferer")


def test_d_descends_equation_8_as_judged_by_the_updated_e(step):
    metrics, (_, between, _), gradients = step
    model, updated = tiny_model("introvnmt"), tiny_model("introvnmt")
    assign_weights(updated, between)
    with tf.GradientTape() as tape:
        ce, _, fakes = literal(model, updated, stop_gradient=False)
        loss = tf.reduce_mean(BETA * sum(fakes) + GAMMA * ce)
    found = [metrics[name] for name in ("loss/D", "kl/D_x", "kl/D_xy")]
    np.testing.assert_allclose(found, [loss, *np.mean(fakes, axis=1)], rtol=1e-4)
    assert abs(metrics["kl/D_x"] - metrics["kl/E_x"]) > 0.01  # the two judges do differ
    assert_gradients(gradients, tape, loss, model, "model/decoder")


@pytest.mark.parametrize(("base", "beta"), [("vnmt", 0), *((base, 1) for base in BASES)])
@pytest.mark.slow
def test_the_adversarial_term_alone_reaches_every_weight_of_d(base, beta):
    weights = {"stages.introvnmt.gamma": 0, "stages.introvnmt.beta": beta}
    _, _, gradients = take_step(weights | {"base_system": base})
    reached = {bool(g.any()) for name, g in gradients.items() if "/decoder/" in name}
    assert reached == {beta > 0}
