"""What `score` says of words, with the stored model that has a judge and both directions."""

import json

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from tests.conftest import stored_results
from tests.helpers import write_lines
from tf_introvnmt import api
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.protection import warnings
from tf_introvnmt.protection.terms import term_table
from tf_introvnmt.quality.copies import Copies
from tf_introvnmt.quality.features import Examiner
from tf_introvnmt.quality.pair_score import DOUBTFUL_RISK
from tf_introvnmt.quality.prediction import predict
from tf_introvnmt.quality.verdict import verdict_on
from tf_introvnmt.text.vocabulary import EOS

pytestmark = pytest.mark.slow

SOURCE = "The dog sees the cat."
TARGET = "Der Hund sieht die Katze."


def doubted(words):
    return [word.text for word in words if word.risk >= DOUBTFUL_RISK]


def score(translator, source, target):
    return translator.score([source], [target])[0]


def test_a_stored_judge_gives_what_it_gave(judged):
    stored = stored_results("4_judged")
    for found, wanted in zip(judged.score(*stored["sides"]), stored["scores"], strict=True):
        assert found.quality == pytest.approx(wanted["quality"], abs=1e-3)
        risks = [word["risk"] for word in wanted["words"]]
        assert [word.risk for word in found.words] == pytest.approx(risks, abs=1e-3)


def test_a_sound_pair_has_no_doubts(judged):
    found = score(judged, SOURCE, TARGET)
    assert found.quality > 0.9
    assert not (doubted(found.words))
    assert not (doubted(found.source_words))
    assert not (found.warnings)


def test_one_fluent_wrong_word_is_found_on_both_sides(judged):
    found = score(judged, SOURCE, "Der Hund sieht die Frau.")
    assert found.quality < 0.3
    assert (doubted(found.words), doubted(found.source_words)) == (["Frau."], ["cat."])


def test_a_sentence_that_is_left_out_is_marked_in_the_source(judged):
    found = score(judged, f"{SOURCE} My sister loves the horse.", TARGET)
    assert found.quality < 0.3
    assert {"sister", "loves", "horse."} <= set(doubted(found.source_words))
    assert not doubted(found.words)
    assert "dog" not in doubted(found.source_words)


def test_the_risk_lands_on_its_word_among_tags_emoji_and_sentences(judged):
    source = f"😀 <p>{SOURCE}</p>\n  The <b>king</b> hears the bird."
    target = f'😀\u00a0<p>{TARGET}</p>\r\n  Der <b title="a b">Ko\u0308nig</b> hört\u00ad den Mann.'
    found = score(judged, source, target)
    assert [word.text for word in found.words] == target.split()
    assert (doubted(found.words), doubted(found.source_words)) == (["Mann."], ["bird."])
    assert not found.warnings


TEXTS = st.lists(
    st.sampled_from(
        [*'ab. \n\t\u3000"\\\u0301\u200b犬😀7', "<a href='x y'>", "{n}", "&amp;", "<br>"]
    )
).map("".join)


@hypothesis.settings(max_examples=10)
@hypothesis.given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=8))
def test_words_are_those_between_spaces_whatever_else_is_in_the_batch(judged, pairs):
    together = judged.score(*zip(*pairs, strict=True))
    for pair, found in zip(pairs, together, strict=True):
        for text, words in zip(pair, (found.source_words, found.words), strict=True):
            assert [word.text for word in words] == text.split()
            assert all(text[word.start : word.end] == word.text for word in words)
            assert all(0 <= word.risk <= 1 for word in words)
    alone = score(judged, *pairs[-1])
    assert alone.warnings == together[-1].warnings
    risks = [word.risk for word in together[-1].words]
    assert [word.risk for word in alone.words] == pytest.approx(risks, abs=1e-3)


