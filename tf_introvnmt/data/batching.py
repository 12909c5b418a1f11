"""Batches of sentences of like length, in an order fixed by the seed."""

import numpy as np
import tensorflow as tf

from tf_introvnmt.config import TrainingConfig

plain = tf.autograph.experimental.do_not_convert  # AutoGraph is slow, and has nothing to do here

# XLA compiles once for each shape, so with jit_compile a batch is padded to one of these lengths.
RUNGS = np.outer(2 ** np.arange(8), [8, 12]).ravel()


def training_batches(
    source: tf.RaggedTensor,
    target: tf.RaggedTensor,
    config: TrainingConfig,
    seed: int,
    start: int = 0,
) -> tf.data.Dataset:
    """An endless data set of padded ids (source [B, S], target [B, T]).

    Every epoch holds each pair once. The stream is a function of the seed, so a run resumes by
    giving its step as `start`, at no cost that grows with the steps already taken.
    """
    source_lengths, target_lengths = source.row_lengths().numpy(), target.row_lengths().numpy()
    # Target length comes first because a padded target position costs the most. Source length
    # runs down and up in turn, so that a batch across two target lengths has like sources too.
    span = 2 * source_lengths.max() + 1
    rank = target_lengths * span + np.where(target_lengths % 2, source_lengths, -source_lengths)
    # Pairs of one rank have the same lengths, so the same cuts suit every epoch.
    lengths = np.maximum(source_lengths, target_lengths)[np.argsort(rank)]
    cuts = _cut(RUNGS[np.searchsorted(RUNGS, lengths)] if config.jit_compile else lengths, config)

    def shuffle(values: tf.Tensor, number: tf.Tensor) -> tf.Tensor:
        key = tf.stack([tf.constant(seed, tf.int64), number])
        return tf.random.experimental.stateless_shuffle(values, key, alg="philox")

    def epoch(number: tf.Tensor) -> tf.data.Dataset:
        order = shuffle(tf.range(len(rank)), 2 * number)
        order = tf.gather(order, tf.argsort(tf.gather(rank, order), stable=True))
        batch = plain(lambda cut: order[cut[0] : cut[1]])
        return tf.data.Dataset.from_tensor_slices(shuffle(cuts, 2 * number + 1)).map(batch)

    def pad(rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        x, y = tf.gather(source, rows), tf.gather(target, rows)
        shape = _fixed_shape(x, y, config) if config.jit_compile else None
        return x.to_tensor(shape=shape), y.to_tensor(shape=shape)

    epochs = tf.data.Dataset.counter(start // len(cuts))
    batches = epochs.flat_map(plain(epoch)).skip(start % len(cuts)).map(plain(pad)).prefetch(2)
    options = tf.data.Options()
    options.autotune.enabled = False  # on one core, closing waits up to a minute for its thread
    return batches.with_options(options)


def _fixed_shape(x: tf.RaggedTensor, y: tf.RaggedTensor, config: TrainingConfig) -> tf.Tensor:
    """The next rung for both sides, and as many rows as a batch of that length can have."""
    longest = tf.maximum(x.bounding_shape(1), y.bounding_shape(1))
    length = tf.reduce_min(tf.boolean_mask(RUNGS, longest <= RUNGS))
    fitting = config.batch_tokens // length if config.batch_tokens else config.batch_size
    return tf.stack([tf.clip_by_value(tf.cast(fitting, tf.int64), 1, config.batch_size), length])


def _cut(lengths: np.ndarray, config: TrainingConfig) -> tf.Tensor:
    """Where each batch starts and stops [batches, 2], in a row of pairs with these lengths."""
    cuts, first = [], 0
    while first < len(lengths):
        longest = np.maximum.accumulate(lengths[first : first + config.batch_size])
        padded = longest * np.arange(1, len(longest) + 1)
        size = max(1, int(np.sum(padded <= (config.batch_tokens or np.inf))))
        cuts.append((first, first + size))
        first += size
    return tf.constant(cuts)
