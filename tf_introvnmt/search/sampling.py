"""Random numbers that belong to one sentence, and drawing a translation word by word."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.noise import SMALLEST_CHANCE
from tf_introvnmt.search.beam import Finished, Nest, Step, loose_shape
from tf_introvnmt.search.top_k import IMPOSSIBLE
from tf_introvnmt.text.vocabulary import BOS, EOS, FIRST_TEXT_ID, PAD


class _Samples(NamedTuple):
    """The sequence that has been drawn so far for each sentence."""

    ids: tf.Tensor  # [B, 1 + t], from BOS on
    log_probs: tf.Tensor  # [B]
    has_ended: tf.Tensor  # [B]


def uniforms(
    seeds: tf.Tensor, source: tf.Tensor, purpose: str, length: tf.Tensor, size: int
) -> tf.Tensor:
    """Draws numbers [B, length, size] in (0, 1), so that no row depends on its neighbours.

    Args:
        seeds: [B], int64.
        source: The ids [B, S]. A row's numbers are fixed by these and by its seed.
        purpose: A name that keeps these numbers apart from the row's others.
        length: A greater one only adds numbers, and does not change the first.
        size: The numbers per position.
    """
    spelt_ids = tf.where(tf.equal(source, PAD), "", tf.strings.as_string(source, width=7))
    fingerprints = purpose + tf.strings.reduce_join(spelt_ids, axis=1)
    keys = tf.stack([seeds, tf.strings.to_hash_bucket_fast(fingerprints, 2**62)], axis=1)
    numbers = tf.map_fn(
        lambda key: tf.random.stateless_uniform([length, size], key, alg="philox"),
        keys,
        fn_output_signature=tf.TensorSpec([None, size]),
    )
    numbers = tf.reshape(numbers, [tf.shape(source)[0], length, size])
    return tf.maximum(numbers, SMALLEST_CHANCE)


def sample_words(
    step: Step,
    state: Nest,
    condition: Nest,
    max_lengths: tf.Tensor,
    chances: tf.Tensor,
    temperature: tf.Tensor | float,
    length_penalty: tf.Tensor | float,
) -> Finished:
    """Draws one non-empty sequence per sentence, each piece from softmax(logits / temperature).

    The arguments and the result are those of `beam_search` with K = 1. `chances` [B, T] has
    a number in (0, 1) for each piece. The score is the model's own, whatever the temperature.
    """

    def advance(samples: _Samples, state: Nest) -> tuple[_Samples, Nest]:
        length = tf.shape(samples.ids)[1]  # once this step's token is added
        logits, state = step(samples.ids[:, -1], state, condition)
        log_probs = tf.nn.log_softmax(logits)
        allowed_log_probs = _ban_reserved_ids(log_probs, may_end=length > 1)
        pieces = _draw(allowed_log_probs, temperature, chances[:, length - 1, None])
        pieces = tf.where(length >= max_lengths, EOS, pieces)
        return _extend(samples, pieces, log_probs), state

    batch_size = tf.shape(max_lengths)[0]
    samples = _Samples(
        ids=tf.fill([batch_size, 1], BOS),
        log_probs=tf.zeros([batch_size]),
        has_ended=tf.zeros([batch_size], tf.bool),
    )
    vector, matrix = tf.TensorShape([None]), tf.TensorShape([None, None])
    sample_shapes = _Samples(ids=matrix, log_probs=vector, has_ended=vector)
    samples, _ = tf.while_loop(
        lambda samples, _: ~tf.reduce_all(samples.has_ended),
        advance,
        (samples, state),
        shape_invariants=(sample_shapes, tf.nest.map_structure(loose_shape, state)),
    )

    tokens = tf.math.count_nonzero(samples.ids[:, 1:], axis=1, dtype=tf.int32)
    # With an open end, TensorFlow's optimizer may take the width from before the loop, which is 0.
    ids = samples.ids[:, None, 1 : 1 + tf.reduce_max(tokens)]
    scores = samples.log_probs / tf.cast(tokens, tf.float32) ** length_penalty
    return Finished(ids, scores[:, None])


def _ban_reserved_ids(log_probs: tf.Tensor, may_end: tf.Tensor) -> tf.Tensor:
    """Leaves in `log_probs` [B, V] only the pieces of text and, if the sequence `may_end`, EOS."""
    ids = tf.range(tf.shape(log_probs)[1])
    is_allowed = (ids >= FIRST_TEXT_ID) | (tf.equal(ids, EOS) & may_end)
    return tf.where(is_allowed, log_probs, IMPOSSIBLE)


def _draw(log_probs: tf.Tensor, temperature: tf.Tensor | float, uniform: tf.Tensor) -> tf.Tensor:
    """Draws ids [B] from `log_probs` [B, V] by inverse transform sampling of `uniform` [B, 1]."""
    weights = tf.exp((log_probs - tf.reduce_max(log_probs, axis=1, keepdims=True)) / temperature)
    cumulative = tf.cumsum(weights, axis=1)
    total = cumulative[:, -1:]
    return tf.searchsorted(cumulative, uniform * total)[:, 0]


def _extend(samples: _Samples, pieces: tf.Tensor, log_probs: tf.Tensor) -> _Samples:
    """Adds `pieces` [B], which were drawn from `log_probs` [B, V]. An ended sample gets PAD."""
    pieces = tf.where(samples.has_ended, PAD, pieces)
    piece_log_probs = tf.where(samples.has_ended, 0.0, tf.gather(log_probs, pieces, batch_dims=1))
    return _Samples(
        ids=tf.concat([samples.ids, pieces[:, None]], axis=1),
        log_probs=samples.log_probs + piece_log_probs,
        has_ended=samples.has_ended | tf.equal(pieces, EOS),
    )
