"""The K best translations of a row, from the K best of each of its segments."""

import math

import tensorflow as tf


def best_combinations(
    scores: tf.Tensor, rows: tf.Tensor, row_count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Chooses a hypothesis of every segment, in the K ways that give each row its best scores.

    Args:
        scores: [N, K], of each segment's hypotheses, best first.
        rows: [N], the row that each segment belongs to, in rising order.

    Returns:
        Ranks [N, K], whose entry (n, k) is the hypothesis of segment n in its row's k-th best, and
        the rows' scores [B, K], each a mean over segments. A row without segments scores 0.
    """
    beam_size = tf.shape(scores)[1]
    margins = scores - scores[:, :1]  # how far each hypothesis lies below its segment's best

    # Only the K - 1 segments with the closest runners-up can differ among a row's K best. So a
    # row takes its segments in that order, and a row of thousands needs no more turns than that.
    runner_up_margins = margins[:, tf.minimum(1, beam_size - 1)]
    order = tf.argsort(runner_up_margins, direction="DESCENDING", stable=True)
    order = tf.gather(order, tf.argsort(tf.gather(rows, order), stable=True))
    turns = tf.math.invert_permutation(order) - tf.searchsorted(rows, rows)
    turn_count = tf.minimum(beam_size - 1, tf.reduce_max(turns) + 1)

    # The margins [B, K] of a row that has no choice to make: 0 for its first, and no others.
    no_choice = tf.one_hot(tf.zeros([row_count], tf.int32), beam_size, 0.0, -math.inf)

    def take_turn(turn: tf.Tensor, sums: tf.Tensor, ranks: tf.Tensor) -> list[tf.Tensor]:
        """Joins each row's K best so far with the K hypotheses of its next segment, and keeps K."""
        is_due = tf.equal(turns, turn)
        due = tf.where(is_due)[:, 0]
        options = tf.tensor_scatter_nd_update(
            no_choice, tf.gather(rows, due)[:, None], tf.gather(margins, due)
        )
        # In this order an earlier turn wins a tie, so the first few are the same for any K.
        all_sums = options[:, :, None] + sums[:, None]
        all_sums = tf.reshape(all_sums, [row_count, beam_size * beam_size])
        sums, best = tf.math.top_k(all_sums, beam_size)
        best = tf.gather(best, rows)
        earlier_ranks = tf.gather(ranks, best % beam_size, batch_dims=1)
        ranks = tf.where(is_due[:, None], best // beam_size, earlier_ranks)
        return [turn + 1, sums, ranks]

    matrix = tf.TensorShape([None, None])
    _, margin_sums, ranks = tf.while_loop(
        lambda turn, *_: turn < turn_count,
        take_turn,
        [0, no_choice, tf.zeros_like(scores, tf.int32)],
        shape_invariants=[tf.TensorShape([]), matrix, matrix],
    )
    segment_counts = tf.math.unsorted_segment_sum(tf.ones_like(scores[:, :1]), rows, row_count)
    best_sums = tf.math.unsorted_segment_sum(scores[:, :1], rows, row_count)
    mean_scores = tf.where(segment_counts > 0, (best_sums + margin_sums) / segment_counts, 0.0)
    return ranks, mean_scores
