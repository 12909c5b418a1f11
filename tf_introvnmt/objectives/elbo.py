"""The evidence lower bound, with the remedies against posterior collapse.

    loss = L_CE + w [KL(q(z | x, y) || p(z | x)) - r]+

With the weight w at 1 and the free nats r at 0, that is the negative ELBO, IntroVNMT's Eq. 1. Where
each word has a z, the KL is their sum. Word dropout and a bag-of-words loss can be added.
"""

import tensorflow as tf

from tf_introvnmt.config.stages import VariationalStageConfig
from tf_introvnmt.layers.latent import Latents
from tf_introvnmt.objectives.bag_of_words import BagOfWords, bag_of_words_loss
from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.objectives.objective import Metrics, Objective


class ELBO(Objective):
    """The objective of the variational stages. It needs such a stage's keys, like `free_nats`."""

    STAGE_CONFIG = VariationalStageConfig
    stage: VariationalStageConfig

    def build(self) -> None:
        if self.stage.bag_of_words:
            config = self.model.config
            self.bag_of_words = BagOfWords(
                input_size=config.latent_size + self.model.encoder.size,
                units=config.embedding_size,
                vocab_size=self.model.decoder.vocab_size,
                name="bag_of_words",
            )

    def losses(self, batch: Batch) -> Metrics:
        source, outputs, latents = self.forward(batch, self.stage.word_dropout)
        assert latents is not None
        words = self.word_loss(outputs, batch)
        metrics = words.metrics | self.negative_bound(words.loss, latents, batch)
        if self.stage.bag_of_words:
            # Without a z for the sentence, the mean of the words' z stands in for it.
            z = latents.z[:, 0] if self.model.parts.sentence_z else latents.mean_z()
            loss = bag_of_words_loss(self.bag_of_words(z, source.summary), batch.target)
            metrics["loss/bag_of_words"] = loss
            metrics["loss/total"] += self.stage.bag_of_words * loss
        return metrics

    def negative_bound(self, ce: tf.Tensor, latents: Latents, batch: Batch) -> Metrics:
        """The cross-entropy `ce` [B] plus the KL term, as "loss/total", and the KL itself."""
        kl = latents.kl()
        weight = kl_weight(batch.step, self.stage)
        return {"loss/total": ce + weight * tf.nn.relu(kl - self.stage.free_nats), "kl/E_real": kl}


def kl_weight(step: tf.Tensor, stage: VariationalStageConfig) -> tf.Tensor:
    """Rises linearly over the warm-up: once, or again in every cycle (Fu et al., 2019)."""
    if stage.kl_cycle_steps:
        step %= stage.kl_cycle_steps
    risen = tf.cast(step + 1, tf.float32) / (stage.kl_warmup_steps + 1)
    return stage.kl_weight * tf.minimum(risen, 1)
