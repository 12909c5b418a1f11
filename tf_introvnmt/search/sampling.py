"""Random numbers that belong to one sentence, and drawing a translation word by word."""

from typing import Any

import tensorflow as tf

from tf_introvnmt.search.beam import Finished, Step, loose_shape
from tf_introvnmt.search.top_k import IMPOSSIBLE
from tf_introvnmt.text.vocabulary import BOS, EOS, FIRST_TEXT_ID, PAD


def uniforms(
    seeds: tf.Tensor, source: tf.Tensor, purpose: str, length: tf.Tensor, size: int
) -> tf.Tensor:
    """Numbers [B, length, size] in (0, 1), fixed by each row's seed [B] and ids [B, S] alone.

    A greater `length` only adds numbers, so a row's neighbours do not sway it.
    """
    words = tf.where(tf.equal(source, PAD), "", tf.strings.as_string(source, width=7))
    texts = purpose + tf.strings.reduce_join(words, axis=1)
    keys = tf.stack([seeds, tf.strings.to_hash_bucket_fast(texts, 2**62)], axis=1)
    rows = tf.map_fn(
        lambda key: tf.random.stateless_uniform([length, size], key, alg="philox"),
        keys,
        fn_output_signature=tf.TensorSpec([None, size]),
    )
    return tf.maximum(tf.reshape(rows, [tf.shape(source)[0], length, size]), 2.0**-24)


def sample_words(
    step: Step,
    state: Any,
    condition: Any,
    max_lengths: tf.Tensor,
    chances: tf.Tensor,
    temperature: tf.Tensor | float,
    length_penalty: tf.Tensor | float,
) -> Finished:
    """Draws one non-empty sequence a sentence, each piece from softmax(logits / temperature).

    The arguments and the result are `beam_search`'s with K = 1. `chances` [B, T] are uniform, one
    for each piece. The score is that of the model itself, whatever the temperature.
    """
    batch = tf.shape(max_lengths)[0]

    def advance(ids: tf.Tensor, log_prob: tf.Tensor, ended: tf.Tensor, state: Any) -> Any:
        length = tf.shape(ids)[1]  # once this step's token is added
        logits, state = step(ids[:, -1:], state, condition)
        log_probs = tf.nn.log_softmax(logits[:, 0])
        vocabulary = tf.range(tf.shape(log_probs)[1])
        is_allowed = (vocabulary >= FIRST_TEXT_ID) | (tf.equal(vocabulary, EOS) & (length > 1))
        allowed = tf.where(is_allowed, log_probs, IMPOSSIBLE)
        weights = tf.exp((allowed - tf.reduce_max(allowed, 1, keepdims=True)) / temperature)
        cumulative = tf.cumsum(weights, axis=1)
        drawn = tf.searchsorted(cumulative, chances[:, length - 1, None] * cumulative[:, -1:])[:, 0]
        piece = tf.where(ended, PAD, tf.where(length >= max_lengths, EOS, drawn))
        log_prob += tf.where(ended, 0.0, tf.gather(log_probs, piece, batch_dims=1))
        return tf.concat([ids, piece[:, None]], 1), log_prob, ended | tf.equal(piece, EOS), state

    start = tf.fill([batch, 1], BOS), tf.zeros([batch]), tf.zeros([batch], tf.bool), state
    ids, log_prob, _, _ = tf.while_loop(
        lambda _ids, _log_prob, ended, _state: ~tf.reduce_all(ended),
        advance,
        start,
        shape_invariants=tf.nest.map_structure(loose_shape, start),
    )
    tokens = tf.math.count_nonzero(ids[:, 1:], axis=1, dtype=tf.int32)
    # With an open end, TensorFlow's optimizer may take the width from before the loop, which is 0.
    ids = ids[:, None, 1 : 1 + tf.reduce_max(tokens)]
    return Finished(ids, (log_prob / tf.cast(tokens, tf.float32) ** length_penalty)[:, None])
