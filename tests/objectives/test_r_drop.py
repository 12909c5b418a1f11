import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import batch, eager_step, long, scramble, sentences, tiny_trainer
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.objectives.cross_entropy import symmetric_kl
from tf_introvnmt.text.vocabulary import PAD


def step(system, settings):
    trainer = tiny_trainer(system, settings, tf.distribute.get_strategy())
    scramble(trainer.model)
    return {name: float(value) for name, value in eager_step(trainer, *batch()).items()}


def test_the_symmetric_kl_and_its_gradient_are_those_of_the_plain_formula():
    def plain(a, b, target):
        log_p, log_q = tf.nn.log_softmax(a), tf.nn.log_softmax(b)
        both = tf.exp(log_p) * (log_p - log_q) + tf.exp(log_q) * (log_q - log_p)
        return tf.reduce_sum(both * tf.cast(target != PAD, tf.float32)[:, :, None], [1, 2])

    rng, results = np.random.default_rng(0), []
    logits = [tf.Variable(rng.normal(mean, 2, (2, 5, 9)), dtype=tf.float32) for mean in (0, 7)]
    for function in symmetric_kl, plain:
        with tf.GradientTape() as tape:
            kl = function(*logits, sentences([4, 1], 9))
        results.append([kl, *tape.gradient(kl, logits, tf.constant([2.0, 3.0]))])
    for found, wanted in zip(*results, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)


def test_it_adds_a_quarter_of_alpha_times_the_gap_to_the_mean_of_two_cross_entropies():
    found = step("rnnsearch", {"training.r_drop": 6})
    assert found["loss/r_drop"] > 0.01
    wanted = found["loss/cross_entropy"] + 1.5 * found["loss/r_drop"]
    assert found["loss/total"] == pytest.approx(wanted)


@pytest.mark.slow
def test_without_dropout_it_changes_nothing_since_both_passes_get_one_z():
    settings = {"model.dropout": 0, "stages.vrnmt.word_dropout": 0}
    plain, twice = (step("vrnmt", settings | {"training.r_drop": alpha}) for alpha in (0, 5))
    assert twice.pop("loss/r_drop") == pytest.approx(0, abs=1e-6)
    assert twice == pytest.approx(plain, rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("system", [s if s == "vnmt" else long(s) for s in SYSTEMS])
def test_every_system_learns_from_it(system):
    weak, strong = (step(system, {"training.r_drop": alpha}) for alpha in (0.01, 1000))
    assert weak["loss/r_drop"] == strong["loss/r_drop"] > 0
    assert strong["gradient_norm"] > 1.5 * weak["gradient_norm"]
