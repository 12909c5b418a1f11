"""The train steps in which E and D descend the same loss: maximum likelihood, and the ELBO."""

import tensorflow as tf

from tf_introvnmt.config.schema import VariationalStageConfig
from tf_introvnmt.layers.bag_of_words import BagOfWords
from tf_introvnmt.layers.latent import Gaussian, Latents
from tf_introvnmt.objectives.collapse import bag_of_words_loss, drop_words, kl_weight
from tf_introvnmt.objectives.cross_entropy import cross_entropy, variational_loss
from tf_introvnmt.training.optimizer import Adam
from tf_introvnmt.training.trainer import Batch, Metrics, Trainer


class LikelihoodTrainer(Trainer):
    """Maximum likelihood, for a model without z."""

    def losses(self, batch: Batch) -> Metrics:
        E, D, y, noise = self.model.inferer, self.model.decoder, batch.target, batch.noise
        outputs = D(source=E(batch.source, noise=noise), z=None, target=y, noise=noise)
        loss, metrics = self.fit(self.predict_in_halves(outputs, noise), batch)
        return metrics | {"loss/total": loss}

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
            sizes = self.model.inferer.encoder.size, self.model.vocab_sizes[1]
            self.bag_of_words = BagOfWords(self.config.model, *sizes)
            self.extra_weights = self.bag_of_words.weights
        return super().make_optimizers()

    def losses(self, batch: Batch) -> Metrics:
        model, stage, y, mask, noise = self.model, self.stage, batch.target, batch.mask, batch.noise
        x = model.inferer(batch.source, noise=noise)
        (reading,) = model.inferer.read(x, [y], mask)
        epsilon, seen = model.epsilon(y, noise), drop_words(y, stage.word_dropout, noise)
        outputs, latents = model.reconstruct(x, reading, seen, mask, epsilon, noise)
        ce, metrics = self.fit(self.predict_in_halves(outputs, noise), batch)
        loss, terms = self.bound(ce, latents, batch)
        if stage.bag_of_words:
            # Without a z for the sentence, the mean of the words' z stands in for it.
            z = latents.z[:, 0] if model.parts.sentence_z else latents.mean_z()
            terms["loss/bag_of_words"] = bag_of_words_loss(self.bag_of_words(z, x.summary), y)
            loss += stage.bag_of_words * terms["loss/bag_of_words"]
        return metrics | terms | {"loss/total": loss}

    def bound(self, ce: tf.Tensor, latents: Latents, batch: Batch) -> tuple[tf.Tensor, Metrics]:
        """The negative ELBO [B], and its terms besides the target's `ce`."""
        kl, weight = latents.kl(), kl_weight(batch.step, self.stage)
        return variational_loss(ce, kl, weight, self.stage.free_nats), {"kl/E_real": kl}


class AutoEncodingTrainer(VariationalTrainer):
    """AEVNMT's ELBO of the pair: z must give the source too, and its prior is N(0, I)."""

    def bound(self, ce: tf.Tensor, latents: Latents, batch: Batch) -> tuple[tf.Tensor, Metrics]:
        x, noise = batch.source, batch.noise
        seen = drop_words(x, self.stage.word_dropout, noise)
        prediction = self.model.inferer.predict_source(seen, latents.z[:, 0], noise)
        source_ce = cross_entropy(prediction, x, self.config.training.label_smoothing)
        standard = Gaussian(tf.zeros_like(latents.z), tf.ones_like(latents.z))
        loss, terms = super().bound(ce + source_ce, latents._replace(prior=standard), batch)
        return loss, terms | {"loss/source_cross_entropy": source_ce}
