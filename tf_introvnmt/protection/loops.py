"""Cutting a loop, in which a model writes the same few pieces until its length limit."""

from typing import NamedTuple

import tensorflow as tf

MAX_PERIOD = 16  # in pieces of subwords
MIN_LOOP_PIECES = 10  # so that the nine zeros of a billion are no loop
EXTRA_COPIES = 2  # a loop has at least so many more copies than anything in its source


class _Repeats(NamedTuple):
    """For each period [P] and each piece [X], the run of pieces that equal those a period back."""

    periods: tf.Tensor  # [P, 1]
    lengths: tf.Tensor  # of the run that the piece is in, and 0 if it is in none
    places: tf.Tensor  # the piece's place in that run, from 1

    def copies(self) -> tf.Tensor:
        return self.lengths // self.periods + 1


def most_copies(sources: tf.RaggedTensor) -> tf.Tensor:
    """How often [N] anything in each row of ids stands in a row. It is 1 if nothing is repeated."""
    copies = tf.reduce_max(_repeats(sources, MAX_PERIOD).copies(), axis=0)
    most = tf.math.unsorted_segment_max(copies, sources.value_rowids(), sources.nrows())
    return tf.maximum(most, 1)


def without_loops(
    hypotheses: tf.RaggedTensor, allowed_copies: tf.Tensor, units_per_piece: int
) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Cuts each loop in the ids [N, (pieces)] down to its `allowed_copies` [N].

    Returns:
        The ids, and whether each row [N] had a loop.
    """
    repeats = _repeats(hypotheses, MAX_PERIOD * units_per_piece)
    rows = hypotheses.value_rowids()
    allowed = tf.gather(allowed_copies, rows)
    is_loop = repeats.copies() >= allowed + EXTRA_COPIES
    is_loop &= repeats.lengths + repeats.periods >= MIN_LOOP_PIECES * units_per_piece
    copy_numbers = (repeats.places - 1) // repeats.periods + 2  # the first copy is before the run
    is_surplus = is_loop & (copy_numbers > allowed) & (copy_numbers <= repeats.copies())
    stays = ~tf.reduce_any(is_surplus, axis=0)

    lengths = tf.math.unsorted_segment_sum(tf.cast(stays, rows.dtype), rows, hypotheses.nrows())
    ids = tf.boolean_mask(hypotheses.values, stays)
    cut = tf.RaggedTensor.from_row_lengths(ids, lengths, validate=False)
    return cut, lengths < hypotheses.row_lengths()


def _repeats(ids: tf.RaggedTensor, max_period: int) -> _Repeats:
    periods = tf.range(1, max_period + 1)[:, None]
    positions = tf.range(tf.size(ids.values))
    row_starts = tf.cast(tf.gather(ids.row_starts(), ids.value_rowids()), tf.int32)
    earlier = positions - periods
    is_repeat = tf.equal(tf.gather(ids.values, tf.maximum(earlier, 0)), ids.values)
    is_repeat &= earlier >= row_starts

    # Each run is counted with the piece before it, which is no repeat.
    flat = tf.reshape(is_repeat, [-1])
    runs = tf.cumsum(tf.cast(~flat, tf.int32)) - 1
    starts = tf.cast(tf.where(~flat)[:, 0], tf.int32)
    ends = tf.concat([starts, [tf.size(flat)]], 0)[1:]
    lengths = tf.where(flat, tf.gather(ends - starts - 1, runs), 0)
    places = tf.range(tf.size(flat)) - tf.gather(starts, runs)
    shape = tf.shape(is_repeat)
    return _Repeats(periods, tf.reshape(lengths, shape), tf.reshape(places, shape))
