import re

import pytest
import webvtt
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents.fakes import FakeTranslator, backwards, careless, shout, translated
from tf_introvnmt.errors import UserError


def srt(*texts, seconds_apart=1):
    starts = range(0, len(texts) * seconds_apart, seconds_apart)
    return "".join(
        f"{number}\n00:00:{start:02},000 --> 00:00:{start:02},900\n{text}\n\n"
        for number, (start, text) in enumerate(zip(starts, texts, strict=True), 1)
    )


def vtt(*texts):
    return "WEBVTT\n\n" + re.sub(r",(\d00)", r".\1", srt(*texts))


def asked(source, name="a.srt"):
    translator = FakeTranslator()
    translated(source, name, translator)
    return translator.asked


def test_all_but_the_words_of_a_webvtt_file_stays():
    source = (
        "WEBVTT - a title\nKind: captions\nLanguage: %s\n\nREGION\nid:top\n\n"
        "STYLE\n::cue { color: red }\n\nNOTE a\ncomment\n\n\n"
        "intro\n00:01.000 --> 00:02.000 align:start line:0\n<v Anna>%s <c.red>%s</c> &amp; %s.\n\n"
        "00:03.000 --> 00:04.000\n\nNOTE the end"
    )
    text, result = translated(source % ("en", "a", "b", "c"), "a.vtt")
    assert text == source % ("de", "A", "B", "C")
    assert (result.translated, result.kept) == (1, 1)


def test_the_numbers_times_and_positions_of_an_srt_file_stay():
    source = (
        "\n7\n0:00:01,5 --> 0:00:02,000 X1:4\n{\\an8}<font color=red>%s</font>\n"
        "9\n00:00:03.000 --> 00:00:04.000\n%s\n\n%s"
    )
    assert translated(source % ("a.", "b.", "c."), "a.SRT")[0] == source % ("A.", "B.", "C.")


def test_a_sentence_over_several_cues_is_translated_whole_and_laid_back():
    script = {
        "I think that we have already seen this old film.": (
            "Ich glaube, dass wir diesen alten Film schon gesehen haben."
        )
    }
    source = srt("<i>I think that</i>", "we have already\nseen this old film.")
    expected = srt("<i>Ich glaube,</i>", "dass wir diesen alten\nFilm schon gesehen haben.")
    assert translated(source, "a.srt", FakeTranslator(script))[0] == expected


def test_a_tag_that_a_cut_divides_is_balanced_in_each_cue():
    script = {"one <b>two</b> three four.": "<b>eins zwei drei</b> vier."}
    text, _ = translated(srt("one <b>two</b>", "three four."), "a.srt", FakeTranslator(script))
    assert text == srt("<b>eins zwei</b>", "<b>drei</b> vier.")


def test_a_cut_stays_in_the_sentence_that_it_was_in():
    script = {
        "No. All of us will go to our homes.": (
            "Nein, auf gar keinen Fall. Wir alle gehen zu uns nach Hause."
        )
    }
    text, _ = translated(
        srt("No. All of us will go", "to our homes."), "a.srt", FakeTranslator(script)
    )
    assert text == srt("Nein, auf gar keinen Fall. Wir alle gehen zu", "uns nach Hause.")


def test_a_language_without_spaces_is_cut_between_characters():
    translator = FakeTranslator({"we go home.": "我们现在回家。"})
    assert translated(srt("we go", "home."), "a.srt", translator)[0] == srt("我们现在", "回家。")


def test_a_translation_with_too_few_words_for_its_cues_is_made_cue_by_cue():
    text, result = translated(
        srt("of", "course."), "a.srt", FakeTranslator({"of course.": "Klar."})
    )
    assert text == srt("OF", "COURSE.")
    assert result.notes[0].startswith("Line 3: ")


def test_an_ellipsis_between_two_cues_stays_there():
    source = srt("we went...", "...to bed.")
    assert asked(source) == ["we went to bed."]
    assert translated(source, "a.srt")[0] == srt("WE WENT...", "...TO BED.")


@pytest.mark.parametrize(
    ("source", "texts"),
    [
        (srt("- Who?\n- I went", "home."), ["Who?", "I went home."]),
        (srt("- Yes. - No."), ["Yes.", "No."]),
        (srt("<i>- I went\n- Where?</i>"), ["I went", "Where?"]),
        (srt("I went", "- Where?"), ["I went", "Where?"]),
        (srt("ANNA: I went", "BOB: Where?"), ["I went", "Where?"]),
        (srt("<v A>I went", "<v A>home", "<v B>and?"), ["I went home", "and?"]),
        (srt("[door slams]\nI went", "home."), ["[door slams]", "I went home."]),
        (srt("♪ la la ♪", "♪ lo lo ♪"), ["la la", "lo lo"]),
        (srt("Ask Mr.", "Lee."), ["Ask Mr. Lee."]),
        (srt("I went", "home.", seconds_apart=5), ["I went", "home."]),
        (srt(*["on"] * 13), [" ".join(["on"] * 12), "on"]),
    ],
)
def test_speakers_sounds_and_cues_that_are_far_apart_are_not_joined(source, texts):
    assert asked(source) == texts
    assert translated(source, "a.srt")[0].upper() == source.upper()


def test_the_timestamps_of_words_keep_their_order():
    source = vtt("a <00:00.200> b <00:00.400> c")
    text, _ = translated(source, "a.vtt", FakeTranslator(otherwise=backwards))
    assert text == vtt("C <00:00.200> B <00:00.400> A")


def test_what_the_model_writes_cannot_pass_for_syntax():
    text, _ = translated(vtt("a."), "a.vtt", FakeTranslator({"a.": "x & y\n\n1 < 2 --> z"}))
    assert text == vtt("x &amp; y 1 &lt; 2 -> z")


@pytest.mark.parametrize(
    ("source", "name", "line"),
    [
        (srt("a", "b").replace("01,000 -->", "01,000 ->"), "a.srt", 6),
        (srt("a", "b").replace("\n\n2", "\n2").replace("01,900", "0x"), "a.srt", 5),
        (srt("a") + "2\nb\n", "a.srt", 6),
        ("Plain text.\n", "a.srt", 1),
        (srt("a"), "a.vtt", 1),
        (vtt("a", "b").replace("01.000", "01,000"), "a.vtt", 8),
        (vtt("a") + "stray text\n", "a.vtt", 7),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(source, name, line):
    with pytest.raises(UserError, match=f"Line {line} of {name} is not valid"):
        translated(source, name)


WORDS = st.sampled_from(["a", "long-word", "end.", "<i>so</i>", "<b>very much</b>", "- yes", "..."])
LINES = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)
CUES = st.lists(LINES, min_size=1, max_size=2).map("\n".join)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.lists(CUES, min_size=1, max_size=6),
    st.sampled_from([shout, backwards, careless, lambda text: "Kurz"]),
)
def test_no_cue_is_lost_left_empty_or_unbalanced_whatever_the_model_does(texts, model):
    text, _ = translated(vtt(*texts), "a.vtt", FakeTranslator(otherwise=model))
    cues = webvtt.from_string(text).captions
    assert [cue.start for cue in cues] == [cue.start for cue in webvtt.from_string(vtt(*texts))]
    for cue in cues:
        assert cue.text.strip()
        assert re.fullmatch("(<i></i>|<b></b>)*", "".join(re.findall("</?[ib]>", cue.raw_text)))
