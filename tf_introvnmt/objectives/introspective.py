"""IntroVNMT's Algorithm 1 (Sheng et al., 2020): E and D are trained against each other.

    L_E = alpha KL(y) + beta sum_f [m - KL(ng(f))]+ + gamma L_CE        (Eq. 7)
    L_D = beta sum_f KL(f) + gamma L_CE                                 (Eq. 8)

KL(y) is E's verdict on the pair (x, y), Eq. 6, and ng stops the gradient. The two fakes f are D's
samples with z from the prior and from the posterior. It suits any model that infers z from a pair.
"""

from collections.abc import Sequence

import keras
import tensorflow as tf

from tf_introvnmt.config.stages import IntrospectiveStageConfig
from tf_introvnmt.layers.gumbel import gumbel_softmax
from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.objectives.objective import Metrics, Objective, Optimizers


class Introspective(Objective):
    """The objective that a config calls `paper`."""

    STAGE_CONFIG = IntrospectiveStageConfig
    stage: IntrospectiveStageConfig

    def trained_layers(self) -> dict[str, list[keras.layers.Layer]]:
        return {"inferer": [self.model.inferer], "decoder": [self.model.decoder]}

    def update(self, batch: Batch, optimizers: Optimizers) -> tuple[Metrics, tf.Tensor]:
        """Algorithm 1 of the paper, whose line numbers the comments give."""
        model, stage = self.model, self.stage
        y, mask, noise = batch.target, batch.mask, batch.noise
        tape_E = tf.GradientTape()
        tape_D = tf.GradientTape()

        # Lines 3-6: E reads the real pair, and D writes a fake from each z.
        # D stays as it is until line 16, so lines 11-12 reuse these passes.
        with tape_E:
            x = model.encode(batch.source, noise)
            reading = model.inferer.read(x, y, mask)
        prior_epsilon = model.epsilon(y, noise)
        posterior_epsilon = model.epsilon(y, noise)
        with tape_E, tape_D:
            outputs, latents = model.reconstruct(x, reading, y, mask, posterior_epsilon, noise)
            words = self.word_loss(outputs, batch)
            layer_losses = self.layer_losses()
        with tape_D:
            prior_logits = model.decoder.logits(model.generate(x, y, prior_epsilon, noise), noise)
            fakes = [
                gumbel_softmax(prior_logits, stage.temperature, noise),
                gumbel_softmax(words.logits, stage.temperature, noise),
            ]

        # Lines 7-10: E learns to tell real from generated. It is given bare ids, which is ng(f).
        with tape_E:
            kl_real = latents.kl()
            kl_fakes_E = [model.judge(x, fake.ids, mask, noise) for fake in fakes]
            loss_E = inferer_loss(words.loss, kl_real, kl_fakes_E, stage)
            mean_E = batch.mean(loss_E + layer_losses)
        norm_E = optimizers["inferer"].minimize(mean_E, tape_E)

        # Lines 13-16: D learns to pass for real with the updated E, through its samples alone.
        x = model.encode(batch.source, noise)
        with tape_D:
            kl_fakes_D = [model.judge(x, fake, mask, noise, stop_gradient=True) for fake in fakes]
            loss_D = decoder_loss(words.loss, kl_fakes_D, stage)
            mean_D = batch.mean(loss_D + layer_losses)
        norm_D = optimizers["decoder"].minimize(mean_D, tape_D)

        metrics = words.metrics | {
            "loss/E": loss_E,
            "loss/D": loss_D,
            "loss/total": loss_E + loss_D + layer_losses,
            # The five curves of the paper's Fig. 3
            "kl/E_real": kl_real,
            "kl/E_x": kl_fakes_E[0],
            "kl/E_xy": kl_fakes_E[1],
            "kl/D_x": kl_fakes_D[0],
            "kl/D_xy": kl_fakes_D[1],
        }
        return metrics, tf.norm([norm_E, norm_D])


def inferer_loss(
    ce: tf.Tensor,
    kl_real: tf.Tensor,
    kl_fakes: Sequence[tf.Tensor],
    stage: IntrospectiveStageConfig,
) -> tf.Tensor:
    """L_E of Eq. 7: pull the KL of real pairs down, and push that of generated pairs up to m."""
    real = tf.nn.relu(kl_real - stage.free_nats)  # the paper has no free nats
    hinges = sum(tf.nn.relu(stage.margin - kl) for kl in kl_fakes)
    return stage.alpha * real + stage.beta * hinges + stage.gamma * ce


def decoder_loss(
    ce: tf.Tensor, kl_fakes: Sequence[tf.Tensor], stage: IntrospectiveStageConfig
) -> tf.Tensor:
    """L_D of Eq. 8: generate pairs to which E gives a low KL."""
    return stage.beta * sum(kl_fakes) + stage.gamma * ce
