"""The losses. Each is a vector [B] in nats a sentence; the train step averages over the batch."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tf_introvnmt.config import IntrospectiveStageConfig
from tf_introvnmt.data.pieces import PAD
from tf_introvnmt.layers.prediction import Prediction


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
