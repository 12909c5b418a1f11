"""Putting a source's tags around the words of a hypothesis that translate the words inside them.

Each pair of tags takes one stretch of words, inside its parent's and beside its siblings'. So the
result is nested as the source is, whatever the alignment says.
"""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.protection.placing import Placed
from tf_introvnmt.protection.source import Kind, SourceWords, is_tag, of_kind
from tf_introvnmt.protection.words import is_spelt, joins_word

ROOT = -1  # the parent of a pair that is inside no other
IMPOSSIBLE = -1e9


class _Pairs(NamedTuple):
    """The pairs [P] of tags in a source of S words, in the order in which they open.

    A tag whose partner is in another sentence has one here that is before word 0 or after word S.
    """

    openings: tf.Tensor
    closings: tf.Tensor
    parents: tf.Tensor


def with_tags(placed: Placed, source: SourceWords) -> tuple[tf.Tensor, tf.Tensor]:
    """The text of a hypothesis with its tags, and whether it had words enough for every pair."""
    count = tf.size(placed.texts)
    source_count = tf.size(source.kinds)
    pairs = _pairs(source.kinds)
    starts, ends, fits = _stretches(pairs, placed, source)

    def tags_by_boundary(words: tf.Tensor, boundaries: tf.Tensor) -> tf.Tensor:
        """Joins these tags of the source, in the source's order, at each boundary [T + 1]."""
        order = tf.argsort(words)
        tags = tf.gather(
            tf.concat([[""], source.restored, [""]], 0),
            tf.clip_by_value(words + 1, 0, source_count + 1),
        )
        return tf.strings.unsorted_segment_join(
            tf.gather(tags, order), tf.gather(boundaries, order), count + 1
        )

    gaps = tf.concat([tf.where(tf.range(count) > 0, placed.gaps, ""), [""]], 0)
    closed = tags_by_boundary(pairs.closings, ends)
    opened = tags_by_boundary(pairs.openings, starts)
    parts = closed + gaps + opened + tf.concat([placed.texts, [""]], 0)
    return tf.strings.reduce_join(parts), fits


def _pairs(kinds: tf.Tensor) -> _Pairs:
    tags = tf.cast(tf.where(is_tag(kinds))[:, 0], tf.int32)
    steps = tf.where(of_kind(tf.gather(kinds, tags), Kind.OPENING), 1, -1)
    opened_earlier = -tf.reduce_min(tf.concat([[0], tf.cumsum(steps)], 0))
    closed_later = opened_earlier + tf.reduce_sum(steps)
    words = tf.concat(
        [tf.range(-opened_earlier, 0), tags, tf.size(kinds) + tf.range(closed_later)], 0
    )
    steps = tf.concat([tf.fill([opened_earlier], 1), steps, tf.fill([closed_later], -1)], 0)

    # At any one depth, openings and closings take turns. So sorted by depth they are in pairs.
    depths = tf.cumsum(steps) - tf.minimum(steps, 0)
    in_pairs = tf.reshape(tf.gather(words, tf.argsort(depths, stable=True)), [-1, 2])
    openings, closings = tf.unstack(tf.gather(in_pairs, tf.argsort(in_pairs[:, 0])), 2, axis=1)
    is_around = (openings < openings[:, None]) & (closings > closings[:, None])
    around = tf.where(is_around, tf.range(tf.size(openings)), ROOT)
    return _Pairs(openings, closings, tf.maximum(tf.reduce_max(around, axis=1), ROOT))


def _stretches(
    pairs: _Pairs, placed: Placed, source: SourceWords
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The boundaries [P] at which each pair starts and ends, and whether all have found room."""
    count = tf.size(placed.texts)
    source_places = tf.range(tf.size(source.kinds))
    pair_count = tf.size(pairs.openings)
    is_inside = (pairs.openings[:, None] < source_places) & (
        source_places < pairs.closings[:, None]
    )
    is_inside &= ~is_tag(source.kinds)
    has_words = tf.reduce_any(is_inside, axis=1)
    begins_earlier = pairs.openings < 0
    ends_later = pairs.closings >= tf.size(source_places)
    is_pinned = begins_earlier | ends_later
    # A word is worth taking in if it owes more than half of itself to the words in the pair.
    gains = tf.cast(is_inside, tf.float32) @ tf.transpose(placed.weights) - 0.5  # [P, T]

    is_leaf = ~tf.reduce_any(tf.equal(pairs.parents, tf.range(pair_count)[:, None]), axis=1)
    is_within = (pairs.openings[:, None] <= pairs.openings) & (
        pairs.closings <= pairs.closings[:, None]
    )
    takes_a_word = is_leaf & (has_words | ~is_pinned)
    needs = tf.math.count_nonzero(is_within & takes_a_word, axis=1, dtype=tf.int32)
    order = tf.argsort(tf.cast(~is_pinned, tf.int32), stable=True)  # pinned pairs have less choice
    turns = tf.math.invert_permutation(order)

    boundaries = tf.range(count + 1)
    lengths = boundaries - boundaries[:, None]  # [start, end]
    is_in_word = is_spelt(placed.texts) & joins_word(placed.gaps, placed.texts)
    is_in_word = tf.concat([is_in_word, [False]], 0)
    is_between_words = ~is_in_word & ~is_in_word[:, None]

    def choose(
        turn: tf.Tensor, holders: tf.Tensor, stretches: tf.Tensor, fits: tf.Tensor
    ) -> list[tf.Tensor]:
        """Gives one pair its stretch. `holders` [T] is the innermost pair around each word."""
        pair = order[turn]
        is_free = tf.cast(tf.equal(holders, pairs.parents[pair]), tf.int32)
        is_waiting = tf.equal(pairs.parents, pairs.parents[pair]) & (turns > turn)
        room = tf.reduce_sum(is_free) - tf.reduce_sum(tf.where(is_waiting, needs, 0))
        is_allowed = is_between_words & tf.equal(_sums(is_free), lengths)
        is_allowed &= (lengths >= needs[pair]) & (lengths <= tf.where(needs[pair] > 0, room, 0))
        is_allowed &= ~begins_earlier[pair] | tf.equal(boundaries, 0)[:, None]
        is_allowed &= ~ends_later[pair] | tf.equal(boundaries, count)

        scores = tf.where(is_allowed, _sums(gains[pair]), IMPOSSIBLE)
        best = tf.argmax(tf.reshape(scores, [-1]), output_type=tf.int32)
        start, end = best // (count + 1), best % (count + 1)
        is_taken = (start <= boundaries[:-1]) & (boundaries[:-1] < end)
        return [
            turn + 1,
            tf.where(is_taken, pair, holders),
            tf.tensor_scatter_nd_update(stretches, [[pair]], [[start, end]]),
            fits & tf.reduce_any(is_allowed),
        ]

    _, _, stretches, fits = tf.while_loop(
        lambda turn, *_: turn < pair_count,
        choose,
        [0, tf.fill([count], ROOT), tf.zeros([pair_count, 2], tf.int32), True],
    )
    return stretches[:, 0], stretches[:, 1], fits


def _sums(values: tf.Tensor) -> tf.Tensor:
    """The sum [start, end] of the `values` [T] between any two of their T + 1 boundaries."""
    running = tf.cumsum(tf.pad(values, [[1, 0]]))
    return running - running[:, None]
