"""Algorithm 1 of the paper: the inferer E and the decoder D trained against each other."""

import tensorflow as tf

from tf_introvnmt.config.schema import IntrospectiveStageConfig
from tf_introvnmt.layers.gumbel import gumbel_softmax
from tf_introvnmt.objectives.cross_entropy import decoder_loss, inferer_loss
from tf_introvnmt.training.optimizer import Adam
from tf_introvnmt.training.trainer import Batch, Metrics, Trainer


class IntrospectiveTrainer(Trainer):
    """It suits any model with a z, since all that it asks of E is a KL."""

    stage: IntrospectiveStageConfig

    # Under two tapes TensorFlow readies each loop for second derivatives, which slows the first.
    # We take none, and it spares a graph whose name ends like this. Only speed depends on it.
    GRAPH_NAME = "train_step_cflow_gradient_wrapper"

    def make_optimizers(self) -> list[Adam]:
        return [
            Adam("adam_E", self.model.inferer.weights, self.config.training),
            Adam("adam_D", self.model.decoder.weights, self.config.training),
        ]

    def update(self, batch: Batch) -> tuple[Metrics, tf.Tensor]:
        """The line numbers are those of Algorithm 1."""
        model, E, D, stage = self.model, self.model.inferer, self.model.decoder, self.stage
        adam_E, adam_D = self.optimizers
        y, mask, noise = batch.target, batch.mask, batch.noise
        tape_E, tape_D = tf.GradientTape(), tf.GradientTape()

        # Lines 3-6. D stays as it is until line 16, so lines 11-12 reuse these passes.
        with tape_E:
            x = E(batch.source, noise=noise)
            (real,) = E.read(x, [y], mask)
        for_prior, for_post = model.epsilon(y, noise), model.epsilon(y, noise)
        with tape_E, tape_D:
            outputs, latents = model.reconstruct(x, real, y, mask, for_post, noise)
            halves = self.predict_in_halves(outputs, noise)
            ce, fit = self.fit(halves, batch)
        with tape_D:
            y_prior = D.logits(model.generate(x, y, for_prior, noise=noise), noise)
            y_post = tf.concat([half.logits for half in halves], 0)
            fakes = [gumbel_softmax(p, stage.temperature, noise) for p in (y_prior, y_post)]

        # Lines 7-10: E learns to tell real from generated. It is given bare ids, which is ng(y').
        with tape_E:
            kl_real, kl_E = latents.kl(), model.judge(x, [f.ids for f in fakes], mask, noise)
            loss_E = inferer_loss(ce, kl_real, kl_E, stage)
            mean_E = batch.mean(loss_E)
        norm_E = adam_E.minimize(mean_E, tape_E, batch.rate)

        # Lines 13-16: D learns to pass for real with the updated E, through the Gumbel samples.
        x = E(batch.source, noise=noise)
        with tape_D:
            kl_D = model.judge(x, fakes, mask, noise)
            loss_D = decoder_loss(ce, kl_D, stage)
            mean_D = batch.mean(loss_D)
        norm_D = adam_D.minimize(mean_D, tape_D, batch.rate)

        losses = {"loss/E": loss_E, "loss/D": loss_D} | fit
        curves = "kl/E_real", "kl/E_x", "kl/E_xy", "kl/D_x", "kl/D_xy"  # Fig. 3
        kls = dict(zip(curves, [kl_real, *kl_E, *kl_D], strict=True))
        return losses | kls, tf.norm([norm_E, norm_D])