@pytest.mark.parametrize(
    ("source", "target", "missing", "stray"),
    [
        ("Pay 1,250.50 by 5 pm.", "Zahle 1.250,50 bis 17 Uhr.", [], []),
        ("See rx350 at 7:30 on May 4.", "Sieh RX350 um 19:30 am 04. Mai.", [], []),
        ("It costs 0.5 or 7.30.", "Es kostet 5 oder 19.30.", ["0.5", "7.30"], ["5", "19.30"]),
        ("Way in/out, 100% share", "Ein-/Ausgang, 100%-Anteil", [], []),
        ("Pay 150 now.", "Zahle 105 jetzt.", ["150"], ["105"]),
        ("Pay EUR1,235.70 now.", "Zahle 1.235,70 EUR jetzt.", [], []),
        ("Pay USD150 now.", "Zahle 105 USD jetzt.", ["150"], ["105"]),
        ("Take 2 pills.", "Nimm 3 Pillen.", ["2"], ["3"]),
        ("Take 2 of the 45.", "Nimm zwei der 45.", [], []),
        ("It has 1,000,000 cats.", "Es hat Katzen.", ["1,000,000"], []),
        ("Room 417 is free.", "Das Zimmer ist frei.", ["417"], []),
        ("Hello {name}, %s of %d.", "Hallo {name}, %2$d, %1$s.", [], []),
        ("The dog sees -15 cats.", "Der Hund sieht 15 Katzen.", ["-"], []),
        ("The dog sees -15 cats.", "Der Hund sieht minus 15 Katzen.", [], []),
        ("Hello {name}.", "Hallo {Name}.", ["{name}"], ["{Name}"]),
        ("The 1<sup>st</sup> dog", "Der 1.<sup></sup> Hund", [], []),
        ("The <b>big</b> dog", "Der <b></b> große Hund", ["<b>", "</b>"], []),
        ("The 1<sup>st</sup> and 2<sup>nd</sup>", "Der 1.<sup></sup> und 2<sup>te</sup>", [], []),
        ("See <b>this</b> 😀", "Sieh <b>das", ["</b>"], []),
        ("The dogs see the horse.", "Die Hunde sehen das Pferd.", ["Ross"], []),
        ("Acme sees the dog.", "Acme sieht den Hund.", [], []),
        ("Acme sees the dog.", "Gipfel sieht den Hund.", ["Acme"], []),
    ],
)
def test_a_failed_check_is_a_warning_and_lowers_the_quality(
    source, target, missing, stray, judged_with_terms
):
    found = score(judged_with_terms, source, target)
    wanted = [f'The translation lacks "{word}".' for word in missing]
    wanted += [f'The translation has "{word}", which the source lacks.' for word in stray]
    assert [each for each in found.warnings if each.startswith("The translation")] == wanted
    assert not wanted or found.quality <= 0.25
    for word in stray:
        assert [each.risk for each in found.words if word in each.text] == [1]


@pytest.mark.parametrize("term", ["Mieze", "Kleine Samtpfote", "Haus-und-Hof-Tiger"])
def test_a_glossarys_term_is_beyond_doubt_and_the_other_words_are_not(term, judged):
    with_term = Translator(judged._graph, judged.manifest, term_table({"cat": term}))
    right, wrong = (f"{subject} sieht die {term}." for subject in ("Der Hund", "Das Pferd"))
    assert score(judged, SOURCE, right).quality < 0.5

    # The pairs are of several lengths, since the judge takes them in the order of those.
    sources = ["The dog sees 12.", SOURCE, f"{SOURCE} {SOURCE}", SOURCE]
    targets = ["Der Hund sieht 12.", right, f"{right} {right}", wrong]
    _, alone, twice, mistaken = with_term.score(sources, targets)
    for found in alone, twice:
        assert (doubted(found.words), doubted(found.source_words), found.warnings) == ([], [], ())
        assert found.quality > 0.5
    assert alone.log_prob == pytest.approx(score(judged, SOURCE, right).log_prob, abs=1e-3)
    assert mistaken.quality < 0.5
    assert "Pferd" in doubted(mistaken.words)


@pytest.mark.parametrize("word", ["Jahrmiezeit", "Miezenkuchen"])
def test_a_word_that_only_holds_a_term_is_judged_as_without_a_glossary(word, judged):
    with_term = Translator(judged._graph, judged.manifest, term_table({"cat": "Mieze"}))
    target = f"Der Hund sieht die {word}."
    assert score(with_term, SOURCE, target) == pytest.approx(score(judged, SOURCE, target))


def test_a_row_that_is_only_a_term_is_sound(judged):
    glossary = {"acme cloud for the enterprise": "acme cloud for the enterprise", "the dog": "DH"}
    with_terms = Translator(judged._graph, judged.manifest, term_table(glossary))
    for found in with_terms.score(glossary, glossary.values()):
        assert (found.quality >= 0.8, found.warnings) == (True, ())
    assert score(with_terms, "the dog", "DH sieht die Katze").quality < 0.5


def test_a_term_is_spared_only_as_often_as_its_source_has_it(judged):
    with_term = Translator(judged._graph, judged.manifest, term_table({"cat": "Mieze"}))
    found = score(with_term, SOURCE, "Die Mieze sieht die Mieze.")
    assert found.quality < 0.5
    assert doubted(found.words)[-1] == "Mieze."


def test_tags_must_be_nested_if_the_sources_are(judged):
    cases = [
        ("<b>The</b> <i>dog</i>", "<i>Der</i> <b>Hund</b>", []),
        ("<b>The <i>dog</i></b>", "<i>Der <b>Hund</b></i>", []),
        ("The <b>dog</b>", "Der </b>Hund<b>", ["</b>"]),
        ("<b>The <i>dog</i></b>", "<b>Der <i>Hund</b></i>", ["</b>", "</i>"]),
        ("The</b> dog <b>sees", "Der</b> Hund <b>sieht", []),  # a row from the middle of a page
        ("The <b>dog</b>", "Der Hund</b>", []),  # which has a warning of its own
        ('The <icon id="a"> <b>dog</b>', '<b>Der <icon id="a"> Hund</b>', []),  # never closed
        ("<B>The <I>dog</I></B>", "<b>Der <i>Hund</b></i>", ["</b>", "</i>"]),
        ("The dog", "Der Hund", []),
    ]
    sources, targets, misplaced = zip(*cases, strict=True)
    for found, tags in zip(judged.score(sources, targets), misplaced, strict=True):
        wanted = [f'The translation has "{tag}" in the wrong order.' for tag in tags]
        assert [each for each in found.warnings if "order" in each] == wanted
        assert not wanted or found.quality <= 0.25


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("<B>The dog</B><BR>sees", "<b>Der Hund</b><br>sieht"),
        ("<b>The dog sees <username></b>", "<b><username> sieht der Hund</b>"),
    ],
)
def test_tags_that_are_all_there_get_no_warning(source, target, judged):
    assert not [each for each in score(judged, source, target).warnings if "<" in each]


