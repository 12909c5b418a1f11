import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import VOCAB_SIZES, batch, eager_step, scramble, tiny_trainer
from tf_introvnmt.models.adversary import Adversary
from tf_introvnmt.text.vocabulary import EOS, PAD

# Adam's first moment is then the gradient.
PLAIN = {
    "model.dropout": 0,
    "training": {"adam_beta_1": 0, "clip_norm": 1e6, "label_smoothing": 0},
    "stages.adversarial": {"reinforce": 0.3, "adversary_steps": 5},
}


def make_trainer(overrides=PLAIN):
    trainer = tiny_trainer("adversarial", overrides, tf.distribute.get_strategy())
    scramble(trainer.model)
    return trainer


@pytest.mark.parametrize(("step", "weight"), [(4, 0), (5, 0.3)])
def test_the_gradient_mixes_likelihood_with_reinforce_once_the_adversary_has_learned(step, weight):
    trainer, (x, y), sample = make_trainer(), batch(), batch(target_lengths=(5, 1, 2), seed=4)[1]
    trainer.sample = lambda _: sample
    trainer.baseline.assign(0.2)
    real, fake = (1 / (1 + np.exp(-trainer.adversary(x, ids))) for ids in (y, sample))
    reward, weights = -np.log(1 - fake), trainer.model.weights
    with tf.GradientTape() as tape:
        human, sampled = (trainer.model(x, ids)["log_prob"] for ids in (y, sample))
        loss = -tf.reduce_mean((1 - weight) * human + weight * (reward - 0.2) * sampled)
    wanted = tape.gradient(loss, [each.value for each in weights])

    metrics = eager_step(trainer, x, y, step)
    for each, gradient in zip(weights, wanted, strict=True):
        found = trainer.state()[f"adam/m/{each.path}"]
        np.testing.assert_allclose(found, tf.convert_to_tensor(gradient), atol=1e-5)
    assert float(metrics["loss/adversary"]) == pytest.approx(np.mean(reward - np.log(real)), 1e-5)
    assert float(trainer.baseline) == pytest.approx(0.9 * 0.2 + 0.1 * reward.mean(), 1e-5)


@pytest.mark.slow
def test_the_adversary_learns_to_tell_the_models_own_samples_from_references():
    trainer, (x, y) = make_trainer({"stages.adversarial.reinforce": 0}), batch([3] * 16, [3] * 16)
    seen, adversary = [], trainer.adversary
    trainer.adversary = lambda x, y: seen.append(y) or adversary(x, y)
    accuracies = [eager_step(trainer, x, y, step)["adversary/accuracy"] for step in range(15)]
    assert accuracies[0] < 0.7
    assert accuracies[-1] > 0.85
    for sample in seen[1].numpy():  # free-running, so its length is its own
        words = sample[: list(sample).index(EOS)]
        assert PAD not in words
        assert (sample[len(words) + 1 :] == PAD).all()
    assert len(set(np.count_nonzero(seen[1], axis=1))) > 1


def test_the_adversary_reads_both_sides_and_no_padding():
    adversary, (x, y), (other_x, other_y) = Adversary(VOCAB_SIZES), batch(), batch(seed=5)
    verdicts = adversary(x, y)
    padded = (tf.pad(ids, [[0, 0], [0, 3]]) for ids in (x, y))
    np.testing.assert_allclose(adversary(*padded), verdicts, atol=1e-6)
    for pair in (other_x, y), (x, other_y):
        assert np.abs(adversary(*pair) - verdicts).max() > 1e-3
