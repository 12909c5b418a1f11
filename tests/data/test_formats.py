"""However a corpus is saved, it gives the same pairs or a message with the cause."""

import gzip
import io
import json
import os
import re
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.corpus_files import EN_DE, jsonl, parquet, po, tmx, workbook, xliff_1, xliff_2, xml
from tf_introvnmt import UserError
from tf_introvnmt.data.readers.aligned import read_aligned
from tf_introvnmt.data.readers.languages import matches
from tf_introvnmt.data.readers.pairs import read_pairs
from tf_introvnmt.data.readers.reading import single_spaced

PAIRS = [('"Stop, Tom', '"Halt; Tom'), ("R&D < 5", "F&E < 5"), ("Good.", "Schön.")]
TSV = "".join(f"{x}\t{y}\n" for x, y in PAIRS)
CSV = '"""Stop, Tom","""Halt; Tom"\nR&D < 5,F&E < 5\nGood.,Schön.\n'


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


SEGMENTS = [f"<source>{xml(x)}</source><target>{xml(y)}</target>" for x, y in PAIRS]
SAVED = {
    "plain.tsv": TSV,
    "plain.txt": f"\n{TSV}\t\n",
    "title.tsv": f"My memory\n\n{TSV}",
    "joined.tsv": "en\tde\n" + TSV.replace("\nGood", "\nen\tde\nGood"),
    "names.tsv": "ID\tDeutsch\tEnglish\n" + "".join(f"7\t{y}\t{x}\n" for x, y in PAIRS),
    "roles.tsv": "Target\tsource_text\n" + "".join(f"{y}\t{x}\n" for x, y in PAIRS),
    "plain.csv": CSV,
    "header.CSV": f"eng, deu\n{CSV}",
    "excel.csv": "\ufeffsep=;\r\nMemory, 2026;;\r\n;;\r\n"
    'DE-de; En ;\r\n"""Halt;\nTom";"""Stop, Tom";\r\n'
    "\r\nF&E < 5;R&D < 5;\r\nSchön.;Good.;\r\n;;\r\n",
    "tabs.csv": "en\tde\n" + TSV.replace('"Stop, Tom\t"Halt; Tom', '"""Stop, Tom"\t"""Halt; Tom"'),
    "bare.xlsx": workbook(PAIRS),
    "sheets.xlsx": workbook(
        [["Read me"]],
        [["Memory"], [], [None, "German", "English"], [None, *PAIRS[0][::-1]]],
        [EN_DE, *PAIRS[1:]],
    ),
    "flat.jsonl": jsonl({"id": 1, "de": y, "EN": x} for x, y in PAIRS) + "\n",
    "nested.json": jsonl({"translation": {"en": x, "de": y}} for x, y in PAIRS),
    "unnamed": jsonl({"src": x, "tgt": y} for x, y in PAIRS),
    "three.tmx": tmx(
        {"fr": "Non"}, *({"DE-de": xml(y), "fr": "", "en-US": xml(x)} for x, y in PAIRS)
    ),
    "wide.xml": tmx(*({"en": xml(x), "de": xml(y)} for x, y in PAIRS)).encode("utf-16"),
    "one.xlf": xliff_1(*(f"{s}<alt-trans><target>No</target></alt-trans>" for s in SEGMENTS)),
    "back.xlf": xliff_1(
        *(f"<source>{xml(y)}</source><target>{xml(x)}</target>" for x, y in PAIRS),
        languages='source-language="de" target-language="en"',
    ),
    "two.xliff": xliff_2(f"<unit>{''.join(f'<segment>{s}</segment>' for s in SEGMENTS)}</unit>"),
    "mac.tsv": f"en\tde\n{TSV}".replace("\n", "\r"),
    "mac.csv": f"en,de\n{CSV}".replace("\n", "\r").replace("Stop, ", "Stop,\n"),
    "mac.jsonl": jsonl({"en": x, "de": y} for x, y in PAIRS).replace("\n", "\r"),
    "array.json": json.dumps([{"translation": {"de": y, "en": x}} for x, y in PAIRS], indent=2),
    "array": json.dumps([{"en": x, "de": y} for x, y in PAIRS]),
    "flat.parquet": parquet(({"id": 1, "de": y, "en": x} for x, y in PAIRS), row_group_size=2),
    "nested": parquet({"id": 1, "translation": {"de": y, "en": x}} for x, y in PAIRS),
    "de.po": po("".join(f"msgid {quoted(x)}\nmsgstr {quoted(y)}\n" for x, y in PAIRS)),
    "catalog": "# German\n"
    + po("".join(f"msgid {quoted(y)}\nmsgstr {quoted(x)}\n" for x, y in PAIRS), "Language: en"),
    "workbook.csv": workbook(PAIRS),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_form_gives_the_same_pairs(name, save):
    assert list(read_pairs(save(name, SAVED[name]), EN_DE)) == PAIRS


def test_what_is_no_pair_is_counted(save, capsys):
    list(read_pairs(save("a.csv", SAVED["excel.csv"]), EN_DE))
    assert capsys.readouterr().err.endswith("a.csv: empty rows: 3, title rows: 2.\n")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.tsv", f"en\tde\n{TSV}", {}),
        ("a.tsv", f"Question\tAnswer\n{TSV}", {"langs": ("question", "answer")}),
        ("a.tsv", "".join(f"{y}\tCC-BY\t{x}\n" for x, y in PAIRS), {"columns": (3, 1)}),
        ("a.tmx", tmx(*({"de": xml(y), "en-US": xml(x)} for x, y in PAIRS)), {}),
        ("a.xlf", SAVED["one.xlf"], {}),
        ("a.xlsx", workbook([EN_DE, *PAIRS[:2]], [["German", "English"], PAIRS[2][::-1]]), {}),
        ("a.tsv", f"de\ten\n{TSV}", {"langs": EN_DE, "columns": (1, 2)}),
        (
            "a.jsonl",
            jsonl(
                [
                    {"en": PAIRS[0][0], "de": PAIRS[0][1]},
                    *({"de": y, "en": x} for x, y in PAIRS[1:]),
                ]
            ),
            {},
        ),
    ],
)
def test_the_sides_are_chosen_without_language_codes(name, content, options, save):
    assert list(read_pairs(save(name, content), **options)) == PAIRS


