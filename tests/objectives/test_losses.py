import numpy as np
import pytest
import tensorflow as tf
from tf_introvnmt.layers.prediction import Prediction

from tests.helpers import log_softmax, sentences
from tf_introvnmt.config.stages import IntrospectiveStageConfig
from tf_introvnmt.objectives.cross_entropy import cross_entropy, variational_loss
from tf_introvnmt.objectives.introspective import decoder_loss, inferer_loss
from tf_introvnmt.text.vocabulary import PAD

CE = np.float32([20, 30, 40])
REAL = np.float32([0.5, 2, 7])
FAKES = [np.float32([1, 6, 3]), np.float32([9, 2, 4])]  # on both sides of the margin
WEIGHTS = IntrospectiveStageConfig(margin=5, alpha=0.7, beta=0.3, gamma=1.9)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_cross_entropy_and_its_gradient_are_those_of_the_plain_formula(smoothing):
    target, rng = sentences([4, 1], 9), np.random.default_rng(0)
    shapes = (2, 5, 3), (9, 3), (9,)
    hidden, table, bias = (np.float32(rng.normal(1, 2, shape)) for shape in shapes)
    factors = [tf.constant(each) for each in (hidden, table, bias + 100)]  # exp would overflow
    with tf.GradientTape() as tape:
        tape.watch(factors)
        losses = cross_entropy(Prediction.of(*factors), target, smoothing)
    gradients = tape.gradient(losses, factors, tf.constant([2.0, 3.0]))

    labels = (1 - smoothing) * np.eye(9)[target] + smoothing / 9
    mask, log_probs = (target != PAD).numpy()[:, :, None], log_softmax(hidden @ table.T + bias)
    np.testing.assert_allclose(losses, -(mask * labels * log_probs).sum(axis=(1, 2)), rtol=1e-5)
    d = mask * (np.exp(log_probs) - labels) * np.reshape([2, 3], (2, 1, 1))
    wanted = d @ table, np.einsum("btv,btw->vw", d, hidden), d.sum(axis=(0, 1))
    for found, each in zip(gradients, wanted, strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(found), each, atol=2e-4)


def test_a_token_too_unlikely_for_float32_has_a_finite_loss_and_its_whole_gradient():
    bias = tf.Variable([0.0, 300, 0])
    with tf.GradientTape() as tape:
        prediction = Prediction.of(tf.zeros([1, 1, 2]), tf.zeros([3, 2]), tf.identity(bias))
        loss = cross_entropy(prediction, tf.constant([[2]]), 0)
    np.testing.assert_allclose(loss, -np.log(1e-37), rtol=1e-5)
    np.testing.assert_allclose(tf.convert_to_tensor(tape.gradient(loss, bias)), [0, 1, -1])


def test_the_variational_loss_is_equation_1_less_the_free_nats():
    np.testing.assert_allclose(variational_loss(CE, REAL, 1.0, 0), CE + REAL)
    np.testing.assert_allclose(variational_loss(CE, REAL, 0.5, 2), [20, 30, 42.5])


def test_the_inferers_loss_is_equation_7():
    hinges = np.maximum(0, 5 - FAKES[0]) + np.maximum(0, 5 - FAKES[1])
    wanted = 0.7 * REAL + 0.3 * hinges + 1.9 * CE
    np.testing.assert_allclose(inferer_loss(CE, REAL, FAKES, WEIGHTS), wanted, rtol=1e-6)


def test_the_decoders_loss_is_equation_8():
    wanted = 0.3 * (FAKES[0] + FAKES[1]) + 1.9 * CE
    np.testing.assert_allclose(decoder_loss(CE, FAKES, WEIGHTS), wanted, rtol=1e-6)


def test_in_bfloat16_a_certain_and_right_prediction_has_no_gradient():
    table = tf.constant(np.random.default_rng(0).normal(size=(9, 32)), tf.float32)
    hidden = tf.cast(3 * table[None, 5:6], tf.bfloat16)
    with tf.GradientTape() as tape:
        tape.watch(hidden)
        loss = cross_entropy(Prediction.of(hidden, table, tf.zeros(9)), tf.constant([[5]]), 0)
    np.testing.assert_allclose(np.float32(tape.gradient(loss, hidden)), 0, atol=1e-6)
