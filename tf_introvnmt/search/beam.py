"""Batched beam search in TensorFlow ops, over any step function."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from tf_introvnmt.search.top_k import IMPOSSIBLE, best_extensions, safe_log
from tf_introvnmt.text.vocabulary import BOS, EOS, PAD

# (last ids [B, K], state [B, K, ...], condition [B, ...]) -> (logits [B, K, V], next state)
Step = Callable[[tf.Tensor, Any, Any], tuple[tf.Tensor, Any]]


class Finished(NamedTuple):
    """The best complete hypotheses of each sentence, best first."""

    ids: tf.Tensor  # [B, K, T], each ending in EOS and then padded
    scores: tf.Tensor  # [B, K], log-probability / tokens ** length_penalty


class _Live(NamedTuple):
    """The hypotheses still growing, for the sentences still being searched."""

    rows: tf.Tensor  # [B], where each of these sentences is in the whole batch
    ids: tf.Tensor  # [B, K, 1 + t], from BOS on
    log_probs: tf.Tensor  # [B, K]
    state: Any
    condition: Any


def beam_search(
    step: Step,
    state: Any,
    condition: Any,
    max_lengths: tf.Tensor,
    beam_size: tf.Tensor | int,
    length_penalty: tf.Tensor | float,
) -> Finished:
    """Searches for the likeliest non-empty sequences. A beam of 1 is greedy search.

    A sentence's result does not depend on the rest of the batch: each has its own length limit,
    and leaves the batch when its own search is over.

    Args:
        step: Gives the logits of the next piece.
        state: Tensors [B, 1, ...] that follow a hypothesis. They may grow, as `loose_shape` says.
        condition: Tensors [B, ...] that all hypotheses of a sentence share.
        max_lengths: [B], the most tokens, EOS included, that each result may have. At least 2.
        beam_size: K. It may be a tensor, so that one graph serves every width.
        length_penalty: The power of the length by which a log-probability is divided.
    """
    batch, longest = tf.shape(max_lengths)[0], tf.reduce_max(max_lengths)

    def advance(live: _Live, finished: Finished) -> tuple[_Live, Finished]:
        length = tf.shape(live.ids)[2]  # of a hypothesis, once this step's token is added
        penalty = tf.cast(length, tf.float32) ** length_penalty
        logits, state = step(live.ids[:, :, -1], live.state, live.condition)
        probs = tf.nn.softmax(logits)
        parents, pieces, log_probs = best_extensions(probs, live.log_probs, beam_size)

        # An ending counts if it would have made the beam, or if the length limit forces it.
        endings = live.log_probs + safe_log(probs[:, :, EOS])
        at_limit = length >= tf.gather(max_lengths, live.rows)
        rivals = tf.concat([log_probs, endings], axis=1)
        ahead = tf.reduce_sum(tf.cast(rivals[:, None] > endings[:, :, None], tf.int32), axis=2)
        ends = ((ahead < beam_size) | at_limit[:, None]) & (length > 1)
        ended = tf.pad(_append(live.ids[:, :, 1:], EOS), [[0, 0], [0, 0], [0, longest - length]])
        scores = tf.where(ends, endings / penalty, IMPOSSIBLE)
        finished = _keep_best(finished, live.rows, Finished(ended, scores))

        ids, state = tf.nest.map_structure(
            lambda x: tf.gather(x, parents, batch_dims=1), (live.ids, state)
        )
        live = _Live(live.rows, _append(ids, pieces), log_probs, state, live.condition)
        # Over once K have ended and the best live one, scored as it stands, beats none of them.
        can_improve = log_probs[:, 0] / penalty > tf.gather(finished.scores[:, -1], live.rows)
        return _keep_sentences(live, can_improve & ~at_limit), finished

    start = _Live(
        tf.range(batch), tf.fill([batch, 1, 1], BOS), tf.zeros([batch, 1]), state, condition
    )
    nothing = Finished(
        tf.fill([batch, beam_size, longest], PAD), tf.fill([batch, beam_size], IMPOSSIBLE)
    )
    free = tf.TensorShape
    live_shapes = _Live(
        free([None]),
        free([None, None, None]),
        free([None, None]),
        tf.nest.map_structure(loose_shape, state),
        tf.nest.map_structure(lambda x: free([None, *x.shape[1:]]), condition),
    )
    _, finished = tf.while_loop(
        lambda live, _: tf.size(live.rows) > 0,
        advance,
        (start, nothing),
        shape_invariants=(live_shapes, Finished(free([None, None, None]), free([None, None]))),
    )
    return Finished(*finished)


def loose_shape(x: tf.Tensor) -> tf.TensorShape:
    """What a state [B, K, ..., size] keeps from step to step: its rank and that size."""
    size = x.shape[2:][-1:]
    return tf.TensorShape([None] * (x.shape.rank - size.rank)).concatenate(size)


def _keep_best(finished: Finished, rows: tf.Tensor, new: Finished) -> Finished:
    """Merges `new`, which is about the sentences `rows`, into `finished`."""
    ids, scores = (
        tf.concat([tf.gather(old, rows), more], axis=1)
        for old, more in zip(finished, new, strict=True)
    )
    scores, best = tf.math.top_k(scores, tf.shape(finished.scores)[1])
    return Finished(
        tf.tensor_scatter_nd_update(
            finished.ids, rows[:, None], tf.gather(ids, best, batch_dims=1)
        ),
        tf.tensor_scatter_nd_update(finished.scores, rows[:, None], scores),
    )


def _keep_sentences(live: _Live, keep: tf.Tensor) -> _Live:
    def select() -> Any:
        kept = tf.where(keep)[:, 0]
        return tf.nest.map_structure(lambda x: tf.gather(x, kept), live)

    return _Live(*tf.cond(tf.reduce_all(keep), lambda: live, select))


def _append(ids: tf.Tensor, pieces: tf.Tensor | int) -> tf.Tensor:
    return tf.concat([ids, tf.broadcast_to(pieces, tf.shape(ids)[:2])[:, :, None]], axis=2)
