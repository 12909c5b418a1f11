import os
import zipfile
from pathlib import Path

import pytest

from tf_introvnmt import UserError
from tf_introvnmt.data.datasets import tatoeba

PUBLISHED = Path(os.environ.get("INTROVNMT_DATA", "")) / "tatoeba" / "deu-eng.zip"
ROWS = [
    f'Count "{i}{end}\tZähl{form} {i}{end}'
    for form in ("", "t")
    for i in range(500)
    for end in ".!"
]


@pytest.fixture
def splits_of(tmp_path, monkeypatch):
    monkeypatch.setenv("INTROVNMT_DATA", str(tmp_path))
    (tmp_path / "tatoeba").mkdir()

    def splits_of(content, member="deu.txt"):
        with zipfile.ZipFile(tmp_path / "tatoeba/deu-eng.zip", "w") as archive:
            archive.writestr(member, content)
        return tatoeba.tatoeba_splits()

    return splits_of


def test_a_sentence_is_in_one_split_with_all_its_translations(splits_of):
    splits = splits_of("\n".join(ROWS))
    assert sorted("\t".join(pair) for s in splits for pair in s.all_pairs()) == sorted(ROWS)
    assert sum(len({source[:-1] for source in split.sources}) for split in splits) == 500
    assert {len(group) for split in splits[1:] for group in split.references()} == {2}


def test_a_later_archive_keeps_each_sentence_in_its_split(splits_of):
    old, new = splits_of("\n".join(ROWS[:600])), splits_of("\n".join(reversed(ROWS)))
    assert all(set(a.sources) < set(b.sources) for a, b in zip(old, new, strict=True))


def test_credits_a_bom_empty_rows_and_windows_endings_change_nothing(splits_of):
    untidy = "\ufeff" + "".join(f"{row}\tCC-BY 2.0\r\n\r\n" for row in ROWS)
    assert splits_of(untidy) == splits_of("\r\n".join(ROWS)) == splits_of("\n".join(ROWS))


@pytest.mark.parametrize("name", ["deu.txt", "deu-eng/deu.txt"])
def test_it_may_have_been_unpacked_or_zipped_again(name, splits_of, tmp_path):
    clean = splits_of("\n".join(ROWS))
    assert splits_of("\n".join(ROWS), f"Downloads/{name}") == clean
    with zipfile.ZipFile(tmp_path / "tatoeba/deu-eng.zip") as archive:
        archive.extractall(tmp_path)
    (tmp_path / "tatoeba/deu-eng.zip").unlink()
    (tmp_path / "Downloads").replace(tmp_path / "tatoeba")
    assert tatoeba.tatoeba_splits() == clean


@pytest.mark.parametrize(
    ("content", "member", "cause"),
    [
        ("Go.\tGeh.\nNo tab", "deu.txt", "line 2 of deu.txt has no tab"),
        ("Go.\tVa !", "fra.txt", "deu.txt"),
        ("Go.\tGeh.", "deu.txt", "too few"),
        (b"Go.\tG\xe4h.", "deu.txt", "utf-8"),
    ],
)
def test_another_file_is_refused(content, member, cause, splits_of):
    with pytest.raises(UserError, match=f"not Tatoeba's archive .*{cause}"):
        splits_of(content, member)


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 1, "password"), (10, 9, "compression")])
def test_an_archive_that_cannot_be_unpacked_is_refused(offset, value, cause, splits_of, tmp_path):
    splits_of("\n".join(ROWS))
    archive = tmp_path / "tatoeba/deu-eng.zip"
    content = bytearray(archive.read_bytes())
    content[content.index(b"PK\1\2") + offset] = value  # the member's flags, or its method
    archive.write_bytes(content)
    with pytest.raises(UserError, match=f"not Tatoeba's archive .*{cause}"):
        tatoeba.tatoeba_splits()


@pytest.mark.skipif(not PUBLISHED.exists(), reason="INTROVNMT_DATA holds no tatoeba/deu-eng.zip")
def test_the_published_archive_has_held_out_alternatives():
    train, dev, test = tatoeba.tatoeba_splits()
    assert len(test.all_pairs()) > 1.1 * len(test) > 2000
    assert set(train.sources).isdisjoint(dev.sources + test.sources)
