import numpy as np
import tensorflow as tf

from tf_introvnmt.data.batching import training_batches

PAIRS, BATCH_SIZE, PER_EPOCH = 203, 8, 26
LENGTHS = np.random.default_rng(0).integers(1, 12, (2, PAIRS))
# Every id of pair n is n + 1, on both sides.
SOURCE, TARGET = (
    tf.RaggedTensor.from_row_lengths(np.repeat(np.arange(1, PAIRS + 1), n), n) for n in LENGTHS
)


def take(count, seed=1, start=0):
    batches = training_batches(SOURCE, TARGET, BATCH_SIZE, seed, start)
    return list(batches.take(count).as_numpy_iterator())


def numbers(batches):
    return [number for source, _ in batches for number in source[:, 0]]


def test_each_epoch_holds_every_pair_once_in_a_new_order():
    batches = take(2 * PER_EPOCH)
    first, second = numbers(batches[:PER_EPOCH]), numbers(batches[PER_EPOCH:])
    assert sorted(first) == sorted(second) == list(range(1, PAIRS + 1))
    assert first != second
    assert first != numbers(take(PER_EPOCH, seed=2))
    assert all((source[:, 0] == target[:, 0]).all() for source, target in batches)


def test_little_of_the_target_is_padding():
    assert LENGTHS[1].sum() / sum(target.size for _, target in take(PER_EPOCH)) > 0.95


def test_starting_later_gives_the_rest_of_the_same_stream():
    assert numbers(take(30, start=40)) == numbers(take(70)[40:])
