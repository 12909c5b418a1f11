import io
import shutil
import subprocess

import pytest
from babel.messages.pofile import escape, read_po
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents.fakes import FakeClient, FakeTranslator, backwards, careless, shout, translated
from tf_introvnmt.documents.translating import translate_content
from tf_introvnmt.errors import UserError

HEADER = r"""msgid ""
msgstr ""
"Language: de\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"

"""
TEMPLATE_HEADER = r"""#, fuzzy
msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

"""


def entry(source, flag="", plural=None):
    lines = [f"#, {flag}"] * bool(flag) + [f"msgid {escape(source)}"]
    if plural is None:
        return "\n".join([*lines, 'msgstr ""\n\n'])
    return "\n".join([*lines, f"msgid_plural {escape(plural)}", 'msgstr[0] ""\nmsgstr[1] ""\n\n'])


def only_message(text):
    _, message = read_po(io.StringIO(text))
    return message


def test_only_the_empty_entries_change():
    kept = (
        '# By Anna.\nmsgctxt "menu"\nmsgid "Open"\nmsgstr "Öff"\n  "nen"\n\n'
        '#, fuzzy\n#| msgid "Shut"\nmsgid "Close"\nmsgstr "Zu"\n\n'
        '#, c-format\n#~ msgid "Old"\n#~ msgstr ""\n\n'
    )
    new = '#. A button.\n#: a.c:1 b.c\n{}msgid "Open"\nmsgstr "{}"\n\n#~ msgid "a"\n#~ msgstr "b"\n'
    text, result = translated(HEADER + kept + new.format("", ""), "de.po")
    assert text == HEADER + kept + new.format("#, fuzzy\n", "OPEN")
    assert (result.translated, result.kept, result.notes) == (1, 2, [])


def test_a_finished_catalog_is_copied_and_the_model_is_not_asked():
    content = b'msgid "a"\r\nmsgstr "b"\n'
    translator = FakeTranslator()
    assert translate_content(translator, content, "de.po").content == content
    assert translator.requests == []


def test_a_template_gets_the_plural_forms_of_the_target_each_from_a_number_that_takes_it():
    script = {"1 file": "1 файл", "2 files": "2 файла", "5 files": "5 файлов"}
    source = TEMPLATE_HEADER + entry("%d file", "c-format", "%d files")
    text, result = translated(source, "app.pot", FakeTranslator(script, ("en", "ru")))
    assert '"Language: ru\\n"' in text
    assert only_message(text).string == ("%d файл", "%d файла", "%d файлов")
    assert result.notes == []


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("de", ("ONE FILE", "%d FILES")),
        ("ru", ("%d FILES", "%d FILES", "%d FILES")),  # its first form serves 21 too
        ("ja", ("%d FILES",)),
    ],
)
def test_a_singular_without_its_count_serves_only_a_form_that_is_for_one_alone(language, forms):
    source = TEMPLATE_HEADER + entry("One file", "c-format", "%d files")
    text, _ = translated(source, "app.pot", FakeTranslator(languages=("en", language)))
    assert only_message(text).string == forms


def test_a_count_that_the_model_spells_out_is_translated_again_as_a_placeholder():
    script = {"%(who)s has 1 dog": "%(who)s hat einen Hund"}
    source = HEADER + entry("%(who)s has %(k)s dog", "python-format", "%(who)s has %(k)s dogs")
    text, _ = translated(source, "de.po", FakeTranslator(script))
    assert only_message(text).string == ("%(who)s HAS %(k)s DOG", "%(who)s HAS %(k)s DOGS")


def test_a_half_done_plural_keeps_the_form_that_it_has():
    source = HEADER + 'msgid "dog"\nmsgid_plural "dogs"\nmsgstr[0] "Hund"\nmsgstr[1] ""\n'
    message = only_message(translated(source, "de.po")[0])
    assert message.string == ("Hund", "DOGS")
    assert message.fuzzy


@pytest.mark.parametrize(
    ("flag", "source", "expected", "is_noted"),
    [
        ("c-format", "%s calls %s", "%2$s CALLS %1$s", False),
        ("c-format", "%s has 5%% of %.2f", "%2$.2f OF 5%% HAS %1$s", False),
        ("c-format", "%<PRIu64> by %s: %m", "%m %2$s: BY %1$<PRIu64>", False),
        ("c-format", "%*d by %s", "%*d BY %s", True),
        ("python-format", "%s has %d", "%s HAS %d", True),
        ("python-format", "%(a)s has %(b)d", "%(b)d HAS %(a)s", False),
        ("python-brace-format", "{a} has {b}", "{b} HAS {a}", False),
    ],
)
def test_placeholders_that_change_places_still_get_their_arguments(
    flag, source, expected, is_noted
):
    translator = FakeTranslator(otherwise=backwards)
    text, result = translated(HEADER + entry(source, flag), "de.po", translator)
    assert only_message(text).string == expected
    assert bool(result.notes) == is_noted


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        ("c-format", '%2$d mal <a href="%1$s">hier</a>'),
        ("python-format", '<a href="%s">HERE</a> %d TIMES'),
    ],
)
def test_a_placeholder_inside_a_tag_keeps_its_argument_too(flag, expected):
    translator = FakeTranslator({"<g1>here</g1> <x2/> times": "<x2/> mal <g1>hier</g1>"})
    text, _ = translated(HEADER + entry('<a href="%s">here</a> %d times', flag), "a.po", translator)
    assert only_message(text).string == expected


