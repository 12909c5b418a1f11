"""The losses. Each is a vector [B] in nats a sentence; the train step averages over the batch."""

from collections.abc import Callable, Sequence

import tensorflow as tf

from tf_introvnmt.config import IntrospectiveStageConfig
from tf_introvnmt.data.pieces import PAD
from tf_introvnmt.layers.prediction import Prediction


def cross_entropy(prediction: Prediction, target: tf.Tensor, smoothing: float) -> tf.Tensor:
    """L_CE of `target` [B, T], summed over all but the padding."""
    gold = prediction.logit_of(target)

    # One pass over the logits each way. TensorFlow's own op takes several times as long on a CPU.
    @tf.custom_gradient
    def log_partition(logits: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        probs = tf.nn.softmax(logits)
        # The floor caps what a token adds to the reported loss at 85 nats, but not its gradient.
        log_prob = tf.math.log(tf.maximum(tf.gather(probs, target, batch_dims=2), 1e-37))
        return tf.stop_gradient(gold) - log_prob, lambda upstream: probs * upstream[:, :, None]

    expected = (1 - smoothing) * gold + smoothing * prediction.mean_logit()
    losses = log_partition(prediction.logits) - expected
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
