"""The losses. Each is a vector [B] in nats a sentence; the train step averages over the batch."""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from tf_introvnmt.config.schema import IntrospectiveStageConfig, free_nats_of
from tf_introvnmt.layers.prediction import Prediction
from tf_introvnmt.text.vocabulary import PAD


def cross_entropy(prediction: Prediction, target: tf.Tensor, smoothing: float) -> tf.Tensor:
    """L_CE of `target` [B, T], summed over all but the padding."""
    labels = tf.reshape(target, [-1])
    gold = tf.stack([tf.range(tf.size(labels)), labels], axis=1)

    # Few passes over the logits. On a CPU TensorFlow's own op takes several times as long.
    @tf.custom_gradient
    def without_mean(logits: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        probs = tf.nn.softmax(logits)
        # The floor caps what a token adds to the reported loss at 85 nats, but not its gradient.
        log_prob = tf.math.log(tf.maximum(tf.gather_nd(probs, gold), 1e-37))

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            spread = probs * upstream[:, None]
            return tf.tensor_scatter_nd_sub(spread, gold, (1 - smoothing) * upstream)

        return smoothing * tf.gather_nd(logits, gold) - log_prob, gradient

    losses = without_mean(tf.reshape(prediction.logits, [-1, prediction.logits.shape[-1]]))
    losses = tf.reshape(losses, tf.shape(target)) - smoothing * prediction.mean_logit()
    return tf.reduce_sum(losses * tf.cast(tf.not_equal(target, PAD), tf.float32), axis=1)


def symmetric_kl(logits_1: tf.Tensor, logits_2: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """KL(P1 || P2) + KL(P2 || P1) of logits [B, T, V], summed over the words of `target`."""

    # The two normalisers cancel, since each distribution sums to one.
    @tf.custom_gradient
    def of_rows(a: tf.Tensor, b: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        p, q, gap = tf.nn.softmax(a), tf.nn.softmax(b), a - b
        p_gap, q_gap = p * gap, q * gap
        under_p, under_q = (tf.reduce_sum(x, 1, keepdims=True) for x in (p_gap, q_gap))

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            d_a, d_b = p_gap + p * (1 - under_p) - q, q * (1 + under_q) - q_gap - p
            return d_a * upstream, d_b * upstream

        return under_p - under_q, gradient

    kls = of_rows(*(tf.reshape(x, [-1, x.shape[-1]]) for x in (logits_1, logits_2)))
    return tf.reduce_sum(tf.where(target != PAD, tf.reshape(kls, tf.shape(target)), 0.0), axis=1)


def variational_loss(
    ce: tf.Tensor, kl: tf.Tensor, kl_weight: tf.Tensor | float, free_nats: float
) -> tf.Tensor:
    """The negative ELBO of Eq. 1, when `kl_weight` is 1 and `free_nats` is 0."""
    return ce + kl_weight * tf.nn.relu(kl - free_nats)


def inferer_loss(
    ce: tf.Tensor, kl_real: tf.Tensor, kl_fakes: Sequence[tf.Tensor], c: IntrospectiveStageConfig
) -> tf.Tensor:
    """L_E of Eq. 7: pull the KL of real pairs down, and push that of generated pairs up to m."""
    hinges = sum(tf.nn.relu(c.margin - kl) for kl in kl_fakes)
    return c.alpha * tf.nn.relu(kl_real - c.free_nats) + c.beta * hinges + c.gamma * ce


def decoder_loss(
    ce: tf.Tensor, kl_fakes: Sequence[tf.Tensor], c: IntrospectiveStageConfig
) -> tf.Tensor:
    """L_D of Eq. 8: generate pairs to which E gives a low KL."""
    return c.beta * sum(kl_fakes) + c.gamma * ce


def contrastive_loss(
    ce: tf.Tensor,
    kl_real: tf.Tensor,
    kl_fakes: Sequence[tf.Tensor],
    are_wrong: Sequence[tf.Tensor],
    c: IntrospectiveStageConfig,
) -> tf.Tensor:
    """Eq. 7 with pairwise hinges: a fake's KL is to be m above that of its own reference."""
    hinges = sum(
        tf.where(is_wrong, tf.nn.relu(c.margin + kl_real - kl), 0.0)
        for kl, is_wrong in zip(kl_fakes, are_wrong, strict=True)
    )
    return c.alpha * tf.nn.relu(kl_real - free_nats_of(c)) + c.beta * hinges + c.gamma * ce
