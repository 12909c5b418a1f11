"""A glossary is read as any corpus is, and one that contradicts itself is refused."""

import pytest

from tf_introvnmt import UserError
from tf_introvnmt.data import glossary
from tf_introvnmt.data.glossary import read_glossary

EN_DE = "en", "de"


def read(tmp_path, text, name="terms.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_glossary(tmp_path / name, EN_DE)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("terms.tsv", "dog\tHund\nbig cat\tGroßkatze\n"),
        (
            "terms.csv",
            "Our terms\n\nDeutsch;French;English\nHund;chien; dog\nGroßkatze;;big  cat\n",
        ),
        ("terms.csv", "en,de\ndog,Hund\nbird,\nDOG,HUND\nbig cat,Großkatze\n"),
        ("terms.jsonl", '{"de": "Hund", "en": "dog"}\n{"de": "Großkatze", "en": "big cat"}\n'),
    ],
)
def test_the_model_s_languages_choose_the_columns(name, text, tmp_path):
    assert read(tmp_path, text, name) == {"dog": "Hund", "big cat": "Großkatze"}


def test_a_contradiction_names_its_rows(tmp_path):
    with pytest.raises(UserError, match="'dog' is 'Hund' in row 2, and 'Köter' in row 5"):
        read(tmp_path, "en,de\ndog,Hund\n\ncat,Katze\nDog,Köter\n")


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"dog": "Hund", "DOG": "Köter"}, "in entry 1, and 'Köter' in entry 2"),
        ({"dog": None}, "Entry 1 of the glossary is not text"),
        ({"dog": " "}, "No term of the glossary has a translation"),
        ({"dog " * 60: "Hund"}, "over 200 characters"),
        (dict.fromkeys("abcd", "x"), "over 3 terms"),
    ],
)
def test_a_bad_mapping_gets_one_message(terms, message, monkeypatch):
    monkeypatch.setattr(glossary, "MAX_TERMS", 3)
    with pytest.raises(UserError, match=message):
        read_glossary(terms, EN_DE)
