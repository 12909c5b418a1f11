import pytest
from lxml import etree

from tests.documents.fakes import FakeClient, FakeTranslator, backwards, careless, translated
from tf_introvnmt.documents.translating import translate_content
from tf_introvnmt.errors import UserError

REVIEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


def version_1(units, languages='source-language="en-US" target-language="de-DE"'):
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<!-- From a tool. -->\n'
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">\n'
        f"<file {languages}><body>\n{units}\n</body></file></xliff>\n"
    )


def version_2(units, languages='srcLang="en" trgLang="de"'):
    return (
        f'<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" {languages}>\n'
        f'<file id="f">{units}</file></xliff>'
    )


def unit(source, rest=""):
    return f'<trans-unit id="1"><source>{source}</source>{rest}</trans-unit>'


def test_a_target_is_put_after_its_source_and_all_else_stays():
    source = """<trans-unit id="a" resname="b">
      <source>Fish &amp; chips</source>%s
      <!-- A comment. --><note><![CDATA[<kept>]]></note>
    </trans-unit>"""
    text, _ = translated(version_1(source % ""), "de.xlf")
    assert text == version_1(source % f"\n      <target {REVIEW}>FISH &amp; CHIPS</target>")


@pytest.mark.parametrize(
    "units",
    [
        unit("Open", "<target>Auf</target>"),
        unit("OK then", "<target>OK then</target>"),
        unit("Open", '<target state="new">Auf</target>'),
        unit("Open", '<target state="final"/>'),
        '<trans-unit id="1" approved="yes"><source>Open</source></trans-unit>',
        f'<group translate="no">{unit("Open")}</group>',
    ],
)
def test_a_translated_or_locked_unit_stays(units):
    text, result = translated(version_1(units + unit("New")), "de.xlf")
    assert units in text
    assert (result.translated, result.kept) == (1, 1)


@pytest.mark.parametrize("target", ["<target/>", '<target state="new">Open</target>'])
def test_a_target_that_only_holds_a_place_is_filled(target):
    text, _ = translated(version_1(unit("Open", target)), "de.xlf")
    assert unit("Open", f"<target {REVIEW}>OPEN</target>") in text


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ('<g id="1" ctype="bold">', "</g>"),
        ('<bpt id="1">&lt;b&gt;</bpt>', '<ept id="1">&lt;/b&gt;</ept>'),
        ('<bx id="1" rid="r"/>', '<ex id="2" rid="r"/>'),
        ('<x id="START_BOLD_TEXT"/>', '<x id="CLOSE_BOLD_TEXT"/>'),
    ],
)
def test_inline_codes_move_with_their_words(start, end):
    name = '<ph id="3">%name</ph>'
    translator = FakeTranslator({"Call <g1>me</g1> <x2/>.": "<x2/> ruft <g1>mich</g1>."})
    text, _ = translated(version_1(unit(f"Call {start}me{end} {name}.")), "de.xlf", translator)
    assert f"<target {REVIEW}>{name} ruft {start}mich{end}.</target>" in text


def test_a_protected_span_and_a_tag_that_is_only_text_stay_what_they_are():
    content = '%s &lt;x1/&gt; <mrk mtype="protected">Acme</mrk>'
    text, _ = translated(version_1(unit(content % "use")), "de.xlf")
    assert f"{REVIEW}>{content % 'USE'}</target>" in text


def test_the_edges_of_spans_that_overlap_keep_their_order():
    source = '<bx id="1"/> a <bx id="2"/> b <ex id="1"/> c <ex id="2"/>'
    translator = FakeTranslator({"<g1> a <x2/> b </g1> c <x3/>": "<x3/> c <g1> a <x2/> b </g1>"})
    text, _ = translated(version_1(unit(source)), "de.xlf", translator)
    assert '><bx id="2"/> c <bx id="1"/> a <ex id="2"/> b <ex id="1"/></target>' in text


def test_a_model_that_loses_the_codes_cannot_damage_the_file():
    source = version_1(unit('a <g id="1">b <x id="2"/></g>'))
    _, result = translated(source, "de.xlf", FakeTranslator(otherwise=careless))
    target = etree.fromstring(result.content).find(".//{*}target")
    assert target.find("{*}g/{*}x") is not None
    assert target.text == 'A 5% {"\\ <& --> '
    assert "in pieces" in target.getnext().text


def test_a_line_break_that_only_lays_out_the_xml_does_not_end_a_sentence():
    translator = FakeTranslator()
    kept = '<trans-unit id="2" xml:space="preserve"><source>c\n  d</source></trans-unit>'
    translated(version_1(unit("a\n    b") + kept), "de.xlf", translator)
    assert translator.asked == ["a b", "c\n  d"]


