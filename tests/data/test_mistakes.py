import random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.console import recording
from tf_introvnmt.data import mistakes
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.datasets.demo import demo_splits

SPLITS = demo_splits(train=300, held_out=40)
TRAIN, DEV = list(SPLITS.train.pairs()), list(SPLITS.dev.pairs())
ANY_PAIRS = st.lists(st.tuples(st.text("aß .\n中"), st.text("aS .\t")), max_size=6)


def swapped(pairs):
    return [(target, source) for source, target in pairs]


def training_warnings(train, **held_out):
    sets = {split: Corpus.from_pairs(pairs) for split, pairs in held_out.items()}
    with recording() as notes:
        assert list(mistakes.check_training_pairs(iter(train), sets)) == train
    return notes


def model_warnings(pairs, score):
    with recording() as notes:
        assert list(mistakes.check_model_stream(iter(pairs), score)) == pairs
    return notes


def indifferent(sources, targets):
    return [SimpleNamespace(log_prob=-5.0, tokens=1) for _ in targets]


def test_a_sound_corpus_gets_no_warning():
    assert training_warnings(TRAIN, dev=DEV, test=list(SPLITS.test.pairs())) == []


@pytest.mark.parametrize("change", [str, str.upper, lambda text: text.replace(".", " .")])
@pytest.mark.parametrize("sentences_per_line", [1, 20])
def test_sides_that_are_the_same_text_are_named(change, sentences_per_line):
    lines = [" ".join([source] * sentences_per_line) for source, _ in TRAIN]
    copies = [(line, change(line)) for line in lines]
    (warning,) = training_warnings(copies)
    assert "the training set are the same text" in warning
    (warning,) = model_warnings(copies, indifferent)
    assert "the corpus are the same text" in warning


def test_a_dev_set_of_copies_is_named():
    (warning,) = training_warnings(TRAIN, dev=[(source, source) for source, _ in DEV])
    assert "the dev set are the same text" in warning


def test_close_languages_are_neither_copies_nor_swapped_unless_they_are():
    def dialect(pairs):
        return [(source, source.replace("he ", "ae ")) for source, _ in pairs]

    assert training_warnings(dialect(TRAIN), dev=dialect(DEV)) == []
    (warning,) = training_warnings(dialect(TRAIN), dev=swapped(dialect(DEV)))
    assert "the dev set seem to be swapped" in warning


def test_the_whole_of_a_long_training_set_is_sampled(monkeypatch):
    monkeypatch.setattr(mistakes, "SAMPLED_PAIRS", 10)
    copies = [(source, source) for source, _ in TRAIN]
    assert training_warnings(copies[:50] + TRAIN) == []
    assert training_warnings(TRAIN + copies[:50]) == []
    assert len(training_warnings(TRAIN[:30] + copies)) == 1


def test_a_held_out_set_that_is_trained_on_is_named():
    (warning,) = training_warnings(TRAIN, dev=TRAIN, test=DEV)
    assert "The dev set is in the training set" in warning
    retyped = [(source.upper().replace(".", " ."), target) for source, target in TRAIN[-30:]]
    (warning,) = training_warnings(TRAIN, dev=DEV, test=retyped + DEV[:10])
    assert "The test set lies mostly in the training set: 30 of its 40" in warning


def test_short_lines_may_recur_in_a_dev_set():
    greetings = [("Hello.", "Hallo."), ("Thank you!", "Danke!"), ("Yes.", "Ja.")] * 50
    assert training_warnings(TRAIN + greetings, dev=DEV[:2] + greetings) == []


def test_a_swapped_held_out_set_is_named():
    (warning,) = training_warnings(TRAIN, dev=DEV, test=swapped(DEV[:3]))
    assert "The languages of the test set seem to be swapped" in warning


@pytest.mark.parametrize("seed", range(10))
def test_paraphrases_are_not_called_swapped(seed):
    lines = [source for source, _ in TRAIN]
    random.Random(seed).shuffle(lines)
    pairs = list(zip(lines[::2], lines[1::2], strict=True))
    assert training_warnings(pairs[1:], dev=pairs[:1]) == []


@pytest.mark.slow
def test_a_model_tells_that_a_corpus_is_swapped(translator):
    assert model_warnings(DEV, translator.score) == []
    (warning,) = model_warnings(swapped(DEV), translator.score)
    assert "The languages of the corpus seem to be swapped" in warning


@pytest.mark.slow
def test_a_language_that_the_model_does_not_know_is_not_called_a_swap(translator):
    pairs = [(source, "国王看见老师。") for source, _ in DEV]
    assert model_warnings(pairs, translator.score) == []


def test_a_model_that_prefers_neither_way_round_says_nothing():
    assert model_warnings(swapped(DEV), indifferent) == []


def test_a_model_scores_little_of_a_large_corpus():
    scored = []

    def score(sources, targets):
        scored.extend(sources + targets)
        return indifferent(sources, targets)

    model_warnings([(source * 100, target * 100) for source, target in TRAIN], score)
    assert 0 < sum(map(len, scored)) < 100_000


@given(ANY_PAIRS, ANY_PAIRS)
def test_any_text_passes_through_unchanged(train, dev):
    training_warnings(train, dev=dev)
    model_warnings(train, indifferent)
