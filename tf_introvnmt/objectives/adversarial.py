"""Adversarial NMT (Wu et al., 2018): a separate adversary, and REINFORCE mixed with likelihood."""

import tensorflow as tf

from tf_introvnmt.config.schema import AdversarialStageConfig
from tf_introvnmt.models.adversary import Adversary
from tf_introvnmt.objectives.cross_entropy import cross_entropy
from tf_introvnmt.objectives.likelihood import LikelihoodTrainer
from tf_introvnmt.search.sampling import sample_words
from tf_introvnmt.training.optimizer import Adam, local_variable
from tf_introvnmt.training.trainer import Batch, Metrics

BASELINE_STEPS = 10  # about how many the reward's moving mean covers
MAX_LENGTH_RATIO = 2  # of a sample to its reference


class AdversarialTrainer(LikelihoodTrainer):
    stage: AdversarialStageConfig

    def make_optimizers(self) -> list[Adam]:
        self.adversary = Adversary(self.model.vocab_sizes)
        self.extra_weights, training = self.adversary.weights, self.config.training
        self.baseline = local_variable(tf.math.log(2.0))  # the reward of an adversary that guesses
        return [
            Adam("adam", self.model.weights, training),
            Adam("adam_adversary", self.extra_weights, training),
        ]

    def state(self) -> dict[str, tf.Variable]:
        return super().state() | {"baseline": self.baseline}

    def update(self, batch: Batch) -> tuple[Metrics, tf.Tensor]:
        model, stage, x, sample = self.model, self.stage, batch.source, self.sample(batch)
        with tf.GradientTape() as tape:
            real, fake = self.adversary(x, batch.target), self.adversary(x, sample)
            reward = tf.nn.softplus(fake)  # -log(1 - D(x, y'))
            loss_adversary = tf.nn.softplus(-real) + reward
            mean = batch.mean(loss_adversary)
        norm_adversary = self.optimizers[1].minimize(mean, tape, batch.rate)

        advantage = reward - self._advance_baseline(batch.mean(reward))
        weight = tf.where(batch.step < stage.adversary_steps, 0.0, stage.reinforce)
        with tf.GradientTape() as tape:
            metrics = self.losses(batch)
            # Without dropout, since the gradient must be that of the model that drew the sample.
            outputs = model.generate(model.inferer(x), sample, model.epsilon(sample, None))
            surprise = cross_entropy(
                model.decoder.predict(model.decoder.read_out(outputs)), sample, 0
            )
            loss = (1 - weight) * metrics["loss/total"] + weight * advantage * surprise
            mean = batch.mean(loss)
        norm = self.optimizers[0].minimize(mean, tape, batch.rate)

        accuracy = (tf.cast(real > 0, tf.float32) + tf.cast(fake < 0, tf.float32)) / 2
        metrics |= {"loss/total": loss, "loss/adversary": loss_adversary}
        metrics |= {"adversary/accuracy": accuracy, "adversary/reward": reward}
        return metrics, tf.norm([norm, norm_adversary])

    def sample(self, batch: Batch) -> tf.Tensor:
        """A translation [B, T'] of each source, drawn word by word."""
        model, (rows, length) = self.model, tf.unstack(tf.shape(batch.target))
        condition, state = model.start(batch.source, model.epsilon(batch.target, None))
        lengths = tf.maximum(tf.math.count_nonzero(batch.mask, 1, dtype=tf.int32), 1)
        chances = batch.noise.uniform(tf.stack([rows, MAX_LENGTH_RATIO * length]))
        limits, chances = MAX_LENGTH_RATIO * lengths, tf.maximum(chances, 2.0**-24)
        return sample_words(model.step, state, condition, limits, chances, 1.0, 0.0).ids[:, 0]

    def _advance_baseline(self, own_part: tf.Tensor) -> tf.Tensor:
        """Takes in this batch's mean reward, and gives the baseline from before it."""
        reward = tf.distribute.get_replica_context().all_reduce("SUM", own_part)
        before = tf.identity(self.baseline)
        gap = tf.where(tf.math.is_finite(reward), reward - before, 0.0)
        self.baseline.assign(before + gap / BASELINE_STEPS)
        return before
