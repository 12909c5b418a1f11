"""Cutting a sentence that is longer than anything the model was trained on."""

import enum
from collections.abc import Sequence

import regex
import tensorflow as tf

from tf_introvnmt.text.punctuation import CLAUSE_ENDS, SENTENCE_ENDS, WIDE_CLAUSE_ENDS
from tf_introvnmt.text.vocabulary import WORD_START

_CONTINUATION_BYTE = regex.compile("<0x[89AB].>")  # a piece from the middle of a character


class Gap(enum.IntEnum):
    """What lies between two pieces. A higher one is a better place to cut."""

    INSIDE_CHARACTER = 0
    INSIDE_WORD = 1
    BETWEEN_WORDS = 2
    BETWEEN_CLAUSES = 3
    BETWEEN_SENTENCES = 4


def split_long_sentences(
    sentences: tf.RaggedTensor, pieces: Sequence[str], max_length: int
) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Cuts ids [B, (pieces)] into segments of 1 to `max_length` pieces, losing none.

    A sentence that fits is one segment. A longer one is cut at the best gap within reach, and of
    equally good gaps at the last. `pieces` spells each id.

    Returns:
        The segments [N, (pieces)], and the sentence [N] that each belongs to.
    """
    sentences = sentences.with_row_splits_dtype(tf.int32)
    ids = sentences.values
    sentence_of_piece = sentences.value_rowids()
    total = tf.size(ids)
    sentence_ends = tf.gather(sentences.row_limits(), sentence_of_piece)
    gaps = _gaps(ids, pieces)
    gaps = tf.where(tf.range(1, total + 1) == sentence_ends, int(Gap.BETWEEN_SENTENCES), gaps)

    def cut(start: tf.Tensor, splits: tf.TensorArray) -> tuple[tf.Tensor, tf.TensorArray]:
        reach = gaps[start : tf.minimum(start + max_length, sentence_ends[start])]
        pieces_after_best_gap = tf.argmax(reach[::-1], output_type=tf.int32)
        end = start + tf.size(reach) - pieces_after_best_gap
        return end, splits.write(splits.size(), end)

    splits = tf.TensorArray(tf.int32, size=0, dynamic_size=True, element_shape=[]).write(0, 0)
    _, splits = tf.while_loop(lambda start, _: start < total, cut, (0, splits))
    segments = tf.RaggedTensor.from_row_splits(ids, splits.stack(), validate=False)
    return segments, tf.gather(sentence_of_piece, segments.row_starts())


def distinct_segments(segments: tf.RaggedTensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Finds the segments [N, (pieces)] that are repeated within their row [N].

    Returns:
        The indices [U] of those that are no repeat, and which of these [N] each segment equals.
    """
    count = tf.size(rows)
    spelt_ids = tf.strings.as_string(segments.values) + " "
    spellings = tf.strings.unsorted_segment_join(spelt_ids, segments.value_rowids(), count)
    keys, places = tf.unique(spellings + tf.strings.as_string(rows))
    first_occurrences = tf.math.unsorted_segment_min(tf.range(count), places, tf.size(keys))
    return first_occurrences, places


def _gaps(ids: tf.Tensor, pieces: Sequence[str]) -> tf.Tensor:
    """The `Gap` [P] after each of the ids [P]."""

    def ends_in(marks: str) -> tf.Tensor:
        return tf.gather([piece[-1] in marks for piece in pieces], ids)

    following = tf.roll(ids, -1, axis=0)
    gaps = tf.gather([int(_gap_before(piece)) for piece in pieces], following)
    ends_clause = ends_in(CLAUSE_ENDS + SENTENCE_ENDS) & tf.equal(gaps, int(Gap.BETWEEN_WORDS))
    return tf.where(ends_clause | ends_in(WIDE_CLAUSE_ENDS), int(Gap.BETWEEN_CLAUSES), gaps)


def _gap_before(piece: str) -> Gap:
    if piece.startswith(WORD_START):
        return Gap.BETWEEN_WORDS
    return Gap.INSIDE_CHARACTER if _CONTINUATION_BYTE.fullmatch(piece) else Gap.INSIDE_WORD
