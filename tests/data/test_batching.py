import itertools

import numpy as np
import pytest

from tf_introvnmt.config.schema import TrainingConfig
from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.data.preparation import EncodedSide

PAIRS, BATCH_SIZE, PER_EPOCH = 203, 8, 26
LENGTHS = np.random.default_rng(0).integers(1, 12, (2, PAIRS))
# Every id of pair n is n + 1, on both sides.
SOURCE, TARGET = (
    EncodedSide(np.repeat(np.arange(1, PAIRS + 1), n), np.cumsum([0, *n])) for n in LENGTHS
)


def take(count, seed=1, start=0, batch_tokens=None):
    config = TrainingConfig(batch_size=BATCH_SIZE, batch_tokens=batch_tokens)
    batches = training_batches(SOURCE, TARGET, config, seed, start)
    return list(itertools.islice(batches, count))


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


@pytest.mark.parametrize("limit", [None, 40])
def test_starting_later_gives_the_rest_of_the_same_stream(limit):
    later, whole = take(30, start=60, batch_tokens=limit), take(90, batch_tokens=limit)
    assert numbers(later) == numbers(whole[60:])


@pytest.mark.parametrize("limit", [5, 40])  # the first is less than some pairs hold
def test_a_token_limit_shrinks_batches_in_every_epoch_and_loses_no_pair(limit):
    batches = take(2 * PAIRS, batch_tokens=limit)
    assert all(side.size <= limit or len(side) == 1 for batch in batches for side in batch)
    assert max(len(source) for source, _ in batches) > 1
    assert sorted(numbers(batches)[PAIRS : 2 * PAIRS]) == list(range(1, PAIRS + 1))


@pytest.mark.parametrize("limit", [None, 5, 40])
def test_for_xla_there_is_one_shape_per_bucket_and_no_pair_is_cut_or_lost(limit):
    config = TrainingConfig(batch_size=BATCH_SIZE, batch_tokens=limit, jit_compile=True)
    batches = list(itertools.islice(training_batches(SOURCE, TARGET, config, 1), PAIRS))
    rows = {None: (8, 8), 5: (1, 1), 40: (5, 3)}[limit]
    assert {side.shape for batch in batches for side in batch} == {(rows[0], 8), (rows[1], 12)}
    for side, lengths in enumerate(LENGTHS):
        found = [(r[0], np.count_nonzero(r)) for batch in batches for r in batch[side] if r[0]]
        assert sorted(found[:PAIRS]) == list(enumerate(lengths, 1))


def test_a_stored_run_resumes_on_the_batches_that_it_would_have_had():
    batches = take(3, start=60, batch_tokens=40)
    assert [source[:, 0].tolist() for source, _ in batches] == [
        [134, 167, 151, 126],
        [104, 49, 201, 80, 52, 146, 145, 40],
        [190, 123, 181],
    ]
