"""Tags go around the translation of their words, and the result is always well formed."""

import collections

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("source", "written", "translation"),
    [
        (
            'The <a href="a.b?c=d">big dog</a> sees <b>today</b>.',
            "heute sieht der große Hund.",
            '<b>heute</b> sieht der <a href="a.b?c=d">große Hund</a>.',
        ),
        (
            "<i>The <b>dog</b> sees</i> today",
            "heute sieht der Hund",
            "heute <i>sieht der <b>Hund</b></i>",
        ),
        ("<b>The dog </b>sees", "sieht der Hund", "sieht <b>der Hund</b>"),
        ("<b>D</b>og sees", "Hund sieht", "<b>Hund</b> sieht"),
        ("<a>dog</a><a>cat</a>", "Hund Katze", "<a>Hund</a> <a>Katze</a>"),
        ("The dog <a><img/></a> sees", "X1 sieht der Hund", "<a><img/></a> sieht der Hund"),
        ("<b>The dog</b> 😊", "der Hund", "<b>der Hund</b> 😊"),
        ('<i class="x"></i> The dog', "der Hund", '<i class="x"></i> der Hund'),
        ("The <b>dog</b> sees", "看见狗", "看见<b>狗</b>"),
        ("The dog &amp; the cat", "der Hund und Katze", "der Hund &amp; Katze"),
        ("<b>The dog</b> and cat", "der Hund & Katze", "<b>der Hund</b> &amp; Katze"),
        ("The dog&nbsp;sees", "der Hund sieht", "der Hund&nbsp;sieht"),
    ],
)
def test_tags_follow_their_words(source, written, translation, scripted):
    links = {"狗": "dog", "看": "sees", "见": "sees"} | ({"und": "&"} if "&amp;" in source else {})
    assert scripted(source, written, links).text == translation


def test_a_pair_may_hold_several_sentences_and_a_block_ends_one(scripted, graph):
    row = "<ul><li>The dog</li>\n <li>The <b>cat sees. The king</b> sees.</li></ul>"
    assert scripted(row).text == (
        "<ul><li>der Hund</li>\n <li>der <b>Katze sieht. der König</b> sieht.</li></ul>"
    )
    assert graph.script.read == ["The dog", "The cat sees.", "The king sees."]


def test_a_script_is_not_translated(scripted):
    script = "<script>\nlet the = 'dog' < 2;\n</script>"
    assert scripted(f"The dog{script}The cat").text == f"der Hund{script}der Katze"


def test_an_entity_for_a_letter_is_read_as_that_letter(scripted, graph):
    assert scripted("The d&#111;g sees").text == "der Hund sieht"


def test_a_sentence_without_room_for_its_tags_is_left_as_it_is_with_a_warning(scripted):
    best = scripted("<b>dog</b> <i>king</i>", "Hundekönig")
    assert best.text == "<b>dog</b> <i>king</i>"
    assert "no room" in best.warnings[0]


def test_a_sentence_with_too_many_tags_is_left_as_it_is_with_a_warning(scripted):
    row = "<b>" * 150 + "dog" + "</b>" * 150
    best = scripted(row)
    assert best.text == row
    assert "too many tags" in best.warnings[0]


KEPT = "{name}", "%1$s", "{count}", "https://example.org/a", "😊", "&amp;", "<x/>", "48213", "B-52"
_leaves = st.sampled_from([*KEPT, "dog", "sees", "the big cat", "king.", "The", "dog,", "\n"])
_elements = st.recursive(
    _leaves,
    lambda inner: st.builds(
        lambda name, parts: f"<{name}>{' '.join(parts)} cat</{name}>",
        st.sampled_from(["b", "i", "ph", "p"]),
        st.lists(inner, max_size=3),
    ),
    max_leaves=6,
)
ROWS = st.lists(_elements, min_size=1, max_size=12).map(" ".join)
_WRITTEN = "Hund", "sieht", "X1", "X2", "35", "7", "482", "-", ".", ",", "&", "<", "2er", "狗"
NONSENSE = st.lists(st.sampled_from(_WRITTEN), max_size=14).map(" ".join)


def nesting(row):
    """Each element's path, as often as it stands. It fails unless the row is well formed."""
    root = etree.fromstring(f"<row>{row}</row>")
    elements = [each for each in root.iter() if each.tag != "x"]
    assert all(len(each) or (each.text or "").strip() for each in elements)
    return collections.Counter(
        (each.tag, *(up.tag for up in each.iterancestors())) for each in elements
    )


@given(ROWS, NONSENSE, st.integers(0, 2**32))
def test_whatever_the_model_writes_and_attends_to_nothing_is_lost(scripted, row, written, seed):
    text = scripted(row, written, random=np.random.default_rng(seed)).text
    if row.strip():
        assert nesting(text) == nesting(row)
    for span in KEPT:
        if span == "&amp;":  # the model may write more of them
            assert text.count(span) >= row.count(span)
        else:
            assert text.count(span) == row.count(span)
    assert not regex.search(r"[\ue000-\ue004]|[a-zA-Z0-9]</?(b|i|ph)>[a-zA-Z0-9]", text)


@given(
    st.lists(st.text("<>/b{}%s&;#1 .\n\ue000\ue004\x1f😊\u0301\u00ad-$", max_size=30), max_size=4)
)
def test_no_row_fails_its_batch_or_depends_on_the_others(scripted, rows):
    assert scripted(rows) == [scripted(row) for row in rows]


def test_tags_stay_nested_in_a_sentence_that_is_cut_into_segments(scripted, graph):
    row = "<i>" + ", ".join(f"the <b>big dog {n}</b> sees {{a{n}}}" for n in range(40)) + "</i>"
    text = scripted(row).text
    assert len(graph.script.read) > 2
    assert regex.sub(r"<.*?>", "", text) == ", ".join(
        f"der große Hund {n} sieht {{a{n}}}" for n in range(40)
    )
    assert nesting(text) == nesting(row)