@pytest.mark.parametrize("name", ["flat.jsonl", "flat.parquet", "names.tsv"])
def test_a_source_that_only_the_order_decides_is_named(name, save, capsys):
    assert list(read_pairs(save(name, SAVED[name]))) == [pair[::-1] for pair in PAIRS]
    assert re.search("'(de|Deutsch)' is taken as the source", capsys.readouterr().err)


def test_sentences_that_look_like_a_header_are_pairs(save):
    pairs = [
        ("Hi.", "Hallo."),
        ("en route", "de rien"),
        ("a", "b"),
        ("c", "d"),
        ("English", "Deutsch"),
    ]
    assert list(read_pairs(save("a.tsv", "".join(f"{x}\t{y}\n" for x, y in pairs)), EN_DE)) == pairs


def test_words_that_are_codes_of_languages_are_pairs(save):
    assert len(list(read_pairs(save("a.tsv", "the\tder\nto\tzu\nwas\twar\n")))) == 3


def test_an_emoji_that_excel_has_escaped_is_whole(save):
    assert list(read_pairs(save("a.xlsx", workbook([["_xD83E__xDD9C_", 5]])))) == [("🦜", "5")]


@pytest.mark.parametrize(
    ("wanted", "labels", "found"),
    [
        ("de", ["de-AT", "de", "den"], [1]),
        ("de", ["de-AT", "de_DE", "nl"], [0, 1]),
        ("de-DE", ["de-AT", "German"], [1]),
        ("de-DE", ["de-AT"], []),
        ("German", ["ger", "Englisch"], [0]),
        ("zh", ["zh-Hant-TW", "日本語"], [0]),
        ("zh-Hans", ["zh-TW", "zh-CN", "zh-HK"], [1]),
        ("zh_TW", ["Chinese (Simplified)", "zh-Hant"], [1]),
        ("sr-RS", ["sr-Latn-RS"], [0]),
    ],
)
def test_a_language_is_known_by_its_codes_and_names(wanted, labels, found):
    assert matches(wanted, labels) == found


BOMB = (
    '<!DOCTYPE tmx [<!ENTITY a0 "ha">'
    + "".join(f'<!ENTITY a{i + 1} "{f"&a{i};" * 10}">' for i in range(9))
    + "]>"
)


def zipped(name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, content)
    return file.getvalue()


