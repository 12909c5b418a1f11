"""The documents that the page sends, translated by a stand-in model."""

import base64
import gzip
import json
from types import SimpleNamespace

import pytest

from tests.serving.shouter import Shouter
from tf_introvnmt.serving.preview.app import create_app
from tf_introvnmt.serving.preview.prediction import SLICE_BYTES
from tf_introvnmt.serving.preview.uploads import (
    MAX_FILE_BYTES,
    MAX_TEXT_CHARACTERS,
    translated_name,
)
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES

XLIFF = """<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">
<file original="menu" datatype="plaintext" source-language="en" target-language="{}"><body>
<trans-unit id="1"><source>a dog</source></trans-unit>
</body></file></xliff>"""


@pytest.fixture
def shouter():
    shouter = Shouter()
    parts = SimpleNamespace(has_z=False)
    shouter.manifest = SimpleNamespace(parts=parts, functions=None, languages=("en", "de"))
    return shouter


@pytest.fixture
def upload(shouter):
    client = create_app(shouter.servable, "introvnmt").test_client()
    return lambda name, content: client.post(
        "/page/document", query_string={"name": name}, data=content
    )


def content_of(response):
    return base64.b64decode(response.json["content"]).decode()


@pytest.mark.parametrize(
    ("name", "content", "wanted"),
    [
        ("a.po", 'msgid "a dog"\nmsgstr ""\n', '#, fuzzy\nmsgid "a dog"\nmsgstr "A DOG"\n'),
        ("a.xlf", XLIFF.format("de"), ">A DOG</target>"),
        ("a.json", '{"pets": {"dog": "a dög"}}', '{"pets": {"dog": "A DÖG"}}'),
        ("a.srt", "1\r\n00:00:01,000 --> 00:00:02,000\r\na dog\r\n", "00:00:02,000\r\nA DOG\r\n"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\na dog\n", "02.000\nA DOG\n"),
    ],
    ids=["PO", "XLIFF", "JSON", "SRT", "VTT"],
)
def test_each_format_comes_back_translated(name, content, wanted, upload):
    response = upload(name, content)
    assert wanted in content_of(response)
    assert response.json["translated"] == 1


def test_the_model_gets_bounded_batches_and_each_text_keeps_its_place(shouter, upload):
    menu = {
        f"key{number}": f"item {number} " + "x" * (number * 7 % 300 + 1) for number in range(90)
    }
    response = upload("menu.json", json.dumps(menu))
    assert json.loads(content_of(response)) == {key: text.upper() for key, text in menu.items()}
    assert all(len("".join(call)) <= SLICE_BYTES for call in shouter.calls)


def test_a_translation_of_low_quality_gets_a_note_with_its_line(shouter, upload):
    shouter.manifest.parts.has_z = True
    quality = {"a good dog": 0.9, "a cat": 0.1}
    shouter.qualities = lambda sources, _: [[quality[source]] for source in sources]
    # The key is half of a surrogate pair, which JSON can spell and UTF-8 cannot.
    (note,) = upload("menu.json", '{"dog": "a good dog",\n"\\ud800": "a cat"}').json["notes"]
    assert note.startswith("Line 2")
    assert note.endswith("The quality is low (0.10).")


@pytest.mark.parametrize(
    ("name", "codes", "wanted"),
    [
        ("menu.json", ("en", "de"), "menu.de.json"),
        ("film.2.en.srt", ("en", "de"), "film.2.de.srt"),
        ("en.json", ("en", "pt_BR"), "pt-BR.json"),
        ("messages.pot", ("en", "de"), "messages.de.po"),
        ("en.json", None, "en.translated.json"),
    ],
)
def test_the_download_is_named_for_the_target_language(name, codes, wanted):
    assert translated_name(name, codes) == wanted


def test_a_name_loses_its_folders_and_reaches_no_header(upload):
    response = upload('../../a"\r\nX-Name: b.json', '{"dog": "a dog"}')
    assert response.json["name"] == 'a"\r\nX-Name: b.de.json'
    assert response.mimetype == "application/json"
    assert "X-Name" not in str(response.headers)


MANY_TEXTS = [
    f"dog {number} ".ljust(1000, "x") for number in range(MAX_TEXT_CHARACTERS // 1000 + 1)
]
LONG_TEXT = "a dog ".ljust(MAX_ROW_BYTES + 1, "x")
REFUSALS = {
    "no name": ("", "{}", 400, "Give the file's 'name'"),
    "other format": ("a.docx", "a dog", 400, "ends in one of .po"),
    "empty": ("a.po", " \n", 400, "a.po is empty"),
    "damaged": ("a.json", '{\n"dog": ', 400, "Line 2 of a.json is not valid JSON"),
    "not UTF-8": ("a.json", '{"dog": "dög"}'.encode("cp1252"), 400, "Save the file as UTF-8"),
    "packed": ("a.json.gz", gzip.compress(b'{"dog": "a dog"}'), 400, "Unpack it"),
    "other language": ("a.xlf", XLIFF.format("fr"), 400, "declares fr as its target"),
    "large file": ("a.json", "{}".ljust(MAX_FILE_BYTES + 1), 413, "a.json is over 2,000,000 bytes"),
    "much text": ("a.json", json.dumps(MANY_TEXTS), 400, "the limit here is 250,000"),
    "long text": ("a.json", json.dumps([LONG_TEXT]), 413, "The text that begins 'a dog"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_bad_file_is_refused_with_the_reason_before_any_work(case, shouter, upload):
    name, content, status, reason = REFUSALS[case]
    response = upload(name, content)
    assert (response.status_code, shouter.calls) == (status, [])
    assert reason in response.json["error"]
    assert upload("a.json", '{"dog": "a dog"}').status_code == 200


def test_a_file_of_the_stated_size_is_taken(upload):
    assert upload("a.json", '{"dog": "a dog"}'.ljust(MAX_FILE_BYTES)).json["translated"] == 1
