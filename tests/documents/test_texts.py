import json

import pyicumessageformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents.fakes import FakeTranslator, backwards, careless, shout, translated
from tf_introvnmt.documents import texts


def message(text, translator=None):
    """The translation of one message, and its notes."""
    content, result = translated(json.dumps([text]), "en.json", translator)
    return json.loads(content)[0], " ".join(result.notes)


@pytest.mark.parametrize(
    "code", ["%name%", "%@", "%1", "$user", "$NAME$", "$1", "@:common.app", "{}", "%Y", "<0/>"]
)
def test_a_placeholder_that_the_model_does_not_know_is_hidden_from_it(code):
    translator = FakeTranslator({"See <x1/> now": "<x1/> jetzt sehen"})
    assert message(f"See {code} now", translator) == (f"{code} jetzt sehen", "")


@pytest.mark.parametrize(
    ("text", "shown", "quoted", "code"),
    [
        ("See $user now", "See <x1/> now", "<x1/>", "$user"),
        ("See %s of %d", "See <x1/> of <x2/>", "<x2/>", "%d"),
        ("{a, select, other {Pay {sum, number} now}}", "Pay <x1/> now", "<x1/>", "{sum, number}"),
        ("See $user at 12", "See <x1/> at 12", "12", "12"),
    ],
)
def test_a_note_quotes_the_code_that_the_file_has(text, shown, quoted, code):
    translator = FakeTranslator(warnings={shown: [f'The model left out "{quoted}".']})
    assert f'The model left out "{code}".' in message(text, translator)[1]


def test_numbered_tags_are_shown_to_the_model_as_a_pair():
    translator = FakeTranslator({"Read <g1>this</g1>": "<g1>Das</g1> lesen"})
    assert message("Read <0>this</0>", translator) == ("<0>Das</0> lesen", "")


@pytest.mark.parametrize(
    "wrong", ["<b>Hallo</b>", "<b>Hallo</b> {name} {name}", "</b>Hallo<b> {name}", "<b></b>{name}"]
)
def test_a_translation_with_other_codes_is_made_again_in_pieces(wrong):
    text, notes = message(" <b>Hi</b> to {name}\n", FakeTranslator({"<b>Hi</b> to {name}": wrong}))
    assert text == " <b>HI</b> TO {name}\n"
    assert texts.IN_PIECES in notes


def test_an_empty_translation_is_not_used():
    assert message("Hello", FakeTranslator({"Hello": " "})) == (
        "Hello",
        f"Line 1 (0): {texts.UNTRANSLATED}",
    )


@pytest.mark.parametrize("text", ["", "12.5%", "%d/%m/%Y", "https://a.org/b%C3%A9", "&nbsp;{a}"])
def test_a_text_without_words_is_copied(text):
    translator = FakeTranslator()
    assert message(text, translator) == (text, "")
    assert translator.asked == []


def test_a_text_over_the_limit_is_copied_with_a_note():
    text = "a" * (texts.MAX_TEXT_CHARACTERS + 1)
    assert message(text) == (text, f"Line 1 (0): {texts.TOO_LONG}")


def test_alternatives_between_bars_are_translated_apart():
    translator = FakeTranslator(otherwise=backwards)
    assert message("no car | {n} big cars", translator)[0] == "CAR NO | CARS BIG {n}"


def test_each_branch_of_a_plural_is_a_whole_sentence_with_a_number_of_its_form():
    script = {
        "Delete no file?": "Ничего?",
        "Delete 1 file?": "Удалить 1 файл?",
        "Delete 2 files?": "Удалить 2 файла?",
        "Delete 5 files?": "Удалить 5 файлов?",
        "Delete <x1/> files?": "Удалить <x1/> файла?",  # "other" is for fractions alone
    }
    source = "Delete {n, plural, =0 {no file} one {# file} other {# files}}?"
    assert message(source, FakeTranslator(script, ("en", "ru")))[0] == (
        "{n, plural, =0 {Ничего?} one {Удалить # файл?} few {Удалить # файла?} "
        "many {Удалить # файлов?} other {Удалить # файла?}}"
    )


@pytest.mark.parametrize(
    ("source", "language", "expected"),
    [
        (
            "{g, select, female {she} other {they}} left {d, date, short}",
            "de",
            "{g, select, female {SHE LEFT {d, date, short}} other {THEY LEFT {d, date, short}}}",
        ),
        (
            "{n, plural, one {a dog} other {# dogs}}",
            "ru",  # its "one" serves 21 too
            "{n, plural, one {# DOGS} few {# DOGS} many {# DOGS} other {# DOGS}}",
        ),
        (
            "{n, plural, one {a dog} other {# dogs}}",
            "ja",
            "{n, plural, one {A DOG} other {# DOGS}}",
        ),
        (
            "{n, plural, other {# x}} in {m, plural, other {# y}}",
            "ja",
            "{n, plural, other {{m, plural, other {{n, number} X IN # Y}}}}",
        ),
        (
            "{n, plural, offset:1 other {# x}} by {g, select, other {y}}",
            "ja",
            "{n, plural, offset:1 other {{g, select, other "
            "{{n, plural, offset:1 other {#}} X BY Y}}}}",
        ),
        (
            "It's '{'no'}' #1 {n, plural, other {#}}",
            "ja",
            "{n, plural, other {IT'S '{'no'}' '#'1 #}}",
        ),
    ],
)
def test_an_icu_message_keeps_its_meaning(source, language, expected):
    assert message(source, FakeTranslator(languages=("en", language))) == (expected, "")


def test_an_apostrophe_before_an_argument_is_doubled_in_a_file_of_icu_messages():
    source = json.dumps(["of {name}", "{g, select, other {}}"])
    text, _ = translated(source, "en.json", FakeTranslator({"of {name}": "d'{name}"}))
    assert json.loads(text)[0] == "d''{name}"


@pytest.mark.parametrize(
    "source",
    [
        "{n, plural, one {a dog}",
        "{a, select, x {b} other {c}}" * 9,
        "{a, select, other {c}}" * 2000,
        "{a, select, other {" * 500 + "c" + "}}" * 500,
    ],
    ids=["unclosed", "many branches", "many choices", "deep"],
)
def test_an_icu_message_that_cannot_be_taken_is_copied_with_a_note(source):
    text, notes = message(source)
    assert text == source
    assert "ICU message is not translated" in notes


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.text("ab'{}# ", max_size=12).map(lambda text: f"x{text}x"))
def test_an_icu_parser_reads_back_just_what_the_model_wrote(written):
    text, notes = message(
        "{n, plural, other {word}}", FakeTranslator({"word": written}, ("en", "ja"))
    )
    (choice,) = pyicumessageformat.Parser().parse(text)
    # Braces around a name would be a placeholder that the source does not have.
    assert choice["options"]["other"] == (["word"] if notes else [written])


CODES = ["%s", "%d", "{a}", "{{ b }}", "%c%", "<br>", "<x1/>", "$1", "<i>", "</i>"]


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.lists(st.sampled_from([*CODES, "the", "dog"])), st.sampled_from([shout, backwards, careless])
)
def test_every_code_survives_whatever_the_model_does(words, model):
    text, _ = message(" ".join(words), FakeTranslator(otherwise=model))
    for code in CODES:
        assert text.count(code) == words.count(code)
    assert [word for word in text.split() if word in ("%s", "%d")] == [
        word for word in words if word in ("%s", "%d")
    ]
