"""The losses. Each is a vector [B] in nats a sentence; the train step averages over the batch."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tf_introvnmt.config import IntrospectiveStageConfig
from tf_introvnmt.data.pieces import PAD


def cross_entropy(logits: tf.Tensor, target: tf.Tensor, smoothing: float) -> tf.Tensor:
    """L_CE of `target` [B, T] under `logits` [B, T, V], summed over all but the padding."""
    vocab_size = logits.shape[-1]
    labels = tf.reshape(target, [-1])
    gold = tf.stack([tf.range(tf.size(labels)), labels], axis=1)

    # The logits are the largest tensor of a step. This makes fewer passes over them than
    # TensorFlow's own op, which on a CPU takes several times as long as a softmax.
    @tf.custom_gradient
    def per_token(logits: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        probs = tf.nn.softmax(logits)
        log_partition = tf.reduce_max(logits, axis=1) - tf.math.log(tf.reduce_max(probs, axis=1))
        expected = (1 - smoothing) * tf.gather_nd(logits, gold)
        expected += smoothing * tf.reduce_mean(logits, axis=1)

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            spread = (probs - smoothing / vocab_size) * upstream[:, None]
            return tf.tensor_scatter_nd_sub(spread, gold, (1 - smoothing) * upstream)

        return log_partition - expected, gradient

    losses = tf.reshape(per_token(tf.reshape(logits, [-1, vocab_size])), tf.shape(target))
    return tf.reduce_sum(losses * tf.cast(tf.not_equal(target, PAD), tf.float32), axis=1)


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
