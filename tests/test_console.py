import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from tf_introvnmt.console import printable, warn
from tf_introvnmt.data.summary import Summary


@given(st.text(st.characters(max_codepoint=0xFF) | st.characters(categories=["Cs"])))
def test_no_control_character_is_left_but_tabs_and_newlines(text):
    shown = printable(text)
    assert {c for c in shown if unicodedata.category(c) in ("Cc", "Cs")} <= {"\t", "\n"}
    assert printable(shown) == shown


def test_ordinary_text_of_any_script_is_unchanged():
    text = "C:\\Größe\u00a0! 你好 می\u200cشود\u200f 👩\u200d👧\tend"
    assert printable(text) == text


def test_a_warning_shows_an_escape_as_text(capsys):
    warn("the heading '\x1b]0;title\x07\r\x9b2J'")
    assert capsys.readouterr().err == "Warning: the heading '\\x1b]0;title\\x07\\r\\x9b2J'\n"


def test_the_first_pairs_of_a_corpus_show_an_escape_as_text():
    summary = Summary()
    summary.add([("a \x1b[31mred", "ein \x9b31mrotes")])
    assert list(summary.lines({}))[-2:] == ["source  a \\x1b[31mred", "target  ein \\x9b31mrotes"]
