"""Choosing among the hypotheses that a search gives for each segment, and mending the chosen."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.inference.chunks import in_chunks
from tf_introvnmt.inference.reading import Request
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.protection import warnings
from tf_introvnmt.protection.alignment import Attention
from tf_introvnmt.protection.entities import escaped
from tf_introvnmt.protection.mending import count_faults, mend
from tf_introvnmt.protection.source import Kind, is_kept, is_shown
from tf_introvnmt.search.top_k import IMPOSSIBLE
from tf_introvnmt.tracing import rare_cond, traced_when_needed

# Both are taken from a score. The scores of one beam lie closer together than either.
FAULT_PENALTY = 1.0  # for each word that is lost, and for a loop
HINT_PENALTY = 0.5  # a hint is worth less than a fault, so it is used only where it saves one
MENDED_AT_ONCE = 32

Attend = Callable[[tf.Tensor, tf.Tensor], Attention]  # for sources [H] and their targets [H]


class Hypotheses(NamedTuple):
    """All H that were found for a request. Those of one search lie side by side."""

    texts: tf.Tensor
    scores: tf.Tensor
    had_loop: tf.Tensor
    is_at_limit: tf.Tensor


class Candidates(NamedTuple):
    """Translations [N, C] of each segment."""

    hypotheses: tf.Tensor  # which of the H each was made from
    texts: tf.Tensor
    scores: tf.Tensor
    warnings: tf.Tensor


def candidates_of(request: Request, found: Hypotheses, searches: tf.Tensor) -> Candidates:
    """Each segment's own hypotheses, and then its hinted ones, or others that are `IMPOSSIBLE`.

    `searches` [N + V, beam] has the hypotheses of each segment, and then of each hinted one.
    """
    segment_count = tf.size(request.rows)
    own, hinted = searches[:segment_count], searches[segment_count:]
    places = request.hinted[:, None]
    hypotheses = tf.concat([own, tf.tensor_scatter_nd_update(own, places, hinted)], 1)
    hint_penalties = tf.tensor_scatter_nd_update(
        tf.fill(tf.shape(own), -2 * IMPOSSIBLE), places, tf.fill(tf.shape(hinted), HINT_PENALTY)
    )
    scores = found.scores - tf.where(found.had_loop, FAULT_PENALTY, 0.0)
    penalties = tf.concat([tf.zeros_like(hint_penalties), hint_penalties], 1)

    texts = tf.gather(found.texts, hypotheses)
    texts = tf.where(request.is_markup[:, None], escaped(texts), texts)
    said = tf.where(found.is_at_limit, warnings.TOO_LONG, "")
    said = tf.gather(tf.where(found.had_loop, warnings.LOOP, said), hypotheses)
    return Candidates(
        hypotheses=hypotheses,
        texts=tf.where(request.is_copied[:, None], request.copies[:, None], texts),
        scores=tf.gather(scores, hypotheses) - penalties,
        warnings=tf.where(request.has_too_many_spans[:, None], warnings.TOO_MANY_SPANS, said),
    )


def choose(
    request: Request,
    candidates: Candidates,
    count: tf.Tensor,
    attend: Attend,
    most_term_words: tf.Tensor,
) -> Candidates:
    """The `count` best of each segment's `candidates` once their faults count, each made whole.

    Most segments have nothing to keep, and most others have kept it. They cost nothing here.
    """
    faults = rare_cond(
        tf.size(request.words.kinds) > 0,
        lambda: _faults(request, candidates, most_term_words),
        lambda: tf.zeros_like(candidates.hypotheses),
    )
    best, unfinished = _best(request, candidates, faults, count)
    return rare_cond(
        tf.size(unfinished) > 0,
        lambda: _mended(request, best, unfinished, attend, most_term_words),
        lambda: best,
    )


@traced_when_needed
def _faults(request: Request, candidates: Candidates, most_term_words: tf.Tensor) -> tf.Tensor:
    kinds = request.words.kinds
    is_guarded = request.has(is_kept(kinds) & is_shown(kinds))
    places = tf.cast(tf.where(is_guarded[:, None] & (candidates.scores > IMPOSSIBLE)), tf.int32)
    texts = tf.gather_nd(candidates.texts, places)
    faults = count_faults(request.words, places[:, 0], texts, most_term_words)
    return tf.tensor_scatter_nd_update(tf.zeros_like(candidates.hypotheses), places, faults)


@traced_when_needed
def _best(
    request: Request, candidates: Candidates, faults: tf.Tensor, count: tf.Tensor
) -> tuple[Candidates, tf.Tensor]:
    """The best [N, count], and the places [M, 2] of those among them that must be mended."""
    scores = candidates.scores - FAULT_PENALTY * tf.cast(faults, tf.float32)
    ranks = tf.math.top_k(scores, count).indices
    best = Candidates(
        *(tf.gather(x, ranks, batch_dims=1) for x in candidates._replace(scores=scores))
    )
    words = request.words
    has_spans = request.has((words.kinds >= Kind.LITERAL) | words.is_shouted | words.is_recased)
    is_unfinished = (tf.gather(faults, ranks, batch_dims=1) > 0) | has_spans[:, None]
    return best, tf.cast(tf.where(is_unfinished), tf.int32)


def _mended(
    request: Request,
    best: Candidates,
    places: tf.Tensor,
    attend: Attend,
    most_term_words: tf.Tensor,
) -> Candidates:
    words = request.words
    segments = places[:, 0]
    shown = tf.strings.unsorted_segment_join(words.shown, words.owners, tf.size(request.rows))
    sources = tf.gather(shown, segments)
    targets = tf.gather_nd(best.texts, places)

    def mend_chunk(chunk: slice) -> Tensors:
        attention = attend(sources[chunk], targets[chunk])
        return mend(words, segments[chunk], targets[chunk], attention, most_term_words)

    dtypes = {"texts": tf.string, "warnings": tf.string}
    mended = in_chunks(mend_chunk, tf.size(segments), lambda _: MENDED_AT_ONCE, dtypes)
    said = mended["warnings"] + tf.gather_nd(best.warnings, places)
    return best._replace(
        texts=tf.tensor_scatter_nd_update(best.texts, places, mended["texts"]),
        warnings=tf.tensor_scatter_nd_update(best.warnings, places, said),
    )
