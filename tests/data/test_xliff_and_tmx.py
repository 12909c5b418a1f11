"""Translators' files give the finished segments, with their placeholders."""

import pytest

from tests.data.corpus_files import EN_DE, tmx, xliff_1, xliff_2
from tf_introvnmt.data.readers import xml_units
from tf_introvnmt.data.readers.pairs import read_pairs

DONE = "<source>Done.</source><target>Fertig.</target>"


@pytest.fixture
def read(save):
    return lambda content: list(read_pairs(save("a.xml", content), EN_DE))


def segment(mid, text):
    return f'<mrk mtype="seg" mid="{mid}">{text}</mrk>'


def paragraph(sources, targets, more=""):
    whole = "".join(segment(mid, text) for mid, text in enumerate(sources))
    parts = "".join(segment(mid, text) for mid, text in targets.items())
    source = f"<source>All.</source><seg-source><g>{whole}</g></seg-source>"
    return f"{source}<target>{parts}</target>{more}"


def test_segments_are_paired_by_their_ids(read, capsys):
    assert read(xliff_1(paragraph("abcd", {2: "C", 0: "A", 1: ""}))) == [("a", "A"), ("c", "C")]
    assert "unfinished translations: 2" in capsys.readouterr().err


def test_a_paragraph_may_be_translated_as_a_whole(read):
    assert read(xliff_1(f"<seg-source>{segment(1, 'Done.')}</seg-source>{DONE}")) == [
        ("Done.", "Fertig.")
    ]


def test_trados_has_a_state_for_each_segment_and_a_header_for_its_codes(read):
    states = '<seg id="0" conf="Translated"/><seg id="1" conf="Draft"/><seg id="2"/>'
    targets = {0: 'Haupt<x id="7"/>platine', 1: "B", 2: "c"}
    text = xliff_1(paragraph("abc", targets, f"<seg-defs>{states}</seg-defs>"))
    header = '<header><tag-defs><tag id="7"><ph>&lt;softHyphen/></ph></tag></tag-defs></header>'
    assert read(text.replace("<body>", f"{header}<body>")) == [("a", "Hauptplatine")]


def test_tracked_changes_are_accepted(read):
    changed = '<mrk mtype="x-sdl-deleted">hört</mrk><mrk mtype="x-sdl-added">sieht</mrk>'
    assert read(xliff_1(paragraph(["sees"], {0: changed}))) == [("sees", "sieht")]


@pytest.mark.parametrize(
    ("attributes", "is_kept"),
    [
        ('state="translated"', True),
        ('state="needs-review-translation"', True),
        ('state="final" state-qualifier="fuzzy-match"', True),
        ('state-qualifier="exact-match"', True),
        ('state="new"', False),
        ('state="needs-translation"', False),
        ('state="needs-adaptation"', False),
        ('state="translated" state-qualifier="fuzzy-match"', False),
        ('state-qualifier="rejected-grammar"', False),
    ],
)
def test_an_unfinished_target_is_skipped_and_counted(attributes, is_kept, read, capsys):
    pairs = read(xliff_1(DONE, f"<source>a</source><target {attributes}>b</target>"))
    assert (("a", "b") in pairs) == is_kept
    assert ("unfinished translations: 1" in capsys.readouterr().err) != is_kept


def test_xliff_2_has_states_characters_and_an_inherited_translate(read):
    segments = (
        '<segment state="initial"><source>a</source><target>b</target></segment>'
        "<segment><source>copy</source><target>copy</target></segment>"
        '<segment state="final"><source>OK</source><target>OK</target></segment>'
        "<ignorable><source>-</source></ignorable>"
        '<segment><source>c<cp hex="000B"/>d</source>'
        '<target><ph id="1" dataRef="r"/></target></segment>'
    )
    data = '<originalData><data id="r">%s</data></originalData>'
    units = f'<unit><segment>{DONE}</segment></unit><unit translate="yes">{data}{segments}</unit>'
    assert read(xliff_2(f'<group translate="no">{units}</group>')) == [("OK", "OK"), ("c d", "%s")]


@pytest.mark.parametrize(
    ("source", "target", "pair"),
    [
        (
            '<x id="a" equiv-text="{{ n }}"/> left',
            'noch <x id="a"/>',
            ("{{ n }} left", "noch {{ n }}"),
        ),
        ('<x id="a"/> of <x id="b"/>', '<x id="b"/>s <x id="a"/>', ("{1} of {2}", "{2}s {1}")),
        ('{1} <x id="a"/>', '<x id="a"/> {1}', ("{1} {2}", "{2} {1}")),
        (
            '<ph id="1">%s</ph> <ph id="2">%d</ph>',
            '<ph id="1">%d</ph> <ph id="2">%s</ph>',
            ("%s %d", "%d %s"),
        ),
        ('a<x ctype="lb"/>"b"', "<g>A</g><ph>&lt;br /></ph>B", ('a "b"', "A B")),
        ("a<ph>&amp;nbsp;</ph>b", "Haupt<ph>&amp;shy;</ph>platine", ("a\xa0b", "Hauptplatine")),
        ('<bx id="1"/>a<ex id="1"/>', "<bpt>&lt;b></bpt>A<!-- c --><ept>&lt;/b></ept>", ("a", "A")),
    ],
)
def test_placeholders_are_kept_and_formatting_is_dropped(source, target, pair, read):
    assert read(xliff_1(f"<source>{source}</source><target>{target}</target>")) == [pair]


def test_a_memorys_placeholders_are_spelt_alike_on_both_sides(read):
    keyed = {"en": '<ph x="1">{0}</ph> <ph x="2">b</ph>', "de": '<ph x="2"/> <ph x="1">{A}</ph>'}
    ordered = {"en": "b<hi>ol</hi>d <ph>one</ph>", "de": 'fe<ph type="x-shy"/>tt <ph>eins</ph>'}
    assert read(tmx(keyed, ordered)) == [("{0} {1}", "{1} {0}"), ("bold {1}", "fett {1}")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "windows-1252"])
def test_control_characters_do_not_cost_the_memory(encoding, read, monkeypatch):
    monkeypatch.setattr(xml_units, "BLOCK_CHARACTERS", 5)
    unit = {"en": "a\x0bb&#11;c&#x1;d &#38; &#x41;", "de": "Haupt&#x1F;tür\x1ex"}
    text = tmx(unit, prologue=f'<?xml version="1.0" encoding="{encoding}"?>')
    assert read(text.encode(encoding)) == [("a b c d & A", "Haupttür-x")]
