"""Finding a beam's best continuations without sorting the vocabulary.

`top_k` over the whole vocabulary takes as long as the output layer. So each hypothesis's pieces are
cut into groups. The K best pieces must lie in the K groups with the best maxima, and only those
groups are looked into.
"""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID

IMPOSSIBLE = -1e9  # finite, because scores reach clients as JSON
GROUPS = 80  # more than any beam; near the root of the usual vocabulary sizes, and it divides them


class Beams(NamedTuple):
    """The K places of each sentence's beam. Each tensor is [B, K]."""

    hypotheses: tf.Tensor  # which of the H live ones is there; any of them, at an empty place
    log_probs: tf.Tensor  # `IMPOSSIBLE` at an empty place


class Extensions(NamedTuple):
    """The best ways to add a piece of text to a sentence's hypotheses. Each tensor is [B, K]."""

    parents: tf.Tensor  # which of the H hypotheses is extended
    pieces: tf.Tensor  # the id that is added to it, which is never a reserved one such as EOS
    log_probs: tf.Tensor  # with that piece; at most `IMPOSSIBLE`, once there is no further way


def safe_log(probs: tf.Tensor) -> tf.Tensor:
    """A logarithm that stays finite where a probability has underflowed to 0."""
    return tf.math.log(tf.maximum(probs, 1e-37))


def best_extensions(probs: tf.Tensor, beams: Beams) -> Extensions:
    """Finds the K likeliest extensions of each beam, best first.

    Args:
        probs: [H, V], the distribution of each hypothesis's next piece.
        beams: Whose hypotheses they are.
    """
    vocab_size = probs.shape[1]
    beam_size = tf.shape(beams.log_probs)[1]

    # Cut the vocabulary into groups of one size, with zeros after its last piece.
    group_size = max(FIRST_TEXT_ID + 1, math.ceil(vocab_size / GROUPS))
    ids = np.arange(GROUPS * group_size, dtype=np.int32).reshape(GROUPS, group_size)
    is_text = (ids >= FIRST_TEXT_ID) & (ids < vocab_size)
    probs = tf.pad(probs, [[0, 0], [0, ids.size - vocab_size]])
    grouped_probs = tf.reshape(probs, [-1, group_size])  # [H GROUPS, group_size]

    # Find each group's maximum. The first group holds the reserved ids, which must not count.
    maxima = tf.reshape(tf.reduce_max(grouped_probs, axis=1), [-1, GROUPS])
    first_maximum = tf.reduce_max(probs[:, FIRST_TEXT_ID:group_size], axis=1, keepdims=True)
    maxima = tf.where(np.arange(GROUPS) > 0, maxima, first_maximum)

    # Choose a sentence's best groups [B, K], from those of all its hypotheses.
    maxima = tf.gather(maxima, beams.hypotheses)
    group_log_probs = _extended(beams.log_probs, maxima, is_text.any(axis=1))
    _, places, groups = _best_of_beams(group_log_probs, beam_size)
    parents = tf.gather(beams.hypotheses, places, batch_dims=1)
    parent_log_probs = tf.gather(beams.log_probs, places, batch_dims=1)

    # Every piece in those groups is a candidate [B, K, group_size].
    piece_probs = tf.gather(grouped_probs, parents * GROUPS + groups)
    candidates = _extended(parent_log_probs, piece_probs, tf.gather(is_text, groups))
    log_probs, chosen, members = _best_of_beams(candidates, beam_size)
    return Extensions(
        parents=tf.gather(parents, chosen, batch_dims=1),
        pieces=tf.gather(groups, chosen, batch_dims=1) * group_size + members,
        log_probs=log_probs,
    )


def _extended(log_probs: tf.Tensor, next_probs: tf.Tensor, is_allowed: tf.Tensor) -> tf.Tensor:
    """The `log_probs` [B, K] of hypotheses, after each of their `next_probs` [B, K, any]."""
    return tf.where(is_allowed, tf.expand_dims(log_probs, 2) + safe_log(next_probs), IMPOSSIBLE)


def _best_of_beams(values: tf.Tensor, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The greatest `values` [B, K, any] of each beam, and where they are on the last two axes."""
    width = values.shape[2]
    greatest, indices = tf.math.top_k(tf.reshape(values, [-1, count * width]), count)
    return greatest, indices // width, indices % width
