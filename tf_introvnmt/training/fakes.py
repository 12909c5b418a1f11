"""Wrong translations for E to learn from. Each is ids [B, T'], with PAD only after its end."""

import tensorflow as tf

from tf_introvnmt.data.pieces import EOS, FIRST_TEXT_ID, PAD
from tf_introvnmt.decoding.sampling import sample_words
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.model import TranslationModel

MAX_SPAN = 3  # pieces


def teacher_forced(logits: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """The likeliest piece of `logits` [B, T, V] wherever `y` [B, T] has text."""
    best = tf.argmax(logits, -1, output_type=tf.int32)
    return tf.where((y >= FIRST_TEXT_ID) & (best >= FIRST_TEXT_ID), best, y)


def free_running(
    model: TranslationModel, source: tf.Tensor, y: tf.Tensor, temperature: float, noise: Noise
) -> tf.Tensor:
    condition, state = model.start(source, model.epsilon(y, None))
    limits = tf.math.count_nonzero(y, 1, dtype=tf.int32) + MAX_SPAN
    chances = tf.maximum(noise.uniform(tf.add(tf.shape(y), [0, MAX_SPAN])), 2.0**-24)
    return sample_words(model.step, state, condition, limits, chances, temperature, 0.0).ids[:, 0]


def corrupted(y: tf.Tensor, stranger: tf.Tensor, noise: Noise) -> tf.Tensor:
    """`y` [B, T] with one span dropped, repeated, swapped with the next, or from `stranger`."""
    y, stranger = (tf.pad(ids, [[0, 0], [0, MAX_SPAN]]) for ids in (y, stranger))
    words = tf.maximum(tf.math.count_nonzero(y, 1, keepdims=True, dtype=tf.int32) - 1, 0)
    chances = tf.split(noise.uniform(tf.stack([tf.shape(y)[0], 3])), 3, axis=1)

    def below(limit: tf.Tensor | int) -> tf.Tensor:
        return tf.cast(chances.pop() * tf.cast(limit, tf.float32), tf.int32)

    fault, size = below(4), tf.minimum(1 + below(MAX_SPAN), words // 2)
    start = below(words - size * tf.where(fault == 2, 2, 1) + 1)
    place = tf.range(tf.shape(y)[1])
    from_1, from_2, from_3 = (tf.cast(place >= start + n * size, tf.int32) for n in range(3))
    shifts = tf.stack([from_1, -from_2, from_1 - 2 * from_2 + from_3, 0 * from_1], 1)
    shift = size * tf.gather(shifts, fault[:, 0], batch_dims=1)
    moved = tf.gather(y, tf.minimum(place + shift, tf.shape(y)[1] - 1), batch_dims=1)
    return tf.where((fault == 3) & (from_1 > from_2) & (stranger > EOS), stranger, moved)


def differs(fake: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """[B]: 1 unless the fake is the reference itself."""
    width = tf.maximum(tf.shape(fake)[1], tf.shape(y)[1])
    fake, y = (tf.pad(ids, [[0, 0], [0, width - tf.shape(ids)[1]]]) for ids in (fake, y))
    return tf.cast(tf.reduce_any(fake != y, 1), tf.float32)


def errors(fake: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """[B]: the pieces that either has and the other lacks."""
    same = fake[:, :, None] == y[:, None]
    extra, missed = ~tf.reduce_any(same, 2) & (fake != PAD), ~tf.reduce_any(same, 1) & (y != PAD)
    return sum(tf.math.count_nonzero(x, 1, dtype=tf.float32) for x in (extra, missed))
