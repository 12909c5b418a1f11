"""Our introspective objective: E ranks a reference above D's own translation and corrupted ones.

    loss = gamma L_CE + alpha [KL(y) - r]+ + beta sum_f [m + KL(y) - KL(f)]+ + beta_D KL(y')

KL(y) is E's verdict on the pair (x, y), and r is the free nats. The fakes f come from `fakes.py`.
y' is D's likeliest piece at each position of y. The paper's objective is `introspective.py`.
"""

from collections.abc import Sequence

import tensorflow as tf

from tf_introvnmt.config.stages import IntrospectiveStageConfig
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gumbel import GumbelSample
from tf_introvnmt.objectives import fakes
from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.objectives.objective import Metrics, Objective, Optimizers
from tf_introvnmt.text.vocabulary import PAD


class Contrastive(Objective):
    """The objective that a config calls `contrastive`. It updates E and D together."""

    STAGE_CONFIG = IntrospectiveStageConfig
    stage: IntrospectiveStageConfig

    def update(self, batch: Batch, optimizers: Optimizers) -> tuple[Metrics, tf.Tensor]:
        model, stage = self.model, self.stage
        y, noise = batch.target, batch.noise
        rivals = {
            "kl/E_greedy": fakes.greedy(model, batch.source, y),
            "kl/E_corrupted": fakes.corrupted(y, batch.mismatched_target, noise),
            "kl/E_misaligned": batch.mismatched_target,
        }
        are_wrong = [fakes.differs(ids, y) for ids in rivals.values()]

        with tf.GradientTape() as tape:
            x, outputs, latents = self.forward(batch)
            assert latents is not None
            words = self.word_loss(outputs, batch)
            layer_losses = self.layer_losses()
            kl_real = latents.kl()
            kls = {
                name: model.judge(x, ids, ids != PAD, noise, stop_gradient=True)
                for name, ids in rivals.items()
            }
            loss = contrastive_loss(words.loss, kl_real, list(kls.values()), are_wrong, stage)
            loss += layer_losses
            mean_loss = batch.mean(loss)
            if stage.decoder_beta:
                with tape.stop_recording():
                    kls["kl/D_argmax"], slope = self._judge_likeliest(words.logits, x, batch)
                    loss += stage.decoder_beta * kls["kl/D_argmax"]
                # This has the verdict's gradient in the logits, and sends none through the judge.
                surrogate = tf.reduce_sum(slope * words.logits, [1, 2])
                mean_loss += stage.decoder_beta * batch.mean(surrogate)

        metrics = words.metrics | kls | {"kl/E_real": kl_real, "loss/total": loss}
        return metrics, optimizers["model"].minimize(mean_loss, tape)

    def _judge_likeliest(
        self, logits: tf.Tensor, x: Encoded, batch: Batch
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """KL(y') [B], and its straight-through gradient in the `logits` [B, T, V]."""
        with tf.GradientTape(watch_accessed_variables=False) as tape_D:
            tape_D.watch(logits)
            relaxed = tf.nn.softmax(logits / self.stage.temperature)
            likeliest = GumbelSample(fakes.teacher_forced(logits, batch.target), relaxed)
            kl = self.model.judge(x, likeliest, batch.mask, batch.noise, stop_gradient=True)
        return kl, tape_D.gradient(kl, logits)


def contrastive_loss(
    ce: tf.Tensor,
    kl_real: tf.Tensor,
    kl_fakes: Sequence[tf.Tensor],
    are_wrong: Sequence[tf.Tensor],
    stage: IntrospectiveStageConfig,
) -> tf.Tensor:
    """The loss above, less D's term. A fake counts only where it differs from the reference."""
    real = tf.nn.relu(kl_real - stage.free_nats)
    hinges = sum(
        tf.where(is_wrong, tf.nn.relu(stage.margin + kl_real - kl), 0.0)
        for kl, is_wrong in zip(kl_fakes, are_wrong, strict=True)
    )
    return stage.alpha * real + stage.beta * hinges + stage.gamma * ce
