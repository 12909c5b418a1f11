"""A quote in tab-separated text is text, unless the file shows that a spreadsheet put it there."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.corpus_files import EN_DE, saved
from tf_introvnmt import UserError
from tf_introvnmt.data.readers.pairs import read_pairs
from tf_introvnmt.data.readers.tsv import SAMPLED_LINES

BARE_QUOTE = ('He said "no".', "Er sagte nein.")
DULL = [(f"a {number}", f"b {number}") for number in range(SAMPLED_LINES + 5)]


def plain(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def spreadsheets(rows, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, "excel-tab", quoting=quoting).writerows(rows)
    return text.getvalue()


def spaced(rows):
    return [tuple(" ".join(cell.split()) for cell in row) for row in rows]


@given(st.lists(st.tuples(*[st.text('"\\,;|x', min_size=1)] * 2)))
def test_every_quote_is_text_in_a_file_with_a_bare_one(tmp_path_factory, pairs):
    pairs = [*pairs, BARE_QUOTE]
    path = saved(tmp_path_factory.getbasetemp() / "quotes.tsv", plain(pairs))
    assert list(read_pairs(path, EN_DE)) == pairs


@given(
    st.lists(st.tuples(*[st.text('",\nx ').map(lambda text: f"{text}y")] * 3), min_size=1),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_spreadsheets_cells_are_whole(tmp_path_factory, rows, quoting):
    text = spreadsheets([("en", "de", "note"), *rows], quoting)
    path = saved(tmp_path_factory.getbasetemp() / "sheet.txt", text)
    assert list(read_pairs(path, EN_DE)) == spaced(row[:2] for row in rows)


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Stop.', "„Halt."), ("Now.", "Jetzt."), ('Go."', "Geh.“")],
        [("Stop.", '"Halt.'), ('Go."', "Geh.")],
        [('"Stop.', 'Halt."')],
        [('"Stop."', '"Halt."'), ("Go.", "Geh.")],
    ],
)
def test_a_quotation_may_run_over_cells_and_rows(pairs, save, capsys):
    assert list(read_pairs(save("a.tsv", plain(pairs)))) == pairs
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    "row", [("One.\n\nTwo.", "x"), ("x", "Eins.\nZwei."), ("a\tb", "x"), ('a "b"', "x")]
)
def test_the_first_quoted_cell_may_come_late(row, save):
    rows = [*DULL, row, ("y", "z")]
    assert list(read_pairs(save("a.txt", spreadsheets(rows)))) == spaced(rows)


@pytest.mark.parametrize("rows_between", [0, SAMPLED_LINES - 2, SAMPLED_LINES + 5])
@pytest.mark.parametrize("row", [("One.\nTwo.", "Eins.\nZwei."), ("x", "a\nb"), ("a\tb", "")])
def test_a_cut_cell_beside_bare_quotes_is_refused_and_the_remedy_works(row, rows_between, save):
    above = [BARE_QUOTE, *DULL[:rows_between]]
    text = plain(above) + spreadsheets([row])
    with pytest.raises(UserError, match=rf"Line {len(above) + 1} .* quoted cell .* name it \.csv"):
        list(read_pairs(save("a.txt", text)))
    assert list(read_pairs(save("a.csv", text))) == spaced([*above, row])


def test_cells_quoted_for_their_commas_are_known_by_their_number(save, capsys):
    text = "No.\tNein.\n" + '"Yes, sir."\t"Ja, Herr."\n' * 5
    assert list(read_pairs(save("a.txt", text)))[-1] == ("Yes, sir.", "Ja, Herr.")
    assert list(read_pairs(save("a.txt", '"Yes, sir."\tJa.\n'))) == [('"Yes, sir."', "Ja.")]
    assert capsys.readouterr().err.count("name it .csv") == 1
