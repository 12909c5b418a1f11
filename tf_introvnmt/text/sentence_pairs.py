"""Pairing the sentences of a source row with those of its translation, to score each pair alone."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.text.layout import join_sentences
from tf_introvnmt.text.splitter import Sentences

# Places in a row are whole numbers up to this, so that no rounding depends on the row's number.
ROW_LENGTH = 2**24


class SentencePairs(NamedTuple):
    sources: tf.Tensor  # [P]
    targets: tf.Tensor  # [P]
    rows: tf.Tensor  # [P], the row that each pair is from
    is_joined: tf.Tensor  # [P], whether a side of the pair holds several sentences


class _Side(NamedTuple):
    texts: tf.Tensor  # [N]
    rows: tf.Tensor  # [N], in rising order


def pair_sentences(sources: Sentences, targets: Sentences, row_count: tf.Tensor) -> SentencePairs:
    """Cuts each row into the smallest parts that translate each other. Every row gets a pair.

    If a row's sides have as many sentences, they pair off in order. If not, the translator has
    joined, split or dropped some. The sides are then cut only where each has the end of a sentence
    at about the same share of its length.
    """
    source, target = _with_blanks(sources, row_count), _with_blanks(targets, row_count)
    source_ends, target_ends = _ends(source, row_count), _ends(target, row_count)
    is_even = tf.equal(_counts(source.rows, row_count), _counts(target.rows, row_count))

    def grouped(side: _Side, ends: tf.Tensor, other_ends: tf.Tensor) -> tuple[_Side, tf.Tensor]:
        """The side's groups of sentences, and how many each holds."""
        is_mutual = tf.equal(_nearest(_nearest(ends, other_ends), ends), ends)
        is_cut = is_mutual | tf.gather(is_even, side.rows)
        groups = tf.cumsum(tf.cast(is_cut, tf.int32), exclusive=True)
        rows = tf.gather_nd(side.rows, tf.where(is_cut))
        texts = join_sentences(side.texts[:, None], groups, tf.size(rows))[:, 0]
        return _Side(texts, rows), _counts(groups, tf.size(rows))

    source, source_sizes = grouped(source, source_ends, target_ends)
    target, target_sizes = grouped(target, target_ends, source_ends)
    is_joined = tf.maximum(source_sizes, target_sizes) > 1
    return SentencePairs(source.texts, target.texts, source.rows, is_joined)


def _with_blanks(sentences: Sentences, row_count: tf.Tensor) -> _Side:
    """Adds an empty sentence for each row that has none."""
    side = _Side(sentences.texts, sentences.rows)
    blank_rows = tf.cast(tf.where(tf.equal(_counts(side.rows, row_count), 0))[:, 0], tf.int32)
    texts = tf.concat([side.texts, tf.fill(tf.shape(blank_rows), "")], 0)
    rows = tf.concat([side.rows, blank_rows], 0)
    order = tf.argsort(rows, stable=True)
    return _Side(tf.gather(texts, order), tf.gather(rows, order))


def _counts(numbers: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """How often each number below `size` occurs."""
    return tf.math.unsorted_segment_sum(tf.ones_like(numbers), numbers, size)


def _ends(side: _Side, row_count: tf.Tensor) -> tf.Tensor:
    """Where each sentence ends [N], on one scale on which the rows lie far apart."""
    lengths = tf.cast(tf.strings.length(side.texts, "UTF8_CHAR") + 1, tf.int64)
    row_lengths = tf.math.unsorted_segment_sum(lengths, side.rows, row_count)
    row_starts = tf.gather(tf.cumsum(row_lengths, exclusive=True), side.rows)
    places = (tf.cumsum(lengths) - row_starts) * ROW_LENGTH // tf.gather(row_lengths, side.rows)
    return tf.cast(side.rows, tf.int64) * 3 * ROW_LENGTH + places


def _nearest(places: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
    """For each of the `places`, the nearest of the rising `candidates`. None is past the last."""
    index = tf.searchsorted(candidates, places)
    after = tf.gather(candidates, index)
    before = tf.gather(candidates, tf.maximum(index - 1, 0))
    return tf.where(places - before < after - places, before, after)