def test_the_segments_of_a_paragraph_are_translated_one_by_one():
    marks = '<mrk mtype="seg" mid="1">%s</mrk> <mrk mtype="seg" mid="2">%s</mrk>'
    segmented = f"<seg-source>{marks % ('a', 'b')}</seg-source>"
    begun = f"<target>{marks % ('done', '')}</target>"
    text, result = translated(
        version_1(unit("a b", segmented) + unit("a b", segmented + begun)), "a.xlf"
    )
    assert f"{segmented}<target {REVIEW}>{marks % ('A', 'B')}</target>" in text
    assert f"{segmented}<target {REVIEW}>{marks % ('done', 'B')}</target>" in text
    assert (result.translated, result.kept) == (3, 1)


def test_version_2_gets_its_state_its_notes_and_its_target_language():
    data = '<originalData><data id="d">%s</data></originalData>'
    source = '<source>a <pc id="1">b</pc> <ph id="2" dataRef="d"/></source>'
    final = '<segment state="final"><source>c</source></segment>'
    translator = FakeTranslator(
        otherwise=backwards, warnings={"a <g1>b</g1> <x2/>": ("<Look>\0.",)}
    )
    units = f'<unit id="u">{data}<segment>{source}</segment>{final}</unit>'
    text, result = translated(version_2(units, 'srcLang="en"'), "a.xliff", translator)
    assert text == version_2(
        f'<unit id="u"><notes><note category="introvnmt">&lt;Look&gt;\\x00.</note></notes>{data}'
        f'<segment state="translated" subState="introvnmt:needs-review">{source}'
        f'<target><ph id="2" dataRef="d"/> <pc id="1">B</pc> A</target></segment>{final}</unit>'
    )
    assert result.notes[0].startswith("Line 2 (unit u): ")


def test_a_target_language_that_a_server_does_not_tell_gets_a_note():
    source = version_2('<unit id="u"><segment><source>a</source></segment></unit>', 'srcLang="en"')
    text, result = translated(source, "a.xlf", FakeClient())
    assert 'trgLang="und"' in text
    assert "Set trgLang" in result.notes[0]


def test_an_icu_message_may_hold_inline_codes():
    text, _ = translated(version_1(unit('{N, plural, other {<x id="N"/> dogs}}')), "de.xlf")
    assert '>{N, plural, one {<x id="N"/> DOGS} other {<x id="N"/> DOGS}}</target>' in text


def test_a_legacy_encoding_becomes_utf_8():
    source = version_1(unit("Café")).replace("utf-8", "windows-1252").encode("cp1252")
    result = translate_content(FakeTranslator({"Café": "Кафе"}), source, "de.xlf")
    assert etree.fromstring(result.content).findtext(".//{*}target") == "Кафе"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (version_1(unit("a <g>")), "Line 5 of a.xlf is not valid XML"),
        (version_1('<trans-unit id="1"/>'), "Line 5 .* <source> is missing"),
        ("<html/>", "root is <html>"),
        ('<!DOCTYPE xliff [<!ENTITY a "b">]><xliff>&a;</xliff>', "Line 1 .* entities"),
        ("<xliff>" + "<group>" * 300 + "</group>" * 300 + "</xliff>", "Line 1 .* depth"),
        (version_1(unit("a"), 'source-language="fr"'), "declares fr as its source language"),
        (version_2("", 'srcLang="en" trgLang="it"'), "declares it as its target language"),
    ],
    ids=["unclosed", "no source", "html", "entity", "deep", "source", "target"],
)
def test_a_file_that_is_damaged_or_for_other_languages_is_refused(source, message):
    with pytest.raises(UserError, match=message):
        translated(source, "a.xlf")


def test_an_outside_dtd_is_not_read(tmp_path):
    dtd = tmp_path / "own.dtd"
    dtd.write_text('<!ENTITY word "expanded">')
    source = f'<!DOCTYPE xliff SYSTEM "{dtd}">\n<xliff>{unit("a &word;")}</xliff>'
    assert f"{REVIEW}>A &word;</target>" in translated(source, "a.xlf")[0]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ('<ph id="7">%s</ph>', "%s"),
        ('<x id="7" equiv-text="{{user}}"/>', "{{user}}"),
        ('<x id="7"/>', "<x id=7>"),
    ],
)
def test_a_note_names_an_inline_code_as_the_file_has_it(code, name):
    translator = FakeTranslator(warnings={"See <x1/> now": ['The model left out "<x1/>".']})
    _, result = translated(version_1(unit(f"See {code} now")), "de.xlf", translator)
    assert f'The model left out "{name}".' in " ".join(result.notes)
