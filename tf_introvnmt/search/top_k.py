"""Finding a beam's best continuations without sorting the vocabulary.

`top_k` over the whole vocabulary takes as long as the output layer. So each hypothesis's pieces are
cut into groups. The K best pieces must lie in the K groups with the best maxima, and only those
groups are looked into.
"""

import math
from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID

IMPOSSIBLE = -1e9  # finite, because scores reach clients as JSON
GROUPS = 80  # more than any beam; near the root of the usual vocabulary sizes, and it divides them


class Extensions(NamedTuple):
    """The best ways to add a piece of text to a sentence's hypotheses. Each tensor is [B, K]."""

    parents: tf.Tensor  # the hypothesis that is extended
    pieces: tf.Tensor  # the id that is added to it, which is never a reserved one such as EOS
    log_probs: tf.Tensor  # of the whole hypothesis, with that piece


def safe_log(probs: tf.Tensor) -> tf.Tensor:
    """A logarithm that stays finite where a probability has underflowed to 0."""
    return tf.math.log(tf.maximum(probs, 1e-37))


def best_extensions(
    probs: tf.Tensor, log_probs: tf.Tensor, beam_size: tf.Tensor | int
) -> Extensions:
    """Finds the likeliest extensions of each sentence's hypotheses, best first.

    Args:
        probs: [B, K, V], the distribution of each hypothesis's next piece.
        log_probs: [B, K], of the hypotheses so far.
        beam_size: The most extensions to give per sentence.
    """
    batch_size, hypotheses = tf.unstack(tf.shape(log_probs))
    vocab_size = probs.shape[2]
    count = tf.minimum(beam_size, hypotheses * (vocab_size - FIRST_TEXT_ID))

    # Cut the vocabulary into groups of one size, with zeros after its last piece.
    group_size = max(FIRST_TEXT_ID + 1, math.ceil(vocab_size / GROUPS))
    probs = tf.pad(probs, [[0, 0], [0, 0], [0, GROUPS * group_size - vocab_size]])
    grouped_probs = tf.reshape(probs, [-1, group_size])  # [B K GROUPS, group_size]

    # Find each group's maximum. The first group holds the reserved ids, which must not count.
    maxima = tf.reshape(tf.reduce_max(grouped_probs, axis=1), [batch_size, hypotheses, GROUPS])
    first_maximum = tf.reduce_max(probs[:, :, FIRST_TEXT_ID:group_size], axis=2, keepdims=True)
    maxima = tf.where(tf.range(GROUPS) > 0, maxima, first_maximum)

    # Choose a sentence's best groups [B, count], from those of all its hypotheses.
    group_has_text = tf.range(GROUPS) * group_size < vocab_size
    group_log_probs = _extended(log_probs, maxima, group_has_text)
    groups = tf.math.top_k(tf.reshape(group_log_probs, [batch_size, -1]), count).indices
    parents = groups // GROUPS
    first_pieces = groups % GROUPS * group_size

    # Every piece in those groups is a candidate [B, count, group_size].
    pieces = first_pieces[:, :, None] + tf.range(group_size)
    is_text = (pieces >= FIRST_TEXT_ID) & (pieces < vocab_size)
    offsets = hypotheses * tf.range(batch_size)[:, None]  # of each sentence, among B K hypotheses
    parent_log_probs = tf.gather(tf.reshape(log_probs, [-1]), offsets + parents)
    piece_probs = tf.gather(grouped_probs, offsets * GROUPS + groups)
    candidates = _extended(parent_log_probs, piece_probs, is_text)

    best_log_probs, best = tf.math.top_k(tf.reshape(candidates, [batch_size, -1]), count)
    best_pieces = tf.gather(tf.reshape(pieces, [batch_size, -1]), best, batch_dims=1)
    return Extensions(
        parents=tf.gather(parents, best // group_size, batch_dims=1),
        pieces=tf.minimum(best_pieces, vocab_size - 1),  # among NaNs, the padding could be chosen
        log_probs=best_log_probs,
    )


def _extended(log_probs: tf.Tensor, next_probs: tf.Tensor, is_allowed: tf.Tensor) -> tf.Tensor:
    """The `log_probs` [B, K] of hypotheses, after each of their `next_probs` [B, K, any]."""
    return tf.where(is_allowed, log_probs[:, :, None] + safe_log(next_probs), IMPOSSIBLE)
