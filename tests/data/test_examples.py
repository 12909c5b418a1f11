import pytest

from tf_introvnmt import UserError
from tf_introvnmt.data.examples import read_examples


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("en,de\nHi.,Grüß dich.\n".encode("cp1252"), "not valid utf-8"),
        (b"English,Formal,Informal\nYou.,Sie.,Du.\n", "not clear which"),
        (b"Sie sehen den Hund.\n", "no two columns"),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_cause_and_no_flag_of_a_corpus(
    contents, cause, tmp_path
):
    (path := tmp_path / "like.csv").write_bytes(contents)
    with pytest.raises(UserError, match=f"{cause}.* give one UTF-8 table") as raised:
        read_examples(path, ("en", "de"))
    assert " --" not in str(raised.value)
