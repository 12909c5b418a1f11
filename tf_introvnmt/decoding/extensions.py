"""Finding a beam's best continuations without sorting the vocabulary."""

import tensorflow as tf

from tf_introvnmt.data.pieces import FIRST_TEXT_ID

IMPOSSIBLE = -1e9  # finite, because scores reach clients as JSON
GROUPS = 80  # more than any beam; near the root of the usual vocabulary sizes, and it divides them


def safe_log(probs: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.maximum(probs, 1e-37))


def best_extensions(
    probs: tf.Tensor, log_probs: tf.Tensor, beam_size: tf.Tensor | int
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The parent, piece and log-probability [B, K] of the K best continuations that go on.

    `top_k` over the vocabulary takes as long as the output layer. So each hypothesis's pieces are
    dealt into groups, and only the K groups with the best maxima, which must hold the K best
    pieces, are looked into.

    Args:
        probs: [B, K, V], of the next piece.
        log_probs: [B, K], of the hypotheses so far.
        beam_size: The most continuations to give.
    """
    (batch, hypotheses), vocab_size = tf.unstack(tf.shape(log_probs)), probs.shape[2]
    depth = max(2, -(-vocab_size // GROUPS))
    probs = tf.pad(probs, [[0, 0], [0, 0], [0, depth * GROUPS - vocab_size]])
    width = tf.minimum(beam_size, hypotheses * (vocab_size - FIRST_TEXT_ID))

    def totals(so_far: tf.Tensor, probs: tf.Tensor, pieces: tf.Tensor) -> tf.Tensor:
        is_text = (pieces >= FIRST_TEXT_ID) & (pieces < vocab_size)
        return tf.where(is_text, so_far[:, :, None] + safe_log(probs), IMPOSSIBLE)

    # Pooling is the quickest maximum. It skips each group's first piece, which may be reserved.
    rows = tf.reshape(tf.reshape(probs, [-1, GROUPS])[1:], [1, -1, 1, GROUPS])
    others = tf.nn.max_pool2d(rows, [depth - 1, 1], [depth, 1], "VALID")
    bounds = tf.maximum(
        totals(log_probs, probs[:, :, :GROUPS], tf.range(GROUPS)),
        totals(log_probs, tf.reshape(others, [batch, -1, GROUPS]), tf.range(GROUPS, 2 * GROUPS)),
    )
    groups = tf.math.top_k(tf.reshape(bounds, [batch, -1]), width).indices

    parents, pieces = groups // GROUPS, groups[:, :, None] % GROUPS + GROUPS * tf.range(depth)
    places = parents + hypotheses * tf.range(batch)[:, None]
    found = tf.gather(tf.reshape(probs, [-1]), places[:, :, None] * depth * GROUPS + pieces)
    found = totals(tf.gather(tf.reshape(log_probs, [-1]), places), found, pieces)
    found, best = tf.math.top_k(tf.reshape(found, [batch, -1]), width)
    pieces = tf.gather(tf.reshape(pieces, [batch, -1]), best, batch_dims=1)
    pieces = tf.minimum(pieces, vocab_size - 1)  # among NaNs, the padding could be chosen
    return tf.gather(parents, best // depth, batch_dims=1), pieces, found
