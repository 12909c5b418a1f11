import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import write_lines
from tf_introvnmt import UserError, load_config
from tf_introvnmt.data.cached_corpus import cache_corpus
from tf_introvnmt.data.corpus import Corpus, read_corpus
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.data.splits import load_splits


def read(tmp_path, sources, targets):
    return read_corpus(write_lines(tmp_path / "en", sources), write_lines(tmp_path / "de", targets))


def test_odd_breaks_inside_a_line_do_not_shift_the_sides(tmp_path):
    corpus = read(tmp_path, ["a\rb", "c\u2028d"], ["x", "y"])
    assert list(corpus.pairs()) == [("a\rb", "x"), ("c\u2028d", "y")]


def test_unequal_files_are_refused_with_both_counts(tmp_path):
    with pytest.raises(UserError, match=r"en has 3 lines but .*de has 2"):
        read(tmp_path, "abc", "xy")


def test_empty_lines_at_the_end_of_one_side_are_harmless(tmp_path):
    assert read(tmp_path, ["a", "b", "", " "], ["x", "y"]) == Corpus(["a", "b"], ["x", "y"])
    assert read(tmp_path, ["a", "b", ""], ["x", ""]) == Corpus(["a", "b"], ["x", ""])


def test_old_mac_line_endings_are_named(tmp_path):
    with pytest.raises(UserError, match="bare carriage return"):
        read(tmp_path, ["a\rb"], ["x\ry"])


def test_a_corpus_without_text_is_refused(tmp_path):
    with pytest.raises(UserError, match="holds no text"):
        read(tmp_path, [], [])


@given(st.lists(st.integers(0, 40), min_size=2).filter(lambda n: len(set(n)) > 1), st.integers())
def test_no_held_out_source_is_trained_on(numbers, seed):
    corpus = Corpus.from_pairs((f"s {n}" + " " * (i % 2), f"t {i}") for i, n in enumerate(numbers))
    train, dev = cache_corpus(corpus.pairs, None, (3, seed))
    trained, held = ({source.strip() for source, _ in part.pairs()} for part in (train, dev))
    assert 1 <= len(dev) == len(held) <= 3
    assert trained == {f"s {n}" for n in numbers} - held
    assert {*train.pairs(), *dev.pairs()} <= set(corpus.pairs())


def test_a_run_that_held_out_its_dev_set_gets_the_same_one_for_ever():
    # Stored runs are checked against these sets, so a change here would keep them from resuming.
    corpus = Corpus.from_pairs((f"s  {n * 7 % 40}", f"t {n}" * (n % 9 > 0)) for n in range(100))
    train, dev = cache_corpus(corpus.pairs, None, (1000, 1))
    assert list(dev.pairs()) == [
        ("s  30", "t 50"),
        ("s  23", "t 89"),
        ("s  35", "t 85"),
        ("s  13", "t 59"),
    ]
    assert train.fingerprint().startswith("fee4d18f8bbbe386")
    assert train.fingerprint() == Corpus.from_pairs(train.pairs()).fingerprint()


def test_own_files_take_nothing_from_the_presets_data(tmp_path):
    lines = write_lines(tmp_path / "text", [f"sentence {n}" for n in range(50)])
    config = load_config("multi30k", {"data.source": lines, "data.target": lines})
    splits = load_splits(config)
    assert (len(splits.train), len(splits.dev), splits.test) == (45, 5, None)
    assert bleu_settings(config).tokenize is None
    assert bleu_settings(load_config("multi30k")).tokenize == "none"
