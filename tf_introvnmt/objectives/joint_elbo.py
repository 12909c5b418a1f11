"""AEVNMT's bound on the probability of the whole pair (Eikema and Aziz, 2019).

    loss = -log p(x | z) - log p(y | x, z) + KL(q(z | x) || N(0, I))

The KL has the weight and the free nats of `elbo.py`.
"""

import tensorflow as tf

from tf_introvnmt.config.stages import AutoEncodingStageConfig
from tf_introvnmt.layers.latent import Gaussian, Latents
from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.objectives.cross_entropy import cross_entropy
from tf_introvnmt.objectives.elbo import ELBO
from tf_introvnmt.objectives.objective import Metrics
from tf_introvnmt.objectives.word_dropout import drop_words


class JointELBO(ELBO):
    STAGE_CONFIG = AutoEncodingStageConfig

    def negative_bound(self, ce: tf.Tensor, latents: Latents, batch: Batch) -> Metrics:
        visible_source = drop_words(batch.source, self.stage.word_dropout, batch.noise)
        logits = self.model.inferer.source_logits(visible_source, latents.z[:, 0], batch.noise)
        source_ce = cross_entropy(logits, batch.source, self.training.label_smoothing)
        standard = Gaussian(tf.zeros_like(latents.z), tf.ones_like(latents.z))
        metrics = super().negative_bound(ce + source_ce, latents._replace(prior=standard), batch)
        return metrics | {"loss/source_cross_entropy": source_ce}
