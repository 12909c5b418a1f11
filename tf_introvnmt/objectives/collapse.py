"""Remedies against posterior collapse. Free nats, the fourth, are part of `variational_loss`."""

import tensorflow as tf

from tf_introvnmt.config.schema import VariationalStageConfig
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.text.vocabulary import PAD, UNK


def kl_weight(step: tf.Tensor, stage: VariationalStageConfig) -> tf.Tensor:
    """Rises linearly over the warm-up: once, or again in every cycle (Fu et al., 2019)."""
    if stage.kl_cycle_steps:
        step %= stage.kl_cycle_steps
    risen = tf.cast(step + 1, tf.float32) / (stage.kl_warmup_steps + 1)
    return stage.kl_weight * tf.minimum(risen, 1)


def drop_words(target: tf.Tensor, rate: float, noise: Noise) -> tf.Tensor:
    """The ids `target` [B, T] as D is to read them. No text holds UNK, so it means "hidden"."""
    if rate == 0:
        return target
    return tf.where(noise.uniform(tf.shape(target)) < rate, UNK, target)


def bag_of_words_loss(logits: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """The cross-entropy [B] of all the ids of `target` [B, T] under the same `logits` [B, V]."""
    log_probs = tf.gather(tf.nn.log_softmax(logits), target, batch_dims=1)
    return -tf.reduce_sum(tf.where(tf.not_equal(target, PAD), log_probs, 0.0), axis=1)
