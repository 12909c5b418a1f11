import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import (
    VOCAB_SIZES,
    assert_gradients,
    batch,
    eager_step,
    metrics_and_gradients,
    scores_of,
    scramble,
    tiny_objective,
    tiny_trainer,
)
from tf_introvnmt.models.adversary import Adversary
from tf_introvnmt.text.vocabulary import EOS, PAD

PLAIN = {
    "model.dropout": 0,
    "training.label_smoothing": 0,
    "stages.adversarial": {"reinforce": 0.3, "adversary_steps": 5},
}


@pytest.mark.parametrize(("step", "weight"), [(4, 0), (5, 0.3)])
def test_the_gradient_mixes_likelihood_with_reinforce_once_the_adversary_has_learned(step, weight):
    objective = tiny_objective("adversarial", PLAIN)
    model, adversary = objective.model, objective.adversary
    (x, y), (_, sample) = batch(), batch(target_lengths=(5, 1, 2), seed=4)
    objective.sample = lambda _: sample
    adversary.baseline.assign(0.2)
    real, fake = (1 / (1 + np.exp(-adversary(x, ids))) for ids in (y, sample))
    reward = -np.log(1 - fake)
    with tf.GradientTape() as tape:
        human, sampled = (scores_of(model, x, ids)["log_prob"] for ids in (y, sample))
        loss = -tf.reduce_mean((1 - weight) * human + weight * (reward - 0.2) * sampled)

    metrics, gradients = metrics_and_gradients(objective, step=step)
    assert_gradients(gradients, tape, loss, model)
    assert metrics["loss/adversary"] == pytest.approx(np.mean(reward - np.log(real)), 1e-5)
    assert adversary.baseline.numpy() == pytest.approx(0.9 * 0.2 + 0.1 * reward.mean(), 1e-5)


@pytest.mark.slow
@pytest.mark.long
def test_the_adversary_learns_to_tell_the_models_own_samples_from_references():
    settings = {"stages.adversarial.reinforce": 0}
    trainer = tiny_trainer("adversarial", settings, tf.distribute.get_strategy())
    scramble(trainer.model)
    x, y = batch([3] * 16, [3] * 16)
    samples, sample = [], trainer.objective.sample
    trainer.objective.sample = lambda batch: samples.append(sample(batch)) or samples[-1]
    accuracies = [eager_step(trainer, x, y, step)["adversary/accuracy"] for step in range(15)]
    assert accuracies[0] < 0.7
    assert accuracies[-1] > 0.85
    for sample in samples[0].numpy():  # free-running, so its length is its own
        words = sample[: list(sample).index(EOS)]
        assert PAD not in words
        assert (sample[len(words) + 1 :] == PAD).all()
    assert len(set(np.count_nonzero(samples[0], axis=1))) > 1


def test_the_adversary_reads_both_sides_and_no_padding():
    adversary, (x, y), (other_x, other_y) = Adversary(*VOCAB_SIZES), batch(), batch(seed=5)
    verdicts = adversary(x, y)
    padded = (tf.pad(ids, [[0, 0], [0, 3]]) for ids in (x, y))
    np.testing.assert_allclose(adversary(*padded), verdicts, atol=1e-6)
    for pair in (other_x, y), (x, other_y):
        assert np.abs(adversary(*pair) - verdicts).max() > 1e-3
