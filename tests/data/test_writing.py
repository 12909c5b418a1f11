"""Rows are written as they were read, and what is written reads back as the same pairs."""

import csv
import io
import itertools
import json

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.corpus_files import EN_DE, jsonl, parquet, saved, tmx, workbook
from tf_introvnmt import UserError
from tf_introvnmt.data.readers import parquet as parquet_format
from tf_introvnmt.data.readers.pairs import read_pairs, read_records
from tf_introvnmt.data.readers.reading import CorpusFile, Layout, Record, single_spaced
from tf_introvnmt.data.readers.writing import output_format, write_records

AWKWARD_TEXTS = st.text('",x\t\r\xa0', min_size=1).filter(str.strip)


def written(name, records, origin=None):
    output = io.BytesIO()
    write_records(output, name, records, origin or CorpusFile("pairs"))
    return output.getvalue()


@pytest.fixture
def copy(save):
    """Writes a corpus under another name without its second pair, and checks that it reads back."""

    def copy(name, content, new_name, langs=EN_DE, columns=None):
        path = save(name, content)
        origin = CorpusFile(name, langs, columns)
        records = list(read_records(path, origin))
        pairs = list(read_pairs(path, langs, columns))
        del records[1], pairs[1]
        output = written(new_name, records, origin)
        assert list(read_pairs(save(f"new{new_name}", output), langs, columns)) == pairs
        return output

    return copy


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("a.tsv", ["url\tde\ten\r\n", 'u\t"10\xa0 €\t a  b\r\n', "v\tx\ty\r\n", "w\tc\td\r\n"]),
        ("a.txt", ["en\tde\r\n", '"a\nb"\t"c ""d"""\r\n', "x\ty\r\n", '"e, f"\tg\r\n']),
        ("a.csv", ['"en";de;n\n', '"a\nb"; c;=1+1\n', "x;y;2\n", 'd;"e";\n']),
        (
            "a.jsonl",
            ["", '{"en":"\\u00e4",  "de": "b", "n": 1.50}\n', "{ }\n", "{}\n"],
        ),
    ],
)
def test_kept_rows_are_copied_byte_for_byte(name, parts, copy):
    assert copy(name, "".join(parts), name).decode() == "".join(parts[:2] + parts[3:])


def test_a_table_without_a_header_keeps_its_columns(copy):
    rows = ["u\tv\ta\tb\n", "u\tv\tx\ty\n", "u\tv\tc\td"]
    assert copy("a.tsv", "".join(rows), "-", None, (3, 4)).decode() == f"{rows[0]}{rows[2]}\n"


def test_rows_are_respelt_if_the_proof_of_their_quoting_was_dropped(copy):
    assert copy("a.tsv", 'en\tde\n"a, b"\tc\n"x\ny"\tz\n', "a.tsv") == b"en\tde\na, b\tc\n"
    text = 'en\tde\n"a""b"\tc\nsay "x"\tz\n'
    assert copy("a.tsv", text, "a.tsv") == b'en\tde\n"""a""""b"""\tc\n'


def test_a_header_is_added_if_the_kept_rows_alone_would_be_ambiguous(copy):
    assert copy("a.csv", "a,b;c\nd;e\n", "a.csv") == b"source;target\na,b;c\n"


@pytest.mark.parametrize("output", ["a.tsv", "-"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'de,en\n"A\nB",a\nX,x\n'),
        ("a.tmx", tmx({"de": "A\n  B", "en": "a"}, {"de": "X", "en": "x"})),
        ("a.jsonl", jsonl([{"translation": {"de": "A\tB", "en": "a"}}, {"de": "X", "en": "x"}])),
        ("a.xlsx", workbook([["de", "en"], ["A B", "a"], ["X", "x"]])),
    ],
    ids=["csv", "tmx", "jsonl", "xlsx"],
)
def test_two_columns_of_any_format_become_source_tab_target(name, content, output, copy):
    assert copy(name, content, output) == b"a\tA B\n"


def test_further_columns_are_kept_or_their_loss_is_said(copy, capsys):
    table = 'de,en,n\n"A, B",a,1\nX,x,2\n'
    assert copy("a.csv", table, "a.tsv") == b"de\ten\tn\nA, B\ta\t1\n"
    assert copy("a.csv", table, "-") == b'de,en,n\n"A, B",a,1\n'
    assert "left out" not in capsys.readouterr().err
    assert copy("a.jsonl", jsonl([{"en": "a", "de": "b", "n": 1}] * 2), "a.tsv") == b"a\tb\n"
    assert "left out. To keep them, write a .jsonl file" in capsys.readouterr().err


