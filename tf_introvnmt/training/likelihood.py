"""The train steps of RNNSearch and VNMT, in which E and D descend the same loss."""

import tensorflow as tf

from tf_introvnmt.layers.latent import kl_divergence, sample
from tf_introvnmt.training.objectives import cross_entropy, variational_loss
from tf_introvnmt.training.trainer import Batch, Metrics, Trainer


class LikelihoodTrainer(Trainer):
    """RNNSearch: maximum likelihood."""

    def losses(self, batch: Batch) -> Metrics:
        source = self.model.inferer(batch.source, noise=batch.noise)
        logits = self.model.decoder(source=source, z=None, target=batch.target, noise=batch.noise)
        ce = cross_entropy(logits, batch.target, self.config.training.label_smoothing)
        return {"loss/total": ce, "loss/cross_entropy": ce}

    def update(self, batch: Batch) -> tuple[Metrics, tf.Tensor]:
        with tf.GradientTape() as tape:
            metrics = self.losses(batch)
            loss = batch.mean(metrics["loss/total"])
        return metrics, self.optimizers[0].minimize(loss, tape, batch.rate)


class VariationalTrainer(LikelihoodTrainer):
    """VNMT: the ELBO, with free nats and a rising KL weight to hold off posterior collapse."""

    def losses(self, batch: Batch) -> Metrics:
        E, D, stage = self.model.inferer, self.model.decoder, self.config.stages.vnmt
        source = E(batch.source, noise=batch.noise)
        posterior = E.posterior(source, batch.target, batch.mask)
        z = sample(posterior, batch.noise)
        logits = D(source=source, z=z, target=batch.target, noise=batch.noise)
        ce = cross_entropy(logits, batch.target, self.config.training.label_smoothing)
        kl = kl_divergence(posterior, E.prior(source))
        kl_weight = tf.minimum(tf.cast(batch.step + 1, tf.float32) / (stage.kl_warmup_steps + 1), 1)
        loss = variational_loss(ce, kl, kl_weight, stage.free_nats)
        return {"loss/total": loss, "loss/cross_entropy": ce, "kl/E_real": kl}
