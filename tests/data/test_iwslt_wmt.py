"""Small synthetic archives in the layout of the published ones."""

import pytest

from tests.helpers import write_tar
from tf_introvnmt import UserError, load_config
from tf_introvnmt.data.datasets import iwslt_wmt
from tf_introvnmt.data.preparation import encode_corpus
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.data.vocabulary_learning import learn_vocabularies

SIDES = "de", "en"
LONG = "word " * 51


@pytest.fixture(autouse=True)
def data_root(tmp_path, monkeypatch):
    monkeypatch.setenv("INTROVNMT_DATA", str(tmp_path))
    monkeypatch.delattr("tf_introvnmt.data.datasets.iwslt_wmt.download")


def segment(text):
    return f'<srcset>\n<doc docid="1">\n<seg id="1"> {text} </seg>\n</doc>\n</srcset>\n'


def trained_on(preset):
    config = load_config(preset)
    splits = load_splits(config)
    source, _ = encode_corpus(
        splits.train, learn_vocabularies(splits.train, config.text), config.text
    )
    return splits, len(source.lengths())


def test_iwslt14_has_every_23rd_pair_for_dev_and_five_sets_for_test(tmp_path):
    sets = "TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012"
    members = {"de-en/train.en": "monolingual"}
    for side in SIDES:
        lines = [f"{side} {n}" for n in range(1, 50)] + [LONG]
        talks = ["<url>http://t</url>", "<keywords>k</keywords>", *lines[:30], "<talkid>1</talkid>"]
        talks += [
            "<title>t</title>",
            "<description>d</description>",
            "<url>http://u</url>",
            *lines[30:],
        ]
        members[f"de-en/train.tags.de-en.{side}"] = "\n".join(talks)
        for name in sets:
            text = f'<?xml version="1.0"?>\n<mteval>\n{segment(f"{side} {name}")}</mteval>'
            members[f"de-en/IWSLT14.{name}.de-en.{side}.xml"] = text
    write_tar(tmp_path / "iwslt14/de-en.tgz", members)
    (train, dev, test), kept = trained_on("iwslt14")
    assert (len(train), kept) == (48, 47)
    assert list(dev.pairs()) == [("de 23", "en 23"), ("de 46", "en 46")]
    assert list(test.pairs()) == [(f"de {name}", f"en {name}") for name in sets]


def test_a_page_that_was_saved_as_an_archive_is_named_and_kept(tmp_path):
    page = tmp_path / "iwslt14/de-en.tgz"
    page.parent.mkdir()
    page.write_text("<html>Sign in</html>")
    with pytest.raises(UserError, match=r"de-en.tgz is not a tar archive. Delete it"):
        iwslt_wmt.iwslt14_splits()
    assert page.exists()


def test_every_wmt14_archive_is_downloaded_with_a_checksum_of_its_own(monkeypatch):
    checksums = []

    def download(url, path, checksum):
        checksums.append(checksum)
        write_tar(path, {"other.txt": ""})

    monkeypatch.setattr(iwslt_wmt, "download", download, raising=False)
    with pytest.raises(UserError, match="newstest2013"):
        iwslt_wmt.wmt14_splits()
    assert len(set(checksums) - {None}) == len(checksums) >= 4


def test_wmt14_joins_three_corpora_and_has_newstest_2013_and_2015(tmp_path):
    for archive, name in {
        "europarl-v7": "training/europarl-v7",
        "commoncrawl": "commoncrawl",
        "nc-v9": "training/news-commentary-v9",
    }.items():
        members = {f"{name}.de-en.{side}": f"{side}\r{archive}\n{LONG}\n" for side in SIDES}
        write_tar(
            tmp_path / f"wmt14/training-parallel-{archive}.tgz", members | {f"{name}.fr-en.en": ""}
        )
    for split, name in ("dev", "newstest2013"), ("test", "newstest2015-ende"):
        members = {
            f"{split}/{name}-{side}.sgm": segment(f"{split} & {side}")
            for side in ("src.en", "ref.de")
        }
        write_tar(tmp_path / f"wmt14/{split}.tgz", members)
    (train, dev, test), kept = trained_on("wmt14")
    assert (len(train), kept, next(iter(train.pairs()))) == (
        6,
        3,
        ("en\reuroparl-v7", "de\reuroparl-v7"),
    )
    assert [*dev.pairs(), *test.pairs()] == [
        (f"{s} & src.en", f"{s} & ref.de") for s in ("dev", "test")
    ]
