import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.data.readers.reading import Record
from tf_introvnmt.errors import UserError
from tf_introvnmt.quality import filtering
from tf_introvnmt.quality.filtering import Filter
from tf_introvnmt.quality.pair_score import PairScore, trust

TENTHS = st.lists(st.integers(0, 10), min_size=1, max_size=30)


def told_scores(pairs):
    """Stands in for a model. Its verdict is written in the target, and a long source has none."""
    return [
        PairScore(-1, 1, 0, float(target) / 10) if len(source) <= 10_000 else None
        for source, target in pairs
    ]


def pairs_of(tenths):
    return [Record(f"row {row}", str(tenth), ["url", row]) for row, tenth in enumerate(tenths)]


@pytest.fixture(autouse=True, scope="module")
def small_chunks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(filtering, "CHUNK", 4)
        yield


@given(TENTHS, st.floats(0.01, 1))
def test_a_share_is_the_best_pairs_in_their_order_and_a_tie_goes_to_the_earlier(tenths, share):
    count = max(1, round(share * len(tenths)))
    pairs = pairs_of(tenths)
    best = Filter(told_scores)
    rows = sorted(range(len(tenths)), key=lambda row: -tenths[row])[:count]
    assert list(best.best(share, iter(pairs))) == [pairs[row] for row in sorted(rows)]
    assert best.selection.account("pairs").startswith(f"Kept {count} of {len(pairs)} pairs")


@given(TENTHS, st.integers(0, 10))
def test_a_threshold_keeps_what_reaches_it(tenths, lowest):
    pairs = pairs_of(tenths)
    wanted = [pair for pair in pairs if int(pair[1]) >= lowest]
    assert list(Filter(told_scores).at_least(lowest / 10, iter(pairs))) == wanted


def test_a_threshold_reads_no_further_than_it_must():
    pairs = iter(pairs_of([9] * 100))
    next(Filter(told_scores).at_least(0.5, pairs))
    assert len(list(pairs)) == 96


def test_every_dropped_pair_is_counted_and_a_kept_one_is_as_it_came():
    pairs = [("a\tb\nc", "9"), (" ", "9"), ("x" * 10_001, "9"), ("d", "1"), ("e\u2028", "5")]
    best = Filter(told_scores)
    kept = best.best(0.4, [Record(*pair) for pair in pairs])
    assert [record[:2] for record in kept] == [pairs[0], pairs[4]]
    assert best.selection.account("pairs") == (
        "Kept 2 of 5 pairs; dropped 1 with an empty side and 1 too long to score and 1 of lower "
        "quality."
    )


def test_a_diverged_model_is_refused():
    with pytest.raises(UserError, match="diverged"):
        list(Filter(told_scores).best(0.5, pairs_of([1, "nan"])))


def test_a_model_without_a_quality_trusts_its_probabilities():
    assert trust(PairScore(math.log(0.5 * 0.125), 2)) == pytest.approx(0.25)
