"""Batches of sentences of like length, in an order fixed by the seed."""

import itertools
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from tf_introvnmt.config.schema import TrainingConfig
from tf_introvnmt.data.preparation import EncodedSide

# XLA compiles once for each shape, so with jit_compile a batch is padded to one of these lengths.
RUNGS = np.outer(2 ** np.arange(11), [8, 12]).ravel()


def training_batches(
    source: EncodedSide, target: EncodedSide, config: TrainingConfig, seed: int, start: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """An endless stream of padded ids (source [B, S], target [B, T]).

    Every epoch holds each pair once, shuffled over the whole corpus. The stream is a function of
    the seed, so a run resumes by giving its step as `start`, at no cost that grows with it.
    """
    source_lengths, target_lengths = source.lengths(), target.lengths()
    # Target length comes first because a padded target position costs the most. Source length
    # runs down and up in turn, so that a batch across two target lengths has like sources too.
    span = 2 * source_lengths.max() + 1
    rank = target_lengths * span + np.where(target_lengths % 2, source_lengths, -source_lengths)
    lengths = np.maximum(source_lengths, target_lengths)
    if config.jit_compile:
        lengths = RUNGS[np.searchsorted(RUNGS, lengths)]
    # Pairs of one rank have the same lengths, so the same cuts suit every epoch.
    cuts = _cut(lengths[np.argsort(rank)], config)

    def shuffled(values: np.ndarray, number: int) -> np.ndarray:
        key = tf.constant([seed, number], tf.int64)
        return np.asarray(tf.random.experimental.stateless_shuffle(values, key, alg="philox"))

    first_epoch, skipped = divmod(start, len(cuts))
    for epoch in itertools.count(first_epoch):
        order = shuffled(np.arange(len(rank)), 2 * epoch)
        order = order[np.argsort(rank[order], kind="stable")]
        for first, end in shuffled(cuts, 2 * epoch + 1)[skipped:]:
            rows = order[first:end]
            shape = _fixed_shape(int(lengths[rows].max()), config) if config.jit_compile else None
            yield source.padded(rows, shape), target.padded(rows, shape)
        skipped = 0


def _fixed_shape(rung: int, config: TrainingConfig) -> tuple[int, int]:
    """As many rows as a batch of that length can have."""
    fitting = config.batch_tokens // rung if config.batch_tokens else config.batch_size
    return max(1, min(fitting, config.batch_size)), rung


def _cut(lengths: np.ndarray, config: TrainingConfig) -> np.ndarray:
    """Where each batch starts and stops [batches, 2], in a row of pairs with these lengths."""
    cuts, first = [], 0
    while first < len(lengths):
        longest = np.maximum.accumulate(lengths[first : first + config.batch_size])
        padded = longest * np.arange(1, len(longest) + 1)
        size = max(1, int(np.sum(padded <= (config.batch_tokens or np.inf))))
        cuts.append((first, first + size))
        first += size
    return np.array(cuts)
