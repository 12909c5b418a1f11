import itertools

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import log_softmax
from tf_introvnmt.search.beam import MARGIN, beam_search
from tf_introvnmt.search.top_k import IMPOSSIBLE
from tf_introvnmt.text.vocabulary import BOS, EOS, FIRST_TEXT_ID, PAD

VOCAB_SIZE = FIRST_TEXT_ID + 3
WORDS = range(FIRST_TEXT_ID, VOCAB_SIZE)


def tables(seed, sentences):
    """For each sentence, a language model over the last two ids: [B, V, V, V]."""
    shape = (sentences, VOCAB_SIZE, VOCAB_SIZE, VOCAB_SIZE)
    return log_softmax(np.random.default_rng(seed).normal(0, 1.5, shape)).astype("float32")


@tf.function(reduce_retracing=True, autograph=False)
def traced_search(table, max_lengths, beam_size, penalty, wanted):
    def step(last, before_last, table):
        return tf.gather_nd(table, tf.stack([before_last, last], -1), batch_dims=1), last

    start = tf.fill([tf.shape(table)[0]], BOS)
    return beam_search(step, start, table, max_lengths, beam_size, penalty, wanted)


def search(table, max_lengths, beam_size, penalty=1.0, wanted=None):
    """For each sentence, its hypotheses as (ids, score)."""
    wanted = wanted or [beam_size] * len(table)
    found = traced_search(*map(tf.constant, (table, max_lengths, beam_size, penalty, wanted)))
    return [
        [(tuple(i[i != PAD]), s) for i, s in zip(*row, strict=True) if s > IMPOSSIBLE / 1000]
        for row in zip(found.ids.numpy(), found.scores.numpy(), strict=True)
    ]


def score(table, ids, penalty):
    context = (BOS, BOS, *ids)
    return sum(table[context[i : i + 3]] for i in range(len(ids))) / len(ids) ** penalty


def exhaustive(table, max_length, penalty):
    bodies = (ids for n in range(1, max_length) for ids in itertools.product(WORDS, repeat=n))
    scored = [((*ids, EOS), score(table, (*ids, EOS), penalty)) for ids in bodies]
    return sorted(scored, key=lambda hypothesis: -hypothesis[1])


def assert_same(found, wanted):
    assert [ids for ids, _ in found] == [ids for ids, _ in wanted]
    np.testing.assert_allclose([s for _, s in found], [s for _, s in wanted], rtol=1e-5)


@pytest.mark.parametrize("penalty", [0.0, 0.6, 1.0])
def test_a_beam_wider_than_the_vocabulary_equals_exhaustive_search(penalty):
    table, max_lengths = tables(0, 6), [4, 2, 3, 4, 4, 3]
    for row, found in enumerate(search(table, max_lengths, 64, penalty)):
        assert_same(found, exhaustive(table[row], max_lengths[row], penalty))


def test_a_beam_of_one_is_greedy_search():
    table = tables(1, 20)
    for row, found in enumerate(search(table, [6] * 20, 1)):
        ids = [BOS, BOS]
        while ids[-1] != EOS:
            allowed = [EOS] if len(ids) == 7 else [*WORDS] if len(ids) == 2 else [*WORDS, EOS]
            ids.append(max(allowed, key=table[row, ids[-2], ids[-1]].__getitem__))
        assert_same(found, [(tuple(ids[2:]), score(table[row], ids[2:], 1.0))])


def test_a_narrow_beam_scores_truly_and_beats_greedy_search_on_the_whole():
    table = tables(2, 40)
    greedy, beam = (search(table, [7] * 40, size) for size in (1, 4))
    for row, found in enumerate(beam):
        assert len(dict(found)) == 4
        rescored = [(ids, score(table[row], ids, 1.0)) for ids, _ in found]
        assert_same(found, sorted(rescored, key=lambda hypothesis: -hypothesis[1]))
    assert sum(found[0][1] for found in beam) > sum(found[0][1] for found in greedy) + 1


def test_a_sentence_is_searched_the_same_whatever_is_beside_it():
    table, max_lengths = tables(3, 5), [3, 12, 5, 2, 8]
    for row, found in enumerate(search(table, max_lengths, 3)):
        assert_same(found, search(table[row : row + 1], max_lengths[row : row + 1], 3)[0])


def test_a_search_ends_early_only_for_a_sentence_whose_best_is_all_that_is_wanted():
    first, *_ = WORDS
    table = np.full([2, VOCAB_SIZE, VOCAB_SIZE, VOCAB_SIZE], -6, "float32")
    table[:, :, :, first] = table[:, BOS, first, EOS] = 0  # one short sentence is far the likeliest
    table[:, BOS, first, first] = -6
    early, whole = search(log_softmax(table).astype("float32"), [9, 9], 3, wanted=[1, 3])
    assert early[0] == whole[0]
    assert early[0][0] == (first, EOS)
    assert (len(early), len(whole)) == (1, 3)


@pytest.mark.parametrize("count", [1, 2])
def test_without_a_length_penalty_only_the_margin_changes_what_is_wanted(count, monkeypatch):
    monkeypatch.setattr("tf_introvnmt.search.beam.MARGIN", np.inf)
    monkeypatch.setitem(globals(), "traced_search", traced_search.python_function)
    table = tables(4, 30)
    early, whole = (search(table, [8] * 30, 4, 0.0, [each] * 30) for each in (count, 4))
    assert [found[:count] for found in early] == [found[:count] for found in whole]


def garden_path(handicap):
    """The second word starts that many nats behind the first, and only it has a likely sequel."""
    first, second, third = WORDS
    table = np.zeros([VOCAB_SIZE] * 3)
    table[BOS, BOS] = table[BOS, second] = table[second, third] = -20
    table[BOS, BOS, [first, second]] = 0, -handicap
    table[BOS, second, third] = table[second, third, EOS] = 0
    table[:, first, PAD] = 10  # which no hypothesis may take
    return log_softmax(table).astype("float32")


def test_a_hypothesis_is_given_up_only_if_it_is_far_behind_all_that_are_wanted():
    _, second, third = WORDS
    table = np.stack([garden_path(MARGIN + each) for each in (-0.1, 0.1, 0.1)])
    near, far, also_wanted = (found[0][0] for found in search(table, [3] * 3, 3, wanted=[1, 1, 2]))
    assert near == also_wanted == (second, third, EOS)
    assert far[0] != second


def test_the_model_does_not_run_on_a_hypothesis_that_was_given_up():
    rows = []

    def step(last, before_last, table):
        rows.append(len(last))
        return tf.gather_nd(table, tf.stack([before_last, last], -1), batch_dims=1), last

    table = np.stack([garden_path(MARGIN - 0.1), garden_path(MARGIN + 0.1)])
    beam_search(step, tf.fill([2], BOS), table, tf.fill([2], 2), 3, 1.0, tf.fill([2], 1))
    assert rows == [2, 2 + 1]


def test_an_unlikely_ending_does_not_win_because_its_rivals_were_given_up():
    first, second, third = WORDS
    table = np.full([1, *[VOCAB_SIZE] * 3], -20.0)
    table[0, BOS, BOS, first] = table[0, first, second, PAD] = table[0, second, third, EOS] = 0
    table[0, BOS, first, [second, EOS]] = 0, -MARGIN - 0.5  # the second likeliest is to stop short
    table[0, first, second, third] = -8  # and a hard word is still to come
    ((ids, _), *_), *_ = search(log_softmax(table).astype("float32"), [4], 3, wanted=[1])
    assert ids == (first, second, third, EOS)