def test_a_number_of_the_text_is_not_taken_for_the_sample_of_its_count():
    translator = FakeTranslator({"1 dog in room 1": "ein Hund in Raum 1"})
    source = HEADER + entry("%d dog in room 1", "c-format", "%d dogs in room 1")
    assert only_message(translated(source, "a.po", translator)[0]).string[0] == "%d DOG IN ROOM 1"


def test_a_warning_and_a_low_quality_become_comments_that_stay_on_their_lines():
    translator = FakeTranslator(quality={"Open": 0.2}, warnings={"Open": ('See\nmsgid "x".',)})
    text, result = translated(HEADER + "#: a.c:1\n" + entry("Open"), "de.po", translator)
    assert only_message(text).user_comments == [
        'introvnmt: See msgid "x".',
        "introvnmt: The quality is low (0.20).",
    ]
    assert result.notes == ['Line 8: See msgid "x". The quality is low (0.20).']


def test_a_legacy_charset_becomes_utf_8():
    source = HEADER.replace("UTF-8", "ISO-8859-1") + entry("Café")
    result = translate_content(FakeTranslator({"Café": "Кафе"}), source.encode("latin-1"), "a.po")
    assert read_po(io.BytesIO(result.content))["Café"].string == "Кафе"


def test_an_empty_catalog_in_the_source_language_is_a_template():
    text, _ = translated(HEADER.replace(": de", ": en") + entry("Open"), "en.po")
    assert '"Language: de\\n"' in text


def test_a_catalog_for_another_language_is_refused():
    with pytest.raises(UserError, match=r"declares fr_CA as its target language, .* en to de"):
        translated(HEADER.replace(": de", ": fr_CA") + entry("Open"), "fr.po")


def test_plural_forms_that_are_a_guess_get_a_note():
    _, result = translated(entry("dog", plural="dogs"), "app.pot", FakeClient())
    assert "Plural-Forms is a guess" in result.notes[0]


def test_an_entry_with_an_octal_escape_is_left_for_a_person():
    source = HEADER + 'msgid "\\033[1mBold"\nmsgstr ""\n'
    text, result = translated(source, "de.po")
    assert text == source
    assert result.notes[0].startswith("Line 7: ")


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ('msgid "a\nmsgstr ""\n', 7, "lacks a quote"),
        ('msgid "a"\nmsgid "b"\nmsgstr ""\n', 8, "msgstr or msgid_plural is expected"),
        ('msgid "a"\n', 7, "msgstr or msgid_plural is expected"),
        ('msgstr "a"\n', 7, "msgid is expected"),
        ('msgid "a"\nmsgid_plural "b"\nmsgstr ""\n', 9, r"msgstr\[0\] is expected"),
        (entry("a") * 2, 10, "line 7 has the same msgid"),
        ("<<<<<<< HEAD\n", 7, "keyword"),
    ],
)
def test_a_damaged_catalog_is_refused_with_its_line(body, line, cause):
    with pytest.raises(UserError, match=f"Line {line} of de.po is not valid PO .*{cause}"):
        translated(HEADER + body, "de.po")


def test_a_plural_rule_that_cannot_be_computed_is_refused():
    with pytest.raises(UserError, match="Plural-Forms cannot be read"):
        translated(HEADER.replace("n != 1", "n / 0") + entry("a", plural="b"), "de.po")


WORDS = ["file", "the", "\n", '"', "\\", "<b>new</b>", "&amp;", "2"]
PLACEHOLDERS = {
    "c-format": ["%s", "%d", "%5.2f", "%lu", "%%", "% d", "%*s", "%m", '<a href="%s">b</a>'],
    "python-format": ["%s", "%d", "%r", "%%"],
    "python-brace-format": ["{a}", "{0}", "{b:d}", "{{", "}}"],
}


@st.composite
def entries(draw):
    flag = draw(st.sampled_from(list(PLACEHOLDERS)))
    source = " ".join(draw(st.lists(st.sampled_from(WORDS + PLACEHOLDERS[flag]), min_size=1)))
    if draw(st.booleans()):
        count = "{n}" if "brace" in flag else "%d"
        return entry(f"{draw(st.sampled_from([count, 'A']))} {source}", flag, f"{count} s{source}")
    return entry(source, flag)


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext is not installed")
@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(
    st.lists(entries(), min_size=1),
    st.sampled_from([shout, backwards, careless, lambda text: ""]),
    st.sampled_from(["de", "fr", "ru", "ar", "ja"]),
)
def test_msgfmt_accepts_the_output_whatever_the_model_does(drawn, model, language):
    distinct = (each.replace("msgid ", f'msgctxt "{i}"\nmsgid ') for i, each in enumerate(drawn))
    source = TEMPLATE_HEADER + "".join(distinct)
    _, result = translated(source, "a.pot", FakeTranslator((), ("en", language), otherwise=model))
    command = ["msgfmt", "--check", "--use-fuzzy", "--output-file=-", "-"]
    checked = subprocess.run(command, input=result.content, capture_output=True)
    assert checked.returncode == 0, checked.stderr.decode()
    assert result.translated == len(drawn)
