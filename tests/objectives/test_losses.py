import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import log_softmax, sentences
from tf_introvnmt.config.stages import IntrospectiveStageConfig
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.objectives.cross_entropy import cross_entropy
from tf_introvnmt.objectives.introspective import decoder_loss, inferer_loss
from tf_introvnmt.text.vocabulary import PAD

CE = np.float32([20, 30, 40])
REAL = np.float32([0.5, 2, 7])
FAKES = [np.float32([1, 6, 3]), np.float32([9, 2, 4])]  # on both sides of the margin
WEIGHTS = IntrospectiveStageConfig(margin=5, alpha=0.7, beta=0.3, gamma=1.9)


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_cross_entropy_and_its_gradient_are_those_of_the_plain_formula(smoothing):
    target = sentences([4, 1], 9)
    values = np.random.default_rng(0).normal(1, 2, (2, 5, 9))
    logits = tf.Variable(values + 100, dtype=tf.float32)  # exp would overflow
    with tf.GradientTape() as tape:
        losses = cross_entropy(logits, target, smoothing)
    gradient = tape.gradient(losses, logits, tf.constant([2.0, 3.0]))

    labels = (1 - smoothing) * np.eye(9)[target] + smoothing / 9
    mask, log_probs = (target != PAD).numpy()[:, :, None], log_softmax(values)
    np.testing.assert_allclose(losses, -(mask * labels * log_probs).sum(axis=(1, 2)), rtol=1e-5)
    wanted = mask * (np.exp(log_probs) - labels) * np.reshape([2, 3], (2, 1, 1))
    np.testing.assert_allclose(gradient, wanted, atol=2e-5)


def test_a_token_too_unlikely_for_float32_has_a_finite_loss_and_its_whole_gradient():
    logits = tf.Variable([[[0.0, 300, 0]]])
    with tf.GradientTape() as tape:
        loss = cross_entropy(logits, tf.constant([[2]]))
    np.testing.assert_allclose(loss, -np.log(1e-37), rtol=1e-5)
    np.testing.assert_allclose(tape.gradient(loss, logits), [[[0, 1, -1]]])


def test_the_inferers_loss_is_equation_7():
    hinges = np.maximum(0, 5 - FAKES[0]) + np.maximum(0, 5 - FAKES[1])
    wanted = 0.7 * REAL + 0.3 * hinges + 1.9 * CE
    np.testing.assert_allclose(inferer_loss(CE, REAL, FAKES, WEIGHTS), wanted, rtol=1e-6)


def test_the_decoders_loss_is_equation_8():
    wanted = 0.3 * (FAKES[0] + FAKES[1]) + 1.9 * CE
    np.testing.assert_allclose(decoder_loss(CE, FAKES, WEIGHTS), wanted, rtol=1e-6)


def test_in_bfloat16_a_certain_and_right_prediction_has_no_gradient():
    embedding = Embedding(9, 32, dtype="mixed_bfloat16")
    embedding.table.assign(np.random.default_rng(0).normal(size=(9, 32)))
    hidden = tf.cast(3 * embedding.table[None, 5:6], tf.bfloat16)
    with tf.GradientTape() as tape:
        tape.watch(hidden)
        loss = cross_entropy(embedding.logits(hidden, tf.zeros(9)), tf.constant([[5]]))
    np.testing.assert_allclose(np.float32(tape.gradient(loss, hidden)), 0, atol=1e-6)
