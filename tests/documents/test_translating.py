import codecs
import gzip
import json

import pytest
from absl import flags

from tests.documents.fakes import FakeClient, FakeTranslator
from tf_introvnmt.cli import translate, translate_document
from tf_introvnmt.documents import translating
from tf_introvnmt.documents.document import MAX_DOCUMENT_BYTES
from tf_introvnmt.documents.translating import translate_content
from tf_introvnmt.errors import UserError

SAMPLES = {
    "a.po": '#: é.c\nmsgid "word"\nmsgstr ""\n',
    "a.xlf": '<xliff>\n<trans-unit id="é"><source>word</source></trans-unit>\n</xliff>\n',
    "a.json": '{\n"é": "word"\n}\n',
    "a.srt": "1\n00:00:01,000 --> 00:00:02,000\nword é\n",
    "a.vtt": "WEBVTT\n\né\n00:01.000 --> 00:02.000\nword\n",
}


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "en.json"
    path.write_text('["word"]')
    return path


def parsed(*arguments):
    values = flags.FlagValues()
    translate.define_flags(values)
    values(["translate", *arguments])
    return values


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", SAMPLES)
def test_a_bom_and_windows_line_ends_stay(name, encoding):
    def for_windows(text):
        return ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)

    plain = translate_content(FakeTranslator(), SAMPLES[name].encode(), name).content.decode()
    result = translate_content(FakeTranslator(), for_windows(SAMPLES[name]), name)
    assert "WORD" in plain
    assert result.content == for_windows(plain)


def test_another_encoding_must_be_named_and_becomes_utf_8():
    content = SAMPLES["a.srt"].encode("cp1252")
    with pytest.raises(UserError, match=r"Line 3 of a\.srt is not valid utf-8.*--encoding"):
        translate_content(FakeTranslator(), content, "a.srt")
    result = translate_content(FakeTranslator(), content, "a.srt", encoding="cp1252")
    assert result.content.endswith("WORD É\n".encode())


def test_each_distinct_text_is_translated_once_and_all_in_one_request():
    translator = FakeTranslator()
    translate_content(translator, b'["a", " a ", "b", "a"]', "en.json", beam_size=3)
    assert translator.requests == [["a", "b"]]
    assert translator.beam_size == 3


def test_a_long_document_is_translated_in_chunks():
    words = [f"word {number}" for number in range(40)]
    client = FakeClient()
    result = translate_content(client, json.dumps(words).encode(), "en.json", batch_size=1)
    assert list(map(len, client.requests)) == [16, 16, 8]
    assert json.loads(result.content) == [word.upper() for word in words]


def test_too_much_text_is_refused_before_any_is_translated():
    translator = FakeTranslator()
    with pytest.raises(UserError, match="has 7 characters to translate, and the limit here is 6"):
        translate_content(translator, b'["one", "four"]', "en.json", max_characters=6)
    assert translator.requests == []
    assert translate_content(translator, b'["one", "four"]', "en.json", max_characters=7).translated


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (lambda: b" " * (MAX_DOCUMENT_BYTES + 1), "a.json", "over 20,000,000 bytes"),
        (lambda: b"\xde\x12\x04\x95", "a.po", "a compiled gettext catalog"),
        (lambda: codecs.BOM_UTF16_LE + b"a", "a.srt", "not valid utf-16"),
        (lambda: b"\n", "a.srt", "is empty"),
        (lambda: b"text", "a.docx", "not named as a document"),
    ],
)
def test_what_is_no_document_is_refused(content, name, message):
    with pytest.raises(UserError, match=message):
        translate_content(FakeTranslator(), content(), name)


def test_a_server_takes_no_beam_size():
    with pytest.raises(UserError, match="server cannot change beam_size"):
        translate_content(FakeClient(), b"[]", "en.json", beam_size=2)


def test_files_may_be_packed(tmp_path):
    (tmp_path / "en.json.gz").write_bytes(gzip.compress(b'["word"]'))
    translating.translate_document(FakeClient(), tmp_path / "en.json.gz", tmp_path / "de.json.gz")
    assert gzip.decompress((tmp_path / "de.json.gz").read_bytes()) == b'["WORD"]'


def test_a_failure_leaves_the_old_output(source, tmp_path):
    def fail(text):
        raise UserError("The server is down.")

    output = tmp_path / "de.json"
    output.write_text("old")
    with pytest.raises(UserError, match="server is down"):
        translating.translate_document(FakeClient(otherwise=fail), source, output)
    assert output.read_text() == "old"
    assert set(tmp_path.iterdir()) == {source, output}


def test_the_input_is_refused_as_the_output_before_any_work(source):
    client = FakeClient()
    with pytest.raises(UserError, match="same file"):
        translating.translate_document(client, source, source)
    assert client.requests == []


def test_the_command_knows_a_document_by_its_ending():
    assert translate_document.is_document(parsed("--input=a.PO"))
    assert not translate_document.is_document(parsed("--input=a.jsonl"))
    assert not translate_document.is_document(parsed("--output=a.po"))


def test_the_command_writes_the_document_to_stdout_and_its_notes_to_stderr(source, capsys):
    translate_document.run(FakeTranslator(quality={"word": 0.1}), parsed(f"--input={source}"))
    printed = capsys.readouterr()
    assert printed.out == '["WORD"]'
    assert printed.err.splitlines() == [
        "Line 1 (0): The quality is low (0.10).",
        "Units translated: 1. Kept as they were: 0. Notes: 1.",
    ]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--n_best=2", "--n_best applies to lines"),
        ("--format=jsonl", "--format applies to lines"),
        ("--output=de.po", r"is a \.json document, and no \.po file"),
        ("--encoding=nonsense", "not a text encoding"),
    ],
)
def test_a_flag_that_does_not_fit_a_document_is_refused(source, flag, message):
    with pytest.raises(UserError, match=message):
        translate_document.check_flags(parsed(f"--input={source}", flag))


def test_a_template_may_become_a_catalog_and_its_damage_is_found_without_a_model(tmp_path):
    (tmp_path / "a.pot").write_text('msgid "a"\n')
    values = parsed(f"--input={tmp_path}/a.pot", f"--output={tmp_path}/de.po")
    with pytest.raises(UserError, match=r"Line 1 of .* is not valid PO"):
        translate_document.check_flags(values)