def test_json_is_an_array_or_lines_as_its_name_says(copy):
    rows = [{"en": f"a{n}", "de": "b", "tags": [n]} for n in range(3)]
    array = json.dumps(rows, indent=2)
    assert json.loads(copy("a.json", array, "a.json")) == rows[::2]
    assert list(map(json.loads, copy("a.json", array, "a.jsonl").splitlines())) == rows[::2]


def test_half_an_emoji_in_an_array_is_written_as_json_spells_it(copy):
    rows = [{"en": "a", "de": "b", "cut": "\ud83e"}] * 2
    assert json.loads(copy("a.json", json.dumps(rows), "a.json")) == rows[:1]


def test_parquet_keeps_its_columns_and_their_types(copy, monkeypatch):
    monkeypatch.setattr(parquet_format, "BATCH_ROWS", 2)
    monkeypatch.setattr(parquet_format, "ROW_GROUP_ROWS", 3)
    rows = [{"n": n, "translation": {"en": f"a  {n}", "de": "b", "fr": None}} for n in range(7)]
    output = copy("a.parquet", parquet(rows), "a.parquet")
    assert pq.read_table(io.BytesIO(output)).to_pylist() == [rows[0], *rows[2:]]


def test_a_formula_stays_text_in_a_workbook(copy):
    output = copy("a.tsv", "en\tde\tn\n=1+1\t#N/A\t_x0041_\x01\nx\ty\t2\n", "a.xlsx")
    cells = list(openpyxl.load_workbook(io.BytesIO(output)).active)[1]
    assert [cell.data_type for cell in cells] == ["s"] * 3
    assert [cell.value for cell in cells[:2]] == ["=1+1", "#N/A"]


def test_a_workbook_keeps_its_header_and_its_numbers(copy):
    rows = [("n", "de", "en"), (1.5, "A\nB", "a"), (2, "X", "x")]
    output = copy("a.xlsx", workbook(rows), "a.xlsx")
    assert list(openpyxl.load_workbook(io.BytesIO(output)).active.values) == rows[:2]


@pytest.mark.parametrize("name", ["a.csv", "a.JSONL.gz", "a.tmx", "a.po", "a.xls", "a.tar.gz"])
def test_a_name_that_promises_another_format_is_refused(name):
    with pytest.raises(UserError, match=r"End the output's name in \.tsv or \.xlsx"):
        output_format(name, Layout("tsv"))


@pytest.mark.parametrize(
    ("first", "needs_header"),
    [
        (('"Hello', "Hallo"), False),
        (("I speak English.", "Ich spreche Englisch."), False),
        (("to", "zu"), True),
        (("English version", "Deutsche Version"), True),
        (('{"name"} is here', '{"name"} ist hier'), True),
        ((r"{\rtf1 comes first", r"{\rtf1 kommt zuerst"), True),
    ],
)
def test_a_header_is_added_only_if_the_first_pair_would_be_misread(first, needs_header, save):
    pairs = [first, ("en", "de"), ("A dog.", "Ein Hund.")]
    output = written("out", itertools.starmap(Record, pairs))
    assert list(read_pairs(save("out", output))) == pairs
    assert output.count(b"\n") == 3 + needs_header


@given(
    st.lists(st.tuples(st.booleans(), *[st.text('",\nx').map(lambda text: f"{text}y")] * 3)),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_rows_of_a_spreadsheet_read_back(tmp_path_factory, rows, quoting):
    text = io.StringIO()
    table = [("en", "de", "note"), ('"a"', "b", "c"), *(row[1:] for row in rows), ("d", "e", "f")]
    csv.writer(text, "excel-tab", quoting=quoting).writerows(table)
    path = saved(tmp_path_factory.getbasetemp() / "sheet.tsv", text.getvalue())
    origin = CorpusFile("sheet", EN_DE)
    is_kept = [False, *(row[0] for row in rows), True]
    kept = list(itertools.compress(read_records(path, origin), is_kept))
    found = read_pairs(saved(path, written("out.tsv", kept, origin)), EN_DE)
    assert list(found) == [tuple(map(single_spaced, record[:2])) for record in kept]


@given(st.lists(st.tuples(AWKWARD_TEXTS, AWKWARD_TEXTS), min_size=1))
def test_any_pairs_read_back(tmp_path_factory, pairs):
    output = written("out.tsv", itertools.starmap(Record, pairs))
    found = read_pairs(saved(tmp_path_factory.getbasetemp() / "out.tsv", output))
    assert list(found) == [tuple(map(single_spaced, pair)) for pair in pairs]
