import pytest

from tf_introvnmt.data.formats.pairs import read_pairs
from tf_introvnmt.data.formats.writing import write_tsv


@pytest.mark.parametrize(
    ("first", "needs_header"),
    [
        (('"Hello', "Hallo"), False),
        (("I speak English.", "Ich spreche Englisch."), False),
        (("to", "zu"), True),
        (("English version", "Deutsche Version"), True),
        (('{"name"} is here', '{"name"} ist hier'), True),
    ],
)
def test_what_is_written_reads_back(first, needs_header, tmp_path):
    pairs = [first, ("en", "de"), ("A dog.", "Ein Hund.")]
    with (tmp_path / "out").open("wb") as file:
        write_tsv(file, pairs)
    assert list(read_pairs(tmp_path / "out")) == pairs
    assert (tmp_path / "out").read_bytes().count(b"\n") == 3 + needs_header
