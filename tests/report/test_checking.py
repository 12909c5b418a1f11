import pytest

from tf_introvnmt.quality.pair_score import Word
from tf_introvnmt.report.checking import catches
from tf_introvnmt.report.findings import stretches


def test_the_catch_is_the_share_of_the_errors_in_the_least_trusted_lines():
    # Of 10 errors, the two least trusted lines hold 4 + 1, and the next two 0 + 1.
    translations = ["w x y z", "a b c x", "A, b c d!", "a b c", "w x y z"] + ["a b c d"] * 15
    references = [["something else", "a b c d"]] * 20
    tenth, fifth = catches(range(20), translations, references)
    assert tenth == pytest.approx((0.1, 8 / 79, 5 / 10, 1 / 2))
    assert fifth == pytest.approx((0.2, 15 / 79, 6 / 10, 1 / 2))


def test_there_is_no_catch_without_errors_or_with_few_lines():
    assert catches(range(20), ["a"] * 20, [["a"]] * 20) == []
    assert catches(range(5), ["a"] * 5, [["b"]] * 5) == []


def test_stretches_lose_no_text_and_mark_only_doubtful_words():
    words = [Word("😀", 0, 1, 0.0), Word("<b>", 3, 6, 0.9), Word("c", 7, 8, 0.2)]
    assert stretches("😀\n <b> c", words) == [("😀\n ", False), ("<b>", True), (" c", False)]
