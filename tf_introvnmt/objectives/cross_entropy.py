"""What the words of a target cost: the cross-entropy, and R-Drop's term."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from tf_introvnmt.config.schema import TrainingConfig
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.decoder import Decoder
from tf_introvnmt.objectives.batch import Batch
from tf_introvnmt.text.vocabulary import PAD

SMALLEST_PROBABILITY = 1e-37  # so a token is reported as at most 85 nats; its gradient has no cap


class WordLoss(NamedTuple):
    """What the words of each target cost.

    Attributes:
        loss: [B], the papers' L_CE. It includes label smoothing and, if it is on, R-Drop's term.
        metrics: The terms of `loss` by name, each [B].
        logits: [B, T, V], from which it was computed.
    """

    loss: tf.Tensor
    metrics: Tensors
    logits: tf.Tensor


def word_loss(
    decoder: Decoder, outputs: Tensors, batch: Batch, training: TrainingConfig
) -> WordLoss:
    """The loss of `batch.target` under the decoder's `outputs`."""
    # Nothing else can run beside the output layer, so two halves of it keep a second core busy.
    hidden = _halves(decoder.read_out(outputs, batch.noise))
    targets = _halves(batch.target)
    logits = [decoder.output_layer(half) for half in hidden]
    halves = zip(logits, targets, strict=True)
    loss = tf.concat([cross_entropy(*half, training.label_smoothing) for half in halves], 0)
    metrics = {"loss/cross_entropy": loss}
    if training.r_drop:  # the halves are then two passes over the same pairs
        metrics["loss/r_drop"] = tf.tile(symmetric_kl(logits[0], logits[1], targets[0]), [2])
        # A quarter, not the paper's half, since the two cross-entropies are averaged here.
        loss += training.r_drop / 4 * metrics["loss/r_drop"]
    return WordLoss(loss, metrics, tf.concat(logits, 0))


def cross_entropy(logits: tf.Tensor, target: tf.Tensor, smoothing: float = 0) -> tf.Tensor:
    """The cross-entropy [B] of the ids `target` [B, T] under `logits` [B, T, V], padding aside.

    `smoothing` is the probability that is taken from the right id and spread over all V.
    """
    vocab_size = logits.shape[-1]
    labels = tf.reshape(target, [-1])
    label_indices = tf.stack([tf.range(tf.size(labels)), labels], axis=1)

    # The logits are a step's largest tensor, and TensorFlow's gradient passes over them more often.
    @tf.custom_gradient
    def of_tokens(logits: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        probs = tf.nn.softmax(logits)
        log_prob = tf.math.log(tf.maximum(tf.gather_nd(probs, label_indices), SMALLEST_PROBABILITY))
        lead_over_mean = tf.gather_nd(logits, label_indices) - tf.reduce_mean(logits, 1)

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            """The probabilities less the smoothed labels."""
            of_every_id = (probs - smoothing / vocab_size) * upstream[:, None]
            return tf.tensor_scatter_nd_sub(of_every_id, label_indices, (1 - smoothing) * upstream)

        return smoothing * lead_over_mean - log_prob, gradient

    losses = of_tokens(tf.reshape(logits, [-1, vocab_size]))
    return sum_over_words(tf.reshape(losses, tf.shape(target)), target)


def symmetric_kl(logits_1: tf.Tensor, logits_2: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """KL(P || Q) + KL(Q || P) of two sets of logits [B, T, V], summed over `target`'s words."""

    @tf.custom_gradient  # for the same reason as above
    def of_tokens(a: tf.Tensor, b: tf.Tensor) -> tuple[tf.Tensor, Callable[..., Any]]:
        # The logits can stand for the log-probabilities, since each distribution sums to one.
        p, q, log_ratio = tf.nn.softmax(a), tf.nn.softmax(b), a - b
        p_terms, q_terms = p * log_ratio, q * log_ratio
        mean_under_p = tf.reduce_sum(p_terms, 1, keepdims=True)
        mean_under_q = tf.reduce_sum(q_terms, 1, keepdims=True)

        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            of_a = p_terms + p * (1 - mean_under_p) - q
            of_b = q * (1 + mean_under_q) - q_terms - p
            return of_a * upstream, of_b * upstream

        return mean_under_p - mean_under_q, gradient

    rows = [-1, logits_1.shape[-1]]
    kls = of_tokens(tf.reshape(logits_1, rows), tf.reshape(logits_2, rows))
    return sum_over_words(tf.reshape(kls, tf.shape(target)), target)


def sum_over_words(values: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """The sum [B] of `values` [B, T] over the positions where `target` is not padding."""
    return tf.reduce_sum(tf.where(tf.not_equal(target, PAD), values, 0.0), axis=1)


def _halves(x: tf.Tensor) -> list[tf.Tensor]:
    rows = tf.shape(x)[0]
    halves = tf.split(x, [rows // 2, rows - rows // 2])
    return [tf.ensure_shape(half, [None, *x.shape[1:]]) for half in halves]
