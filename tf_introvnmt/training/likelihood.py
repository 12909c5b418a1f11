"""The train steps in which E and D descend the same loss: maximum likelihood, and the ELBO."""

import tensorflow as tf

from tf_introvnmt.config import VariationalStageConfig
from tf_introvnmt.layers.bag_of_words import BagOfWords
from tf_introvnmt.training.adam import Adam
from tf_introvnmt.training.collapse import bag_of_words_loss, drop_words, kl_weight
from tf_introvnmt.training.objectives import cross_entropy, variational_loss
from tf_introvnmt.training.trainer import Batch, Metrics, Trainer


class LikelihoodTrainer(Trainer):
    """Maximum likelihood, for a model without z."""

    def losses(self, batch: Batch) -> Metrics:
        E, D, y, noise = self.model.inferer, self.model.decoder, batch.target, batch.noise
        outputs = D(source=E(batch.source, noise=noise), z=None, target=y, noise=noise)
        ce = self.cross_entropy(D.read_out(outputs, noise), y)
        return {"loss/total": ce, "loss/cross_entropy": ce}

    def cross_entropy(self, hidden: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """L_CE [B]. Nothing else can run beside the output layer, so it is done in two halves."""
        D, smoothing = self.model.decoder, self.config.training.label_smoothing
        sizes = (tf.shape(y)[0] + tf.range(2)) // 2
        halves = zip(tf.split(hidden, sizes), tf.split(y, sizes), strict=True)
        rows = None, None, hidden.shape[2]
        losses = [
            cross_entropy(D.predict(tf.ensure_shape(h, rows)), t, smoothing) for h, t in halves
        ]
        return tf.concat(losses, 0)

    def update(self, batch: Batch) -> tuple[Metrics, tf.Tensor]:
        with tf.GradientTape() as tape:
            metrics = self.losses(batch)
            loss = batch.mean(metrics["loss/total"])
        return metrics, self.optimizers[0].minimize(loss, tape, batch.rate)


class VariationalTrainer(LikelihoodTrainer):
    """The ELBO, nested where each word has a z, with the stage's remedies against collapse."""

    stage: VariationalStageConfig

    def make_optimizers(self) -> list[Adam]:
        if self.stage.bag_of_words:
            self.bag_of_words = BagOfWords(self.config.model, self.model.vocab_sizes[1])
            self.extra_weights = self.bag_of_words.weights
        return super().make_optimizers()

    def losses(self, batch: Batch) -> Metrics:
        model, stage, y, mask, noise = self.model, self.stage, batch.target, batch.mask, batch.noise
        x = model.inferer(batch.source, noise=noise)
        (reading,) = model.inferer.read(x, [y], mask)
        epsilon, seen = model.epsilon(y, noise), drop_words(y, stage.word_dropout, noise)
        outputs, latents = model.reconstruct(x, reading, seen, mask, epsilon, noise)
        ce, kl = self.cross_entropy(model.decoder.read_out(outputs, noise), y), latents.kl()
        loss = variational_loss(ce, kl, kl_weight(batch.step, stage), stage.free_nats)
        metrics = {"loss/total": loss, "loss/cross_entropy": ce, "kl/E_real": kl}
        if stage.bag_of_words:
            # Without a z for the sentence, the mean of the words' z stands in for it.
            z = latents.z[:, 0] if model.parts.sentence_z else latents.mean_z()
            bag = bag_of_words_loss(self.bag_of_words(z, x.summary), y)
            metrics |= {"loss/total": loss + stage.bag_of_words * bag, "loss/bag_of_words": bag}
        return metrics
