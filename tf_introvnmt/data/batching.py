"""Batches of sentences of similar length, in an order fixed by the seed."""

import itertools
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tf_introvnmt.config.schema import TrainingConfig
from tf_introvnmt.data.preparation import EncodedSide

# XLA compiles once for each shape, so with jit_compile a batch is padded to one of these lengths:
# 8, 12, 16, 24, 32, 48 and so on.
BUCKET_LENGTHS = np.outer(2 ** np.arange(11), [8, 12]).ravel()


def training_batches(
    source: EncodedSide, target: EncodedSide, config: TrainingConfig, seed: int, start: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Gives an endless stream of padded ids (source [B, S], target [B, T]).

    Every epoch holds each pair once. The pairs are shuffled, sorted by length and cut into batches,
    and then the batches are shuffled. The stream is a function of the seed, so a run resumes by
    giving its step as `start`, at no cost that grows with it.
    """
    sort_keys = _sort_keys(source.lengths(), target.lengths())
    lengths = np.maximum(source.lengths(), target.lengths())
    if config.jit_compile:
        lengths = BUCKET_LENGTHS[np.searchsorted(BUCKET_LENGTHS, lengths)]
    # Pairs with one key have the same lengths, so the same boundaries suit every epoch.
    boundaries = _batch_boundaries(lengths[np.argsort(sort_keys)], config)

    first_epoch, batches_done = divmod(start, len(boundaries))
    for epoch in itertools.count(first_epoch):
        shuffled_rows = _shuffled(np.arange(len(lengths)), seed, stream=2 * epoch)
        sorted_rows = shuffled_rows[np.argsort(sort_keys[shuffled_rows], kind="stable")]
        shuffled_boundaries = _shuffled(boundaries, seed, stream=2 * epoch + 1)
        for first, end in shuffled_boundaries[batches_done:]:
            rows = sorted_rows[first:end]
            shape = _bucket_shape(int(lengths[rows].max()), config) if config.jit_compile else None
            yield source.padded(rows, shape), target.padded(rows, shape)
        batches_done = 0


def _sort_keys(source_lengths: np.ndarray, target_lengths: np.ndarray) -> np.ndarray:
    """Gives each pair a number that sorts it by its target's length, and then by its source's.

    The target comes first because a padded target position costs the most. The source's length
    runs down and up in turn, so that a batch across two target lengths has similar sources too.
    """
    is_ascending = target_lengths % 2 == 1
    source_keys = np.where(is_ascending, source_lengths, -source_lengths)
    source_key_count = 2 * source_lengths.max() + 1
    return np.asarray(target_lengths * source_key_count + source_keys)


def _batch_boundaries(lengths: np.ndarray, config: TrainingConfig) -> np.ndarray:
    """Finds where each batch starts and ends [batches, 2], among pairs with these lengths.

    A batch takes as many pairs as `batch_size` and `batch_tokens` allow, and at least one.
    """
    max_tokens = config.batch_tokens or np.inf
    boundaries = []
    first = 0
    while first < len(lengths):
        candidates = lengths[first : first + config.batch_size]
        sizes = np.arange(1, len(candidates) + 1)
        padded_tokens = sizes * np.maximum.accumulate(candidates)  # of a batch of each size
        size = max(1, int(np.count_nonzero(padded_tokens <= max_tokens)))
        boundaries.append((first, first + size))
        first += size
    return np.array(boundaries)


def _bucket_shape(length: int, config: TrainingConfig) -> tuple[int, int]:
    """Gives the one shape of all batches of that length, with as many rows as any can have."""
    rows = config.batch_size
    if config.batch_tokens:
        rows = min(rows, config.batch_tokens // length)
    return max(1, rows), length


def _shuffled(values: np.ndarray, seed: int, stream: int) -> np.ndarray:
    """Shuffles `values` along their first axis. Each `stream` of a seed has an order of its own."""
    key = tf.constant([seed, stream], tf.int64)
    return np.asarray(tf.random.experimental.stateless_shuffle(values, key, alg="philox"))
