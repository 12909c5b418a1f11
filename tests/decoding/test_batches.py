import threading

import pytest

from tf_introvnmt.decoding.batches import side_by_side


def test_two_batches_are_in_work_at_once_and_each_is_done_once():
    both, done = threading.Barrier(2, timeout=60), []

    def work(rows):
        both.wait()
        done.extend(rows)

    side_by_side(work, [[0, 1], [2], [3], [4, 5]])
    assert sorted(done) == list(range(6))


def test_an_error_in_a_batch_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda rows: 1 / rows[0], [[1], [0], [2]])
