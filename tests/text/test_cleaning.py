import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.text.cleaning import CLEANERS, clean_line
from tf_introvnmt.text.tokenizer import clean

MARKS = "\u00ad\u034f\u200b\u200c\u200d\u200e\u200f\u202a\u2060\u2066\ufe0f\ufeff\U000e0067"
SPACES = " \t\n\x00\x85\u00a0\u2009\u2028\u202f\u3000"


@pytest.mark.parametrize("side", ["source", "target"])
@pytest.mark.parametrize("mark", MARKS)
def test_a_mark_that_means_nothing_is_dropped(mark, side):
    assert clean_line(f"{mark}The teach{mark}er {mark}came.", side) == "The teacher came."
    assert clean_line(f"cafe{mark}\u0301", side) == "café"


@pytest.mark.parametrize("side", ["source", "target"])
@pytest.mark.parametrize(
    "line",
    [
        "می\u200cخواهم",  # noqa: RUF001
        "क्\u200dष",
        "ខ្ញុំ\u200bទៅ",
        "a 👩\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3",
        "🏴\U000e0067\U000e0062\U000e007f",
    ],
)
def test_a_mark_that_spells_something_is_kept(line, side):
    assert clean_line(line, side) == line


def test_a_target_keeps_the_typography_that_a_source_loses():
    french, hebrew = "Vraiment\u202f? 10\u2009000\u00a0€", "שלום C++\u200e!"
    assert [clean_line(line, "target") for line in (french, hebrew)] == [french, hebrew]
    assert clean_line(french) == "Vraiment ? 10 000 €"
    assert clean_line(hebrew) == "שלום C++!"
    assert clean_line("\u00a0a \u00a0b\tc\u202f", "target") == "a b c"


def test_plain_cleaning_is_that_of_the_models_that_name_it():
    line = "\ufeffteach\u00ader\u200bsaid\u202f! \u200e"
    assert clean_line(line, "target", "plain") == "teach\u00ader said ! \u200e"


@pytest.mark.parametrize(("cleaning", "side"), CLEANERS)
@given(st.lists(st.text(f"{MARKS}{SPACES}ae\u0301.1好کខ👩\u212b", max_size=8), max_size=9))
def test_training_and_the_graph_clean_alike(cleaning, side, lines):
    in_graph = clean(tf.constant(lines, tf.string), side, cleaning).numpy()
    assert [line.decode() for line in in_graph] == [clean_line(x, side, cleaning) for x in lines]
