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
    width = tf.shape(scores)[1]
    losses = scores - scores[:, :1]  # what each hypothesis costs, beside the segment's best

    # Only the K - 1 segments with the cheapest runners-up can differ among a row's K best. So a
    # row takes its segments in that order, and a row of thousands needs no more turns than that.
    order = tf.argsort(losses[:, tf.minimum(1, width - 1)], direction="DESCENDING", stable=True)
    order = tf.gather(order, tf.argsort(tf.gather(rows, order), stable=True))
    turns = tf.math.invert_permutation(order) - tf.searchsorted(rows, rows)
    turn_count = tf.minimum(width - 1, tf.reduce_max(turns) + 1)

    # The losses of a row that has no choice to make.
    no_choice = tf.one_hot(tf.zeros([row_count], tf.int32), width, 0.0, -math.inf)

    def take_turn(turn: tf.Tensor, sums: tf.Tensor, ranks: tf.Tensor) -> list[tf.Tensor]:
        is_due = tf.equal(turns, turn)
        due = tf.where(is_due)[:, 0]
        options = tf.tensor_scatter_nd_update(
            no_choice, tf.gather(rows, due)[:, None], tf.gather(losses, due)
        )
        all_sums = tf.reshape(sums[:, :, None] + options[:, None], [row_count, width * width])
        sums, best = tf.math.top_k(all_sums, width)
        best = tf.gather(best, rows)
        earlier_ranks = tf.gather(ranks, best // width, batch_dims=1)
        return [turn + 1, sums, tf.where(is_due[:, None], best % width, earlier_ranks)]

    matrix = tf.TensorShape([None, None])
    _, sums, ranks = tf.while_loop(
        lambda turn, *_: turn < turn_count,
        take_turn,
        [0, no_choice, tf.zeros_like(scores, tf.int32)],
        shape_invariants=[tf.TensorShape([]), matrix, matrix],
    )
    counts = tf.math.unsorted_segment_sum(tf.ones_like(scores[:, :1]), rows, row_count)
    best_sums = tf.math.unsorted_segment_sum(scores[:, :1], rows, row_count)
    return ranks, tf.where(counts > 0, (best_sums + sums) / counts, 0.0)
