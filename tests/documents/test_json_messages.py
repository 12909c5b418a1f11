import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents.fakes import FakeTranslator, translated
from tf_introvnmt.errors import UserError


def test_all_but_the_strings_stays_as_it_is_spelt():
    source = (
        '{\n\t"menu" : {"open":"%s", "n": [1.50, 1E3, null, true, "%s"]},\n'
        '  "$schema": "a schema", "@menu": {"description": "kept"},\n'
        '  "menu": "https:\\/\\/a.org", "a \\"key\\": {": "%s"}'
    )
    text, result = translated(source % ("open", "dog", 'say \\"hi\\"'), "en.json")
    assert text == source % ("OPEN", "DOG", 'SAY \\"HI\\"')
    assert (result.translated, result.kept) == (3, 3)


def test_a_file_that_escapes_all_but_ascii_goes_on_doing_so():
    assert translated('["caf\\u00e9"]', "en.json")[0] == '["CAF\\u00c9"]'
    assert translated('["café"]', "en.json")[0] == '["CAFÉ"]'


def test_of_a_record_as_chrome_writes_it_only_the_message_is_translated():
    record = {"message": "hi", "description": "a greeting", "placeholders": {"a": {"example": "b"}}}
    text, _ = translated(json.dumps({"hello": record}), "messages.json")
    assert json.loads(text) == {"hello": record | {"message": "HI"}}


def test_a_description_among_ordinary_messages_is_translated():
    source = json.dumps({"error": {"message": "a", "description": "b"}, "title": "c"})
    assert json.loads(translated(source, "en.json")[0])["error"]["description"] == "B"


def test_a_plural_form_that_a_key_names_is_translated_with_a_number_of_that_form():
    source = json.dumps({"dog_one": "{{count}} dog", "dog_other": "{{count}} dogs"})
    text, _ = translated(
        source, "en.json", FakeTranslator({"1 dog": "1 Hund", "2 dogs": "2 Hunde"})
    )
    assert json.loads(text) == {"dog_one": "{{count}} Hund", "dog_other": "{{count}} Hunde"}


def test_a_note_names_the_line_and_the_path():
    source = '{"a": "fine",\n "b": ["fine",\n {"c": "poor"}]}'
    _, result = translated(source, "en.json", FakeTranslator(quality={"poor": 0.49}))
    assert result.notes == ["Line 3 (b.1.c): The quality is low (0.49)."]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('{\n"a": "b"\n"c": "d"}', "Line 3 of en.json is not valid JSON"),
        ("[" * 101 + "]" * 101, "over 100 levels"),
        ("[" * 100_000, "over 100 levels"),
    ],
    ids=["comma", "deep", "deeper"],
)
def test_a_damaged_file_is_refused(source, message):
    with pytest.raises(UserError, match=message):
        translated(source, "en.json")


TEXTS = st.text('ab "\\\n,:[]é')
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner)
)


def in_capitals(value):
    if isinstance(value, dict):
        return {key: in_capitals(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(in_capitals, value))
    return value.upper() if isinstance(value, str) else value


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(VALUES, st.sampled_from([None, 2, "\t"]))
def test_every_string_and_nothing_else_is_translated(value, indent):
    text, _ = translated(json.dumps(value, indent=indent, ensure_ascii=False), "en.json")
    assert text == json.dumps(in_capitals(value), indent=indent, ensure_ascii=False)
