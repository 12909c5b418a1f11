"""From a model's attention between pieces to an alignment of words."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.protection.matching import NOWHERE, TargetWords
from tf_introvnmt.protection.source import SourceWords

SAME_WORD_FACTOR = 4.0  # a word that was copied is most likely from where it stands in the source
TINY = 1e-9


class Attention(NamedTuple):
    """What a model attended to in H pairs, padded to T and S pieces. Padding covers no byte."""

    weights: tf.Tensor  # [H, T, S]
    source_bytes: tf.Tensor  # [H, S, 2], where each piece starts and ends in its text
    target_bytes: tf.Tensor  # [H, T, 2]


def word_alignment(
    attention: Attention, source: SourceWords, target: TargetWords, counterparts: tf.Tensor
) -> tf.Tensor:
    """The share [target words, source words] of each word of one pair that is owed to each other.

    Args:
        attention: That of this pair alone, without the axis H.
        source: Its words.
        target: Its words.
        counterparts: [S], the target word that each source word is known to be, if any.
    """
    in_source = _overlaps(attention.source_bytes, source.shown)
    in_target = _overlaps(attention.target_bytes, target.gaps + target.texts)
    weights = _shares(tf.transpose(in_target) @ attention.weights @ in_source)
    # Attention rests on a few words, such as the full stop, whatever is being written.
    weights = _shares(weights / (tf.reduce_sum(weights, axis=0) + TINY))
    is_same = tf.equal(target.keys.own[:, None], source.keys.own)
    weights = _shares(tf.where(is_same, SAME_WORD_FACTOR * weights, weights))
    return with_counterparts(weights, counterparts)


def with_counterparts(weights: tf.Tensor, counterparts: tf.Tensor) -> tf.Tensor:
    """The `weights` [T, S], in which each of the `counterparts` [S] owes all to its source."""
    is_counterpart = tf.equal(tf.range(tf.shape(weights)[0])[:, None], counterparts)
    is_counterpart &= tf.not_equal(counterparts, NOWHERE)
    is_known = tf.reduce_any(is_counterpart, axis=1, keepdims=True)
    return tf.where(is_known, tf.cast(is_counterpart, tf.float32), weights)


def _overlaps(piece_bytes: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
    """1 [pieces, words] where a piece has a part of a word, and else 0."""
    lengths = tf.strings.length(words)
    word_ends = tf.cumsum(lengths)
    starts = tf.maximum(piece_bytes[:, :1], word_ends - lengths)
    ends = tf.minimum(piece_bytes[:, 1:], word_ends)
    return tf.cast(starts < ends, tf.float32)


def _shares(weights: tf.Tensor) -> tf.Tensor:
    return weights / (tf.reduce_sum(weights, axis=1, keepdims=True) + TINY)
