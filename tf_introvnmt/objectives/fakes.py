"""Translations for E to tell from a reference. Each is ids [B, T'], with PAD only after its end."""

from typing import Any

import tensorflow as tf

from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.search.beam import loose_shape
from tf_introvnmt.text.vocabulary import BOS, EOS, FIRST_TEXT_ID, PAD

MAX_SPAN = 3  # pieces; also the most by which a fake outgrows its reference
DROP, REPEAT, SWAP, REPLACE = FAULTS = range(4)


def greedy(model: TranslationModel, source: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """What the model now gives for `source` [B, S], with no dropout and z at the prior's mean."""
    # Search's own loops grow their tensors, which XLA cannot compile.
    condition, state = model.start(source, model.epsilon(y, None))
    last, ids = _lengths(y) + MAX_SPAN - 1, tf.zeros_like(_widened(y))

    def advance(place: tf.Tensor, piece: tf.Tensor, ids: tf.Tensor, state: Any) -> Any:
        logits, state = model.step(piece, state, condition)
        best = EOS + tf.argmax(logits[:, :, EOS:], -1, output_type=tf.int32)
        piece = tf.where(has_ended(piece), PAD, tf.where(place < last, best, EOS))
        return place + 1, piece, tf.where(tf.range(tf.shape(ids)[1]) == place, piece, ids), state

    def has_ended(piece: tf.Tensor) -> tf.Tensor:
        return (piece == EOS) | (piece == PAD)

    start = tf.constant(0), tf.fill(tf.shape(last), BOS), ids, state
    return tf.while_loop(
        lambda _place, piece, _ids, _state: ~tf.reduce_all(has_ended(piece)),
        advance,
        start,
        shape_invariants=tf.nest.map_structure(loose_shape, start),
    )[2]


def teacher_forced(logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """`y` [B, T], with each piece of its text replaced by the likeliest of `logits` [B, T, V]."""
    best = tf.argmax(logits, -1, output_type=tf.int32)
    return tf.where((y >= FIRST_TEXT_ID) & (best >= FIRST_TEXT_ID), best, y)


def corrupted(y: tf.Tensor, stranger: tf.Tensor, noise: Noise) -> tf.Tensor:
    """`y` [B, T] with one span dropped, repeated, swapped with the next, or from `stranger`."""
    y, stranger, pieces = _widened(y), _widened(stranger), tf.maximum(_lengths(y) - 1, 0)
    chances = tf.split(noise.uniform(tf.stack([tf.shape(y)[0], 3])), 3, axis=1)

    def draw_below(limit: tf.Tensor | int) -> tf.Tensor:
        return tf.cast(chances.pop() * tf.cast(limit, tf.float32), tf.int32)

    fault, size = draw_below(len(FAULTS)), tf.minimum(1 + draw_below(MAX_SPAN), pieces // 2)
    start = draw_below(pieces - size * tf.where(fault == SWAP, 2, 1) + 1)
    place = tf.range(tf.shape(y)[1])
    in_span, in_next = ((place >= s) & (place < s + size) for s in (start, start + size))
    ahead = tf.where(fault == DROP, place >= start, (fault == SWAP) & in_span)
    behind = tf.where(fault == REPEAT, place >= start + size, (fault == SWAP) & in_next)
    origin = tf.where(ahead, place + size, tf.where(behind, place - size, place))
    moved = tf.gather(y, tf.minimum(origin, tf.shape(y)[1] - 1), batch_dims=1)
    return tf.where((fault == REPLACE) & in_span & (stranger >= FIRST_TEXT_ID), stranger, moved)


def differs(fake: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """[B], False where `fake` is the reference `y` [B, T] itself."""
    return tf.reduce_any(fake[:, : tf.shape(y)[1]] != y, 1)  # equal this far, both have ended


def _lengths(ids: tf.Tensor) -> tf.Tensor:
    """[B, 1], with the end of the sentence."""
    return tf.math.count_nonzero(ids, 1, keepdims=True, dtype=tf.int32)


def _widened(ids: tf.Tensor) -> tf.Tensor:
    return tf.pad(ids, [[0, 0], [0, MAX_SPAN]])
