"""Our introspective step: E ranks a reference above D's own translation and above damaged ones."""

import tensorflow as tf

from tf_introvnmt.config.schema import IntrospectiveStageConfig
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gumbel import GumbelSample
from tf_introvnmt.objectives import fakes
from tf_introvnmt.objectives.cross_entropy import contrastive_loss
from tf_introvnmt.text.vocabulary import PAD
from tf_introvnmt.training.trainer import Batch, Metrics, Trainer


class ContrastiveTrainer(Trainer):
    """E and D are updated together, so the gradient passes through D once and not three times."""

    stage: IntrospectiveStageConfig

    def update(self, batch: Batch) -> tuple[Metrics, tf.Tensor]:
        model, stage, y, mask, noise = self.model, self.stage, batch.target, batch.mask, batch.noise
        rivals = {
            "kl/E_greedy": fakes.greedy(model, batch.source, y),
            "kl/E_corrupted": fakes.corrupted(y, batch.stranger, noise),
            "kl/E_misaligned": batch.stranger,
        }
        are_wrong = [fakes.differs(ids, y) for ids in rivals.values()]
        with tf.GradientTape() as tape:
            x = model.inferer(batch.source, noise=noise)
            (real,) = model.inferer.read(x, [y], mask)
            outputs, latents = model.reconstruct(x, real, y, mask, model.epsilon(y, noise), noise)
            halves = self.predict_in_halves(outputs, noise)
            ce, metrics = self.fit(halves, batch)
            kl_real = latents.kl()
            kls = {
                name: model.judge(x, [ids], ids != PAD, noise, frozen=True)[0]
                for name, ids in rivals.items()
            }
            loss = contrastive_loss(ce, kl_real, list(kls.values()), are_wrong, stage)
            mean = batch.mean(loss)
            if stage.decoder_beta:
                logits = tf.concat([half.logits for half in halves], 0)
                with tape.stop_recording():
                    kls["kl/D_argmax"], slope = self.verdict_on(logits, x, batch)
                    loss += stage.decoder_beta * kls["kl/D_argmax"]
                # This has the verdict's gradient in the logits, and sends none through the judge.
                mean += stage.decoder_beta * batch.mean(tf.reduce_sum(slope * logits, [1, 2]))
        metrics |= kls | {"kl/E_real": kl_real, "loss/total": loss}
        return metrics, self.optimizers[0].minimize(mean, tape, batch.rate)

    def verdict_on(
        self, logits: tf.Tensor, x: Encoded, batch: Batch
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """E's KL [B] on D's likeliest words, and its straight-through gradient in the `logits`."""
        with tf.GradientTape(watch_accessed_variables=False) as tape_D:
            tape_D.watch(logits)
            relaxed = tf.nn.softmax(logits / self.stage.temperature)
            words = GumbelSample(fakes.teacher_forced(logits, batch.target), relaxed)
            (kl,) = self.model.judge(x, [words], batch.mask, batch.noise)
        return kl, tape_D.gradient(kl, logits)