AMBIGUOUS = [
    ("a.tsv", f"{TSV}a\tb\tc\n", "Line 4 of .*a.tsv has 3 columns where 2"),
    ("a.tsv", "1\ta\tb\n", "Line 1 .* --columns=1,2"),
    ("a.tsv", f"French\tEnglish\n{TSV}", "Line 1 .* 'French', 'English'.* --langs"),
    ("a.tsv", f"Satz\ten\n{TSV}", "Line 1 .* 'Satz', 'en'.* --langs"),
    ("a.tsv", "en\tde-DE\tde-AT\na\tb\tc\n", "'de-DE', 'de-AT'"),
    ("a.csv", "Deutscher Text;Englischer Text\na;b\n", "'Deutscher Text', 'Englischer Text'"),
    ("a.csv", "Memory;;\nSatz;en\na;b\n", "Line 2 .* 'Satz', 'en'"),
    ("a.tsv", "Client\tX\n" * 4 + "German\tEnglish\na\tb\n", "Line 5 .* 'German', 'English'"),
    ("a.tsv", "Source (French)\tTarget (Spanish)\na\tb\n", "Source .French"),
    ("a.tsv", "Source\tTarget\nde\ten\na\tb\n", "Line 2 .* the other way round"),
    ("a.tsv", "English\tGerman\na\tb\n\ufeffgerman\tenglish\n", "Line 3 .* the other way round"),
    ("a.jsonl", '{"text": "a", "translation": "b", "source": "web"}', "'text', 'translation'"),
    ("a.csv", "one side\nof it; alone\nhere\n", "has no two columns"),
    ("a.tsv", "one side\nonly\n", "no two columns"),
    ("a.tsv", "en\tde\n", "holds no pairs"),
    ("a.csv", 'en,de\na,b\n"c,d\ne,f\n', "Line 3 .* not valid CSV"),
    ("a.csv", "en,de\nYes, sir,Ja\n", "Line 2 .* 3 columns"),
    ("a.csv", "a,b;c\nd,e;f\n", "could be separated by ',' or ';'"),
    ("a.xlsx", b"PK\x03\x04", "not a workbook"),
    ("a.xlsx", workbook(PAIRS, PAIRS), "2 sheets"),
    ("a.jsonl", '{"en": "a", "de": "b"}\n{"en": \n', "Line 2 .* not a JSON object"),
    ("a.jsonl", "[" * 100_000, "Line 1 .* not a JSON object"),
    ("a.jsonl", '{"en": ["a"], "de": "b"}', "Give a string"),
    ("a.jsonl", '{"fr": "a", "de": "b"}', "'fr', 'de'"),
    ("a.tmx", tmx({"en": "a", "fr": "b"}), "'en', 'fr'"),
    ("a.tmx", tmx({"en": "a", "de-DE": "b", "de-AT": "c"}), "Line 1 .* 'de-DE', 'de-AT'"),
    ("a.tmx", tmx({"en": "a", "de": "b"})[:-9], "not valid XML"),
    ("a.tmx", tmx({"en": "&a9;", "de": "b"}, prologue=BOMB), "not valid XML"),
    ("a.tmx", tmx({"en": "<hi>" * 999 + "</hi>" * 999, "de": "b"}), "not valid XML"),
    (
        "a.xlf",
        xliff_1(*SEGMENTS, languages='source-language="fr" target-language="de"'),
        "'fr', 'de'",
    ),
    ("a.json", '[{"en": "a", "de": "b"},\n{"en": "c", "de": "d"}', "Line 2 .*Expecting ','"),
    ("a.json", '[{"en": "a", "de": "b"}] []', "Line 1 .*Extra data"),
    ("a.json", '[["a", "b"]]', "Item 1 .* not a JSON object but"),
    ("a.json", json.dumps({"data": ["a" * 99] * 30_000}), "over 1,000,000 characters"),
    ("a.json", json.dumps([{"en": "a" * 1_000_001, "de": "b"}]), "Item 1 .* over 1,000,000"),
    ("a.json", json.dumps({"en": "a", "de": "b"}, indent=2), "one per line or all in one array"),
    ("a.tsv", f"{TSV}a\tb\rc\td\n", "Line 4 .* bare carriage return"),
    ("a.tmx", "", "a.tmx is empty"),
    ("a.json", "[]", "a.json holds no pairs"),
    ("a.parquet", parquet([{"fr": "a", "de": "b"}]), "a.parquet has 'fr', 'de'"),
    ("a.parquet", parquet([{"en": ["a"], "de": "b"}]), "Row 1 .* Give a string"),
    ("a.parquet", parquet([{"en": "a", "de": "b"}])[:-20], "not a Parquet file"),
    ("a.parquet.gz", gzip.compress(parquet([{"en": "a", "de": "b"}])), "a file of its own"),
    ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", "old format of Office"),
    ("a.xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1", "has a password"),
    ("a.ods", zipped("mimetype", "application/vnd.oasis.opendocument.spreadsheet"), "as .xlsx or"),
    ("a.docx", zipped("word/document.xml", ""), "a Word or PowerPoint document"),
    ("a.mo", b"\xde\x12\x04\x95\0\0\0\0", "compiled gettext"),
    ("a.tsv", gzip.compress(TSV.encode()), "packed with gzip"),
    ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nHi\n", "is a .srt file"),
    ("a.xml", "<?xml version='1.0'?><mteval/>", "--source and --target"),
]


@pytest.mark.parametrize(("name", "content", "message"), AMBIGUOUS, ids=[a[2] for a in AMBIGUOUS])
def test_what_is_ambiguous_or_broken_is_refused(name, content, message, save):
    with pytest.raises(UserError, match=message):
        list(read_pairs(save(name, content), EN_DE))


