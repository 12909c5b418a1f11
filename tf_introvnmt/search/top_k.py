"""Finding a beam's best continuations without sorting the vocabulary."""

import math

import tensorflow as tf

from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID

IMPOSSIBLE = -1e9  # finite, because scores reach clients as JSON
GROUPS = 80  # more than any beam; near the root of the usual vocabulary sizes, and it divides them


def safe_log(probs: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.maximum(probs, 1e-37))


def best_extensions(
    probs: tf.Tensor, log_probs: tf.Tensor, beam_size: tf.Tensor | int
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The parent, piece and log-probability [B, K] of the K best continuations that go on.

    `top_k` over the vocabulary takes as long as the output layer. So each hypothesis's pieces are
    cut into groups, and only the K groups with the best maxima, which must hold the K best
    pieces, are looked into.

    Args:
        probs: [B, K, V], of the next piece.
        log_probs: [B, K], of the hypotheses so far.
        beam_size: The most continuations to give.
    """
    batch, hypotheses = tf.unstack(tf.shape(log_probs))
    vocab_size = probs.shape[2]
    group_size = max(FIRST_TEXT_ID + 1, math.ceil(vocab_size / GROUPS))
    probs = tf.pad(probs, [[0, 0], [0, 0], [0, GROUPS * group_size - vocab_size]])
    grouped = tf.reshape(probs, [-1, group_size])  # [B K GROUPS, group_size]
    width = tf.minimum(beam_size, hypotheses * (vocab_size - FIRST_TEXT_ID))

    def totals(so_far: tf.Tensor, probs: tf.Tensor, is_text: tf.Tensor) -> tf.Tensor:
        return tf.where(is_text, so_far[:, :, None] + safe_log(probs), IMPOSSIBLE)

    # The first group holds the reserved ids, which must not count towards its maximum.
    first_maximum = tf.reduce_max(probs[:, :, FIRST_TEXT_ID:group_size], axis=2, keepdims=True)
    maxima = tf.reshape(tf.reduce_max(grouped, axis=1), [batch, hypotheses, GROUPS])
    maxima = tf.where(tf.range(GROUPS) > 0, maxima, first_maximum)
    bounds = totals(log_probs, maxima, tf.range(GROUPS) * group_size < vocab_size)
    groups = tf.math.top_k(tf.reshape(bounds, [batch, -1]), width).indices

    parents = groups // GROUPS
    first_pieces = groups % GROUPS * group_size
    first_hypotheses = hypotheses * tf.range(batch)[:, None]
    pieces = first_pieces[:, :, None] + tf.range(group_size)
    candidates = totals(
        tf.gather(tf.reshape(log_probs, [-1]), first_hypotheses + parents),
        tf.gather(grouped, first_hypotheses * GROUPS + groups),
        (pieces >= FIRST_TEXT_ID) & (pieces < vocab_size),
    )
    best_totals, best = tf.math.top_k(tf.reshape(candidates, [batch, -1]), width)
    best_pieces = tf.gather(tf.reshape(pieces, [batch, -1]), best, batch_dims=1)
    best_pieces = tf.minimum(best_pieces, vocab_size - 1)  # among NaNs, the padding could be chosen
    return tf.gather(parents, best // group_size, batch_dims=1), best_pieces, best_totals
