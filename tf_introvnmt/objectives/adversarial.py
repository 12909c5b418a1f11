"""Adversarial NMT (Wu et al., 2017): a separate adversary A, and REINFORCE mixed with likelihood.

    r = -log(1 - A(x, y'))
    loss = (1 - w) L_CE - w (r - baseline) log p(y' | x)

y' is sampled from the model word by word, and the baseline is the moving mean of the reward r.
"""

import keras
import tensorflow as tf

from tf_introvnmt.config.stages import AdversarialStageConfig
from tf_introvnmt.layers.noise import SMALLEST_CHANCE
from tf_introvnmt.models.adversary import Adversary
from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.objectives.cross_entropy import cross_entropy
from tf_introvnmt.objectives.objective import Metrics, Objective, Optimizers
from tf_introvnmt.search.sampling import sample_words

BASELINE_STEPS = 10  # about how many the reward's moving mean covers
MAX_LENGTH_RATIO = 2  # of a sample to its reference


class Adversarial(Objective):
    STAGE_CONFIG = AdversarialStageConfig
    stage: AdversarialStageConfig

    def build(self) -> None:
        self.adversary = Adversary(*self.model.vocab_sizes, name="adversary")

    def trained_layers(self) -> dict[str, list[keras.layers.Layer]]:
        return {"model": [self.model], "adversary": [self.adversary]}

    def update(self, batch: Batch, optimizers: Optimizers) -> tuple[Metrics, tf.Tensor]:
        model, stage = self.model, self.stage
        sample = self.sample(batch)

        # The adversary learns to tell the reference from the sample.
        with tf.GradientTape() as tape:
            real_logit = self.adversary(batch.source, batch.target)
            fake_logit = self.adversary(batch.source, sample)
            reward = tf.nn.softplus(fake_logit)
            adversary_loss = tf.nn.softplus(-real_logit) + reward
            mean_loss = batch.mean(adversary_loss)
        adversary_norm = optimizers["adversary"].minimize(mean_loss, tape)

        # The model learns from the reference, and from the reward for its sample.
        advantage = reward - self._advance_baseline(batch.mean(reward))
        weight = tf.where(batch.step < stage.adversary_steps, 0.0, stage.reinforce)
        with tf.GradientTape() as tape:
            words = self.word_loss(self.forward(batch).outputs, batch)
            layer_losses = self.layer_losses()
            # Without dropout, since the gradient must be that of the model that drew the sample.
            outputs = model.generate(
                model.encode(batch.source), sample, model.epsilon(sample, None)
            )
            sample_ce = cross_entropy(model.decoder.logits(outputs), sample)
            loss = (1 - weight) * words.loss + weight * advantage * sample_ce + layer_losses
            mean_loss = batch.mean(loss)
        model_norm = optimizers["model"].minimize(mean_loss, tape)

        right_verdicts = tf.cast(real_logit > 0, tf.float32) + tf.cast(fake_logit < 0, tf.float32)
        metrics = words.metrics | {
            "loss/total": loss,
            "loss/adversary": adversary_loss,
            "adversary/accuracy": right_verdicts / 2,
            "adversary/reward": reward,
        }
        return metrics, tf.norm([model_norm, adversary_norm])

    def sample(self, batch: Batch) -> tf.Tensor:
        """A translation [B, T'] of each source, drawn word by word."""
        rows, longest = tf.unstack(tf.shape(batch.target))
        lengths = tf.maximum(tf.math.count_nonzero(batch.mask, 1, dtype=tf.int32), 1)
        chances = batch.noise.uniform(tf.stack([rows, MAX_LENGTH_RATIO * longest]))
        condition, state = self.model.start(batch.source, self.model.epsilon(batch.target, None))
        samples = sample_words(
            self.model.step,
            state,
            condition,
            max_lengths=MAX_LENGTH_RATIO * lengths,
            chances=tf.maximum(chances, SMALLEST_CHANCE),
            temperature=1.0,
            length_penalty=0.0,
        )
        return samples.ids[:, 0]

    def _advance_baseline(self, own_part: tf.Tensor) -> tf.Tensor:
        """Takes in this replica's part of the mean reward. Gives the baseline from before it."""
        reward = tf.distribute.get_replica_context().all_reduce("SUM", own_part)
        baseline = tf.identity(self.adversary.baseline)
        gap = tf.where(tf.math.is_finite(reward), reward - baseline, 0.0)
        self.adversary.baseline.assign(baseline + gap / BASELINE_STEPS)
        return baseline
