"""Batched beam search in TensorFlow ops, over any step function.

Each of B sentences has a beam of K places. The model runs only on the H hypotheses that still have
a chance, so those are kept in one flat list, and a sentence is done when it has none left.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import tensorflow as tf

from tf_introvnmt.search.top_k import IMPOSSIBLE, Beams, Extensions, best_extensions, safe_log
from tf_introvnmt.text.vocabulary import BOS, EOS, PAD

MARGIN = 2.5  # nats that a hypothesis may lie behind the live ones that are wanted
FREE_TOKENS = 3  # that it is credited with, when it is compared with the finished ones

Nest: TypeAlias = Any  # tensors in any structure that `tf.nest` takes

# (last ids [H], state [H, ...], condition [H, ...]) -> (logits [H, V], next state)
Step = Callable[[tf.Tensor, Nest, Nest], tuple[tf.Tensor, Nest]]


class Finished(NamedTuple):
    """The best complete hypotheses of each sentence, best first."""

    ids: tf.Tensor  # [B, K, T], each ending in EOS and then padded
    scores: tf.Tensor  # [B, K], log-probability / tokens ** length_penalty


class _Live(NamedTuple):
    """The H hypotheses that are still growing."""

    sentences: tf.Tensor  # [H], which of the B each translates
    ids: tf.Tensor  # [H, 1 + t], from BOS on
    state: Nest


def beam_search(
    step: Step,
    state: Nest,
    condition: Nest,
    max_lengths: tf.Tensor,
    beam_size: tf.Tensor | int,
    length_penalty: tf.Tensor | float,
    wanted: tf.Tensor | None = None,
) -> Finished:
    """Searches for the likeliest non-empty sequences. A beam of 1 is greedy search.

    A sentence's result does not depend on the rest of the batch.

    Args:
        step: Gives the logits of the next piece.
        state: Tensors [B, ...] that follow a hypothesis. They may grow, as `loose_shape` says.
        condition: Tensors [B, ...] that stay the same for all hypotheses of a sentence.
        max_lengths: [B], the most tokens, EOS included, that each result may have. At least 2.
        beam_size: K. It may be a tensor, so that one graph serves every width.
        length_penalty: The power of the length by which a log-probability is divided.
        wanted: [B], how many results of each sentence will be used. With fewer than K, the others
            may not be found. By default all are wanted.
    """
    batch_size = tf.size(max_lengths)
    wanted = tf.fill([batch_size], beam_size) if wanted is None else wanted
    search = _Search(step, condition, max_lengths[:, None], length_penalty, wanted[:, None] - 1)

    sentences = tf.range(batch_size)
    live = _Live(sentences, tf.fill([batch_size, 1], BOS), state)
    beams = Beams(
        hypotheses=tf.tile(sentences[:, None], [1, beam_size]),
        log_probs=tf.one_hot(tf.zeros_like(sentences), beam_size, 0.0, IMPOSSIBLE),
    )
    finished = Finished(
        ids=tf.fill([batch_size, beam_size, 0], PAD),
        scores=tf.fill([batch_size, beam_size], IMPOSSIBLE),
    )
    _, _, finished = tf.while_loop(
        lambda live, *_: tf.size(live.sentences) > 0,
        search.advance,
        (live, beams, finished),
        shape_invariants=_shape_invariants(state),
        parallel_iterations=1,  # each step needs the last, and making room for more takes time
    )
    return Finished(*finished)


@dataclasses.dataclass(frozen=True)
class _Search:
    """One step of the search, with the arguments that stay the same from step to step."""

    step: Step
    condition: Nest
    max_lengths: tf.Tensor  # [B, 1]
    length_penalty: tf.Tensor | float
    last_wanted: tf.Tensor  # [B, 1], the index of the last result that will be used

    def advance(
        self, live: _Live, beams: Beams, finished: Finished
    ) -> tuple[_Live, Beams, Finished]:
        """Gives every live hypothesis one more token, which is either EOS or a piece of text."""
        length = tf.shape(live.ids)[1]  # of a hypothesis, once this step's token is added
        at_limit = length >= self.max_lengths
        condition = _rows_of(self.condition, live.sentences)
        logits, state = self.step(live.ids[:, -1], live.state, condition)
        probs = tf.nn.softmax(logits)
        extensions = best_extensions(probs, beams)
        last_wanted = tf.gather(extensions.log_probs, self.last_wanted, batch_dims=1)
        floor = tf.maximum(last_wanted - MARGIN, IMPOSSIBLE)

        # A hypothesis ends if its EOS would have made the beam, or if the length limit forces it.
        end_log_probs = beams.log_probs + tf.gather(safe_log(probs[:, EOS]), beams.hypotheses)
        makes_beam = _is_among_best(end_log_probs, extensions.log_probs) & (end_log_probs > floor)
        is_forced = at_limit & (beams.log_probs > IMPOSSIBLE)
        ends_here = (makes_beam | is_forced) & (length > 1)
        ended_ids = tf.pad(live.ids[:, 1:], [[0, 0], [0, 1]], constant_values=EOS)
        ended = Finished(
            ids=tf.gather(ended_ids, beams.hypotheses),
            scores=tf.where(ends_here, end_log_probs / self._penalty(length), IMPOSSIBLE),
        )
        finished = _keep_best(finished, ended)

        goes_on = (extensions.log_probs > floor) & ~at_limit
        goes_on &= self._may_overtake(extensions.log_probs, finished.scores, length)
        live, beams = _extend(live._replace(state=state), extensions, goes_on)
        return live, beams, finished

    def _may_overtake(
        self, log_probs: tf.Tensor, finished_scores: tf.Tensor, length: tf.Tensor
    ) -> tf.Tensor:
        """Which extensions have a chance against the finished. Both are [B, K], best first.

        An extension must beat the last wanted one if a few tokens were free. And a sentence is done
        once even its best extension, as it is, beats none of K.
        """
        last_wanted = tf.gather(finished_scores, self.last_wanted, batch_dims=1)
        is_within_reach = log_probs / self._penalty(length + FREE_TOKENS) > last_wanted
        best_beats_one = log_probs[:, :1] / self._penalty(length) > finished_scores[:, -1:]
        return is_within_reach & best_beats_one

    def _penalty(self, length: tf.Tensor) -> tf.Tensor:
        return tf.cast(length, tf.float32) ** self.length_penalty


def loose_shape(state: tf.Tensor) -> tf.TensorShape:
    """The shape invariant of a `state` [H, ..., size]: only its rank and that size are fixed."""
    size = state.shape[1:][-1:]  # which is empty for a state [H]
    return tf.TensorShape([None] * (state.shape.rank - size.rank)).concatenate(size)


def _shape_invariants(state: Nest) -> tuple[_Live, Beams, Finished]:
    """The shapes that hold throughout the loop, in which hypotheses leave and the others grow."""
    vector, matrix, cube = (tf.TensorShape([None] * rank) for rank in (1, 2, 3))
    live = _Live(sentences=vector, ids=matrix, state=tf.nest.map_structure(loose_shape, state))
    return live, Beams(hypotheses=matrix, log_probs=matrix), Finished(ids=cube, scores=matrix)


def _is_among_best(endings: tf.Tensor, extensions: tf.Tensor) -> tf.Tensor:
    """Whether each ending is among the K likeliest endings and extensions. All are [B, K]."""
    candidates = tf.concat([extensions, endings], axis=1)
    return endings >= tf.math.top_k(candidates, tf.shape(endings)[1]).values[:, -1:]


def _keep_best(finished: Finished, ended: Finished) -> Finished:
    """Merges into `finished` the hypotheses that have just `ended`, which are one token longer."""
    padded_ids = tf.pad(finished.ids, [[0, 0], [0, 0], [0, 1]], constant_values=PAD)
    ids = tf.concat([padded_ids, ended.ids], axis=1)
    scores = tf.concat([finished.scores, ended.scores], axis=1)
    best_scores, best = tf.math.top_k(scores, tf.shape(ended.scores)[1])
    return Finished(tf.gather(ids, best, batch_dims=1), best_scores)


def _extend(live: _Live, extensions: Extensions, goes_on: tf.Tensor) -> tuple[_Live, Beams]:
    """The next hypotheses: each extension that `goes_on`, with the ids and state of its parent."""
    places = tf.cast(tf.where(goes_on), tf.int32)  # [H, 2]
    live = _rows_of(live, tf.gather_nd(extensions.parents, places))
    pieces = tf.gather_nd(extensions.pieces, places)
    beams = Beams(
        hypotheses=tf.scatter_nd(places, tf.range(tf.size(pieces)), tf.shape(goes_on)),
        log_probs=tf.where(goes_on, extensions.log_probs, IMPOSSIBLE),
    )
    return live._replace(ids=tf.concat([live.ids, pieces[:, None]], axis=1)), beams


def _rows_of(tensors: Nest, rows: tf.Tensor) -> Nest:
    return tf.nest.map_structure(lambda x: tf.gather(x, rows), tensors)
