"""Translations for E to tell from a reference. Each is ids [B, T'], with PAD only after its end."""

from typing import Any

import tensorflow as tf

from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.search.beam import loose_shape
from tf_introvnmt.text.vocabulary import BOS, EOS, FIRST_TEXT_ID, PAD

MAX_SPAN = 3  # pieces; also the most by which a fake outgrows its reference
DROP, REPEAT, SWAP, REPLACE = SPAN_EDITS = range(4)


def greedy(model: TranslationModel, source: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """What the model now gives for `source` [B, S], with no dropout and z at the prior's mean."""
    # Search's own loops grow their tensors, which XLA cannot compile.
    condition, state = model.start(source, model.epsilon(y, None))
    last_position = _lengths(y)[:, 0] + MAX_SPAN - 1
    no_ids = tf.zeros_like(_widened(y))

    def has_ended(piece: tf.Tensor) -> tf.Tensor:
        return (piece == EOS) | (piece == PAD)

    def advance(position: tf.Tensor, previous: tf.Tensor, ids: tf.Tensor, state: Any) -> Any:
        logits, state = model.step(previous, state, condition)
        # The ids below EOS are never written.
        likeliest = EOS + tf.argmax(logits[:, EOS:], -1, output_type=tf.int32)
        piece = tf.where(position < last_position, likeliest, EOS)
        piece = tf.where(has_ended(previous), PAD, piece)
        ids = tf.where(tf.range(tf.shape(ids)[1]) == position, piece[:, None], ids)
        return position + 1, piece, ids, state

    start = tf.constant(0), tf.fill(tf.shape(last_position), BOS), no_ids, state
    _, _, ids, _ = tf.while_loop(
        lambda _position, previous, _ids, _state: ~tf.reduce_all(has_ended(previous)),
        advance,
        start,
        shape_invariants=tf.nest.map_structure(loose_shape, start),
    )
    return ids


def teacher_forced(logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """`y` [B, T], with each piece of its text replaced by the likeliest of `logits` [B, T, V]."""
    likeliest = tf.argmax(logits, -1, output_type=tf.int32)
    return tf.where((y >= FIRST_TEXT_ID) & (likeliest >= FIRST_TEXT_ID), likeliest, y)


def corrupted(y: tf.Tensor, other: tf.Tensor, noise: Noise) -> tf.Tensor:
    """`y` [B, T] with one span dropped, repeated, swapped with the next, or taken from `other`."""
    y, other = _widened(y), _widened(other)
    pieces = tf.maximum(_lengths(y) - 1, 0)
    chances = noise.uniform(tf.stack([tf.shape(y)[0], 3]))
    for_start, for_size, for_edit = tf.split(chances, 3, axis=1)
    edit = _whole_number_below(len(SPAN_EDITS), for_edit)
    size = tf.minimum(1 + _whole_number_below(MAX_SPAN, for_size), pieces // 2)
    room_needed = tf.where(edit == SWAP, 2 * size, size)
    start = _whole_number_below(pieces - room_needed + 1, for_start)

    # Each position copies its piece from itself, or from a span's length ahead or behind.
    position = tf.range(tf.shape(y)[1])
    in_span = (position >= start) & (position < start + size)
    in_next_span = (position >= start + size) & (position < start + 2 * size)
    from_ahead = tf.where(edit == DROP, position >= start, (edit == SWAP) & in_span)
    from_behind = tf.where(edit == REPEAT, position >= start + size, (edit == SWAP) & in_next_span)
    origin = tf.where(from_ahead, position + size, tf.where(from_behind, position - size, position))
    moved = tf.gather(y, tf.minimum(origin, tf.shape(y)[1] - 1), batch_dims=1)
    return tf.where((edit == REPLACE) & in_span & (other >= FIRST_TEXT_ID), other, moved)


def differs(fake: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """[B], False where `fake` is the reference `y` [B, T] itself."""
    return tf.reduce_any(fake[:, : tf.shape(y)[1]] != y, 1)  # equal this far, both have ended


def _whole_number_below(limit: tf.Tensor | int, chance: tf.Tensor) -> tf.Tensor:
    return tf.cast(chance * tf.cast(limit, tf.float32), tf.int32)


def _lengths(ids: tf.Tensor) -> tf.Tensor:
    """[B, 1], with the end of the sentence."""
    return tf.math.count_nonzero(ids, 1, keepdims=True, dtype=tf.int32)


def _widened(ids: tf.Tensor) -> tf.Tensor:
    return tf.pad(ids, [[0, 0], [0, MAX_SPAN]])
