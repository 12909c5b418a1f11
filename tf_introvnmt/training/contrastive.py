"""Variants of the introspective step, for the ablation."""

import tensorflow as tf

from tf_introvnmt.data.pieces import PAD
from tf_introvnmt.layers.gumbel import GumbelSample
from tf_introvnmt.training import fakes
from tf_introvnmt.training.adam import Adam
from tf_introvnmt.training.introspective import IntrospectiveTrainer
from tf_introvnmt.training.trainer import Batch, Metrics, Trainer

GREEDY = 1e-3  # a temperature


class ContrastiveTrainer(IntrospectiveTrainer):
    def make_optimizers(self) -> list[Adam]:
        return Trainer.make_optimizers(self)

    def update(self, batch: Batch) -> tuple[Metrics, tf.Tensor]:
        model, E, D, stage = self.model, self.model.inferer, self.model.decoder, self.stage
        y, mask, noise = batch.target, batch.mask, batch.noise
        tape, tape_D = tf.GradientTape(), tf.GradientTape(watch_accessed_variables=False)
        with tape:
            x = E(batch.source, noise=noise)
            (real,) = E.read(x, [y], mask)
            outputs, latents = model.reconstruct(x, real, y, mask, model.epsilon(y, noise), noise)
            halves = self.predict_in_halves(outputs, noise)
            ce, metrics = self.fit(halves, batch)
            if stage.decoder_beta:
                logits = tf.concat([half.logits for half in halves], 0)

        def forced(noisy: bool) -> tf.Tensor:
            whole = tf.concat([half.logits for half in halves], 0)
            return fakes.teacher_forced(
                whole + noise.gumbel(tf.shape(whole)) if noisy else whole, y
            )

        makers = {
            "gumbel": lambda: forced(True),
            "argmax": lambda: forced(False),
            "greedy": lambda: fakes.free_running(model, batch.source, y, GREEDY, noise),
            "sampled": lambda: fakes.free_running(model, batch.source, y, 1.0, noise),
            "better": lambda: fakes.free_running(model, batch.source, y, 0.5, noise),
            "worse": lambda: fakes.free_running(model, batch.source, y, 0.5, noise),
            "corrupted": lambda: fakes.corrupted(y, batch.stranger, noise),
            "misaligned": lambda: batch.stranger,
            "damaged": lambda: tf.where(
                noise.uniform(tf.shape(y[:, :1])) < 0.5,
                tf.pad(batch.stranger, [[0, 0], [0, fakes.MAX_SPAN]]),
                fakes.corrupted(y, batch.stranger, noise),
            ),
        }
        wrong = {kind: makers[kind]() for kind in stage.fakes}
        with tape:
            kl_real = latents.kl()
            kls = {k: model.judge(x, [ids], ids != PAD, noise)[0] for k, ids in wrong.items()}
            metrics |= {"kl/E_real": kl_real} | {f"kl/E_{k}": kl for k, kl in kls.items()}
            loss = stage.gamma * ce + stage.alpha * tf.nn.relu(kl_real - stage.free_nats)
            if "better" in kls:
                gap = fakes.errors(wrong["worse"], y) - fakes.errors(wrong["better"], y)
                lead = tf.sign(gap) * (kls.pop("worse") - kls.pop("better"))
                loss += stage.beta * tf.abs(gap) * tf.nn.softplus(-lead)
            for kind, kl in kls.items():
                term = {
                    "fixed": tf.nn.relu(stage.margin - kl),
                    "pairwise": tf.nn.relu(stage.margin + kl_real - kl),
                    "soft": stage.margin * tf.exp(-kl / stage.margin),
                }[stage.hinge]
                loss += stage.beta * fakes.differs(wrong[kind], y) * term

        if stage.decoder_beta:
            ids = wrong[stage.fakes[0]]
            if stage.fakes[0] in ("greedy", "sampled"):
                with tape:
                    logits = D.logits(model.generate(x, ids, model.epsilon(ids, None)))
            with tape_D:
                tape_D.watch(logits)
                sample = GumbelSample(ids, tf.nn.softmax(logits / stage.temperature))
                (kl_D,) = model.judge(x, [sample], ids != PAD, noise)
            pull = tape_D.gradient(kl_D, logits)
            with tape:
                term = tf.reduce_sum(tf.stop_gradient(pull) * logits, [1, 2])
                loss += stage.decoder_beta * (term - tf.stop_gradient(term - kl_D))
        with tape:
            mean = batch.mean(loss)
        return metrics | {"loss/total": loss}, self.optimizers[0].minimize(mean, tape, batch.rate)