def test_xml_loads_no_other_file(save):
    entity = f'<!DOCTYPE tmx [<!ENTITY e SYSTEM "{save("private", "secret").as_uri()}">]>'
    with pytest.raises(UserError, match="outside entity"):
        list(read_pairs(save("a.tmx", tmx({"en": "&e;", "de": "b"}, prologue=entity))))


def sgml(lines, docid="a"):
    segments = "".join(f'<seg id="{i}"> {line} </seg>\n' for i, line in enumerate(lines, 1))
    return f'<refset>\n<DOC docid="{docid}">\n<title>T</title>\n<p>\n{segments}</p>\n</DOC>\n'


def test_a_test_sets_bare_markup_is_text(save):
    lines = ["AT&T &copy=1 &amp; &#252;", "a<b <unk> </i>", "", "one\ntwo"]
    first = save("a.xml", '<?xml version="1.0"?>\n<mteval>\n' + sgml(lines))
    found = list(read_aligned(first, save("b.sgm", sgml("wxyz"))))
    assert found == [("AT&T &copy=1 & ü", "w"), (lines[1], "x"), ("", "y"), ("one two", "z")]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (sgml("a") + sgml("b", "b"), sgml("b", "b") + sgml("a"), "2 .'b'., but .* 2 .'a'."),
        (sgml("ab") + sgml("c"), sgml("a") + sgml("bc"), "2 of document 1 .* 1 of document 2"),
        (sgml("ab").replace("</seg>", "", 1), sgml("ab"), "segment 1 .* has no </seg>"),
        (
            "<url>http://1</url>\na\nb\n<url>http://2</url>\nc\n",
            "<url>http://1</url>\na\n<url>http://2</url>\nb\nc\n",
            "line 2 of talk 1, but .* line 1 of talk 2",
        ),
        ("a\nb\rc\nd\n", "a\nb\nc\nd\n", "3 lines but .* Line 2 of .*x has a bare carriage"),
    ],
    ids=["order", "document", "unclosed", "talk", "return"],
)
def test_sides_that_drift_apart_are_refused_where_they_do(source, target, message, save):
    with pytest.raises(UserError, match=message):
        list(read_aligned(save("x", source), save("y", target)))


def test_documents_may_have_other_ids_on_each_side(save, capsys):
    source = save("x", sgml("ab", "1.en") + sgml("c", "2.en"))
    target = save("y", sgml("AB", "1.de") + sgml("C", "2.de"))
    assert list(read_aligned(source, target)) == [("a", "A"), ("b", "B"), ("c", "C")]
    assert capsys.readouterr().err.count("ids of the documents differ") == 1


def test_typographic_spaces_are_kept_inside_a_text(save):
    path = save("a.tsv", "\xa0Really?  \tVraiment\u202f?\x0b10\xa0 €\u3000\n")
    assert list(read_pairs(path)) == [("Really?", "Vraiment\u202f? 10\xa0 €")]


@given(st.text("ab \t\n\r\x1c\x85\xa0\u1680\u2000\u200a\u200b\u2028\u202f\u205f\u3000"))
def test_a_text_keeps_its_words_and_no_break_or_tab(text):
    spaced = single_spaced(text)
    assert spaced.split() == text.split()
    assert set(spaced).isdisjoint("\t\n\r\x1c\x85\u1680\u2028")
    assert all(spaced.count(space) == text.strip().count(space) for space in "\xa0\u2000\u3000")


@pytest.mark.parametrize("name", ["array.json", "de.po"])
def test_a_format_that_is_parsed_in_memory_has_a_limit(name, save, monkeypatch):
    monkeypatch.setattr("tf_introvnmt.data.lines.MAX_WHOLE_FILE_BYTES", 100)
    with pytest.raises(UserError, match=r"over 100 bytes.* JSON Lines"):
        list(read_pairs(save(name, SAVED[name])))


@pytest.mark.skipif("INTROVNMT_DATA" not in os.environ, reason="INTROVNMT_DATA is not set")
@pytest.mark.parametrize(
    ("names", "count"),
    [
        ([f"iwslt14/IWSLT14.TED.dev2010.de-en.{side}.xml" for side in EN_DE], 887),
        ([f"wmt/newstest2014-deen-{side}.sgm" for side in ("src.de", "ref.en")], 3003),
        (["tatoeba/deu-eng.zip/deu.txt"], 169_197),
    ],
)
def test_published_files_give_their_published_counts(names, count):
    paths = [Path(os.environ["INTROVNMT_DATA"], name) for name in names]
    pairs = list(read_aligned(*paths) if paths[1:] else read_pairs(*paths, EN_DE))
    assert (len(pairs), all(map(all, pairs))) == (count, True)
