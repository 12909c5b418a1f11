"""A glossary's terms are found in the source, and used in the translation."""

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tests.protection.conftest import word_for_word
from tf_introvnmt.protection.terms import merge_terms, term_table
from tf_introvnmt.protection.words import split_words


def terms_in(text, sources):
    table = term_table(dict.fromkeys(sources, "x"))
    words, rows = merge_terms(split_words(tf.constant([text])), table)
    return [word.decode() for word in words.texts.numpy()[rows.numpy() >= 0]]


def test_a_term_is_whole_words_in_any_case_and_the_longest_wins():
    sources = "dog", "big dog", "dog house door", "e-mail", "犬小屋"
    text = "A Big DOG, dogs, a big dog house door, an E-Mail, 大きい犬小屋です"
    assert terms_in(text, sources) == ["Big DOG", "dog house door", "E-Mail", "犬小屋"]


def test_a_term_is_found_however_its_signs_are_written():
    text = "A dog\u2019s fish &amp; chips"
    assert terms_in(text, ["dog's", "Fish & Chips"]) == ["dog\u2019s", "fish &amp; chips"]


@pytest.mark.slow
def test_a_term_is_escaped_in_markup(scripted):
    best = scripted("<p>The dog sees</p>", "der Hund sieht", glossary={"dog": "Max & Co"})
    assert best.text == "<p>der Max &amp; Co sieht</p>"


_phrases = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map(" ".join)


@pytest.mark.slow
@given(st.lists(st.sampled_from("ab"), max_size=12), st.sets(_phrases, max_size=5))
def test_overlaps_are_settled_as_by_taking_the_longest_and_first_in_turn(words, sources):
    taken = {}
    for length in 3, 2, 1:
        for start in range(len(words) - length + 1):
            places = range(start, start + length)
            phrase = " ".join(words[start : start + length])
            if phrase in sources and not taken.keys() & places:
                taken |= dict.fromkeys(places) | {start: phrase}
    assert terms_in(" ".join(words), sources) == [taken[i] for i in sorted(taken) if taken[i]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "written"),
    [
        ("Köter", "der Köter sieht"),
        ("Köter", "den KÖTERN sieht"),
        ("Köter", "der Straßenköter sieht"),
        ("alt Köter", "der alte Köter sieht"),
        ("собака", "видит собаку"),
    ],
)
def test_the_model_may_inflect_a_term(term, written, scripted):
    assert scripted("The dog sees", written, glossary={"dog": term}) == (
        written,
        pytest.approx(-0.1),
    )


@pytest.mark.slow
def test_a_term_that_the_model_does_not_choose_is_shown_to_it(scripted, graph):
    best = scripted("The dog sees the cat.", word_for_word, glossary={"Dog": "Köter"})
    assert (best.text, best.warnings) == ("der Köter sieht der Katze.", ())
    assert graph.script.read == ["The dog sees the cat.", "The Köter sees the cat."]


@pytest.mark.slow
def test_a_term_that_the_model_will_not_write_replaces_its_own_word(scripted):
    best = scripted("The big dog sees.", "der große Hund sieht.", glossary={"big dog": "Dogge"})
    assert best.text == "der Dogge sieht."
    assert best.warnings == ('The model left out "Dogge", so its place is a guess.',)


@pytest.mark.slow
def test_a_term_that_is_the_same_on_both_sides_is_left_untranslated(scripted):
    best = scripted("The king sees <b>Big Dog</b>.", glossary={"Big Dog": "Big Dog"})
    assert best.text == "der König sieht <b>Big Dog</b>."