@pytest.mark.parametrize("text", ["OK", "Bella Luna.", "12:30", "{name}", "😀", ""])
def test_a_right_copy_is_no_fault(text, judged):
    found = score(judged, text, text)
    assert found.quality >= 0.8
    assert not (doubted(found.words))
    assert not (found.warnings)


@pytest.mark.parametrize(
    "text",
    [
        "The dog sees.",
        "The Dog",
        "Delete account",
        "The teacher visits my sister and hears the bird.",
    ],
)
def test_untranslated_text_is_a_fault(text, judged):
    found = score(judged, text, text)
    assert found.quality <= 0.1
    assert warnings.UNTRANSLATED.strip() in found.warnings


@pytest.mark.parametrize("pair", [("5", ""), ("", "12345"), ("---", "$$$ ###"), ("X", "")])
def test_sides_without_language_are_sound_only_if_they_agree(pair, judged):
    assert score(judged, *pair).quality < 0.5
    assert score(judged, "1,250.50", "1 250,50").quality == 1


def test_unfamiliar_text_is_said_to_be_so_and_gets_no_confident_score(judged):
    source = "Parliament adopted that regulation yesterday."
    found = score(judged, source, "Das Parlament hat jene Verordnung gestern angenommen.")
    assert found.warnings == (warnings.UNFAMILIAR.strip(),)
    assert 0.2 < found.quality < 0.8


@pytest.mark.parametrize(
    ("side", "limit", "most"),
    [("source", {"most_excess_rarity": -9}, 0.8), ("target", {"most_entropy": 1e-3}, 0.5)],
)
def test_rare_words_or_an_unsure_decoder_make_a_sound_pair_a_guess(side, limit, most, judged):
    graph = judged._graph
    weights, matcher = graph._judge
    source, target = (
        np.array([[*vocabulary.encode([text])[0], EOS]], np.int32)
        for vocabulary, text in zip(graph.vocabularies, (SOURCE, TARGET), strict=True)
    )
    forward = predict(graph.model, source, target)
    pairs = Examiner(graph.model, graph.vocabularies, matcher)(source, forward)
    copies = Copies.of([SOURCE], [TARGET], "X", graph.source_tokenizer)
    strict = weights.model_dump()
    strict[side]["familiarity"] |= limit

    usual, guess = (verdict_on(pairs, each, copies) for each in (weights, type(weights)(**strict)))
    assert (usual.is_unfamiliar[0], guess.is_unfamiliar[0]) == (False, True)
    assert 0.2 < guess.quality[0] < most < usual.quality[0]


def test_a_pair_is_as_sound_one_way_round_as_the_other(judged):
    sources, targets = demo_splits().test.sources[:6], demo_splits().test.targets[:6]
    targets[:3] = targets[1:4]
    forward, backward = judged.score(sources, targets), judged.reversed().score(targets, sources)
    for one, other in zip(forward, backward, strict=True):
        assert one.quality == pytest.approx(other.quality, abs=1e-3)
        risks = ([word.risk for word in words] for words in (one.words, other.source_words))
        np.testing.assert_allclose(*risks, atol=1e-3)


def test_score_and_translate_print_the_same_words(
    judged, judged_run, monkeypatch, tmp_path, capsys
):
    monkeypatch.setattr(api, "load", lambda *_, **__: judged)
    source = write_lines(tmp_path / "in.en", ["The <b>dog</b> sees the cat."])
    flags = f"--model={judged_run}", "--format=jsonl"
    assert run(["translate", *flags, f"--input={source}", "--quality"]) == 0
    translated = json.loads(capsys.readouterr().out)
    target = write_lines(tmp_path / "out.de", translated["translations"])
    assert run(["score", *flags, f"--source={source}", f"--target={target}"]) == 0
    scored = json.loads(capsys.readouterr().out)

    numbers = ["log_prob", "tokens", "kl", "quality"]
    assert list(scored) == [*numbers, "words", "source_words", "warnings"]
    assert list(scored["words"][0]) == ["text", "start", "end", "risk"]
    assert translated["qualities"] == [scored["quality"]]
    assert all(translated[key] == scored[key] for key in ("words", "source_words", "warnings"))
