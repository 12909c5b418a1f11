"""Batches of sentences of like length, in an order fixed by the seed."""

import tensorflow as tf

POOL_BATCHES = 100  # sorted together: enough to leave little padding, few enough to stay random

plain = tf.autograph.experimental.do_not_convert  # AutoGraph is slow, and has nothing to do here


def training_batches(
    source: tf.RaggedTensor, target: tf.RaggedTensor, batch_size: int, seed: int, start: int = 0
) -> tf.data.Dataset:
    """An endless data set of padded ids (source [B, S], target [B, T]).

    Every epoch holds each pair once. The stream is a function of the seed, so a run resumes by
    giving its step as `start`, at no cost that grows with the steps already taken.
    """
    pairs = int(source.nrows())
    per_epoch = -(-pairs // batch_size)
    source_lengths, target_lengths = source.row_lengths(), target.row_lengths()
    # Target length comes first because a padded target position costs the most.
    lengths = target_lengths * (tf.reduce_max(source_lengths) + 1) + source_lengths
    pools = tf.range(pairs, dtype=tf.int64) // (POOL_BATCHES * batch_size)
    pools *= tf.reduce_max(lengths) + 1

    def shuffle(values: tf.Tensor, number: tf.Tensor) -> tf.Tensor:
        key = tf.stack([tf.constant(seed, tf.int64), number])
        return tf.random.experimental.stateless_shuffle(values, key, alg="philox")

    def epoch(number: tf.Tensor) -> tf.data.Dataset:
        order = shuffle(tf.range(pairs), 2 * number)
        order = tf.gather(order, tf.argsort(pools + tf.gather(lengths, order), stable=True))
        firsts = shuffle(tf.range(per_epoch) * batch_size, 2 * number + 1)
        batch = plain(lambda first: order[first : first + batch_size])
        return tf.data.Dataset.from_tensor_slices(firsts).map(batch)

    def pad(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tf.gather(source, rows).to_tensor(), tf.gather(target, rows).to_tensor()

    epochs = tf.data.Dataset.counter(start // per_epoch)
    return epochs.flat_map(plain(epoch)).skip(start % per_epoch).map(plain(pad)).prefetch(2)
