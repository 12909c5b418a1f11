"""The paper's two corpora, read from the archives in which they are published."""

import tarfile
from collections.abc import Iterator
from pathlib import Path

from tf_introvnmt.data.cache import content_key
from tf_introvnmt.data.cached_corpus import cache_corpus
from tf_introvnmt.data.corpus import Corpus, Splits, read_corpus
from tf_introvnmt.data.datasets.downloads import data_root, download
from tf_introvnmt.data.readers.aligned import read_aligned
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.errors import UserError

IWSLT14 = "https://dl.fbaipublicfiles.com/fairseq/data/iwslt14/de-en.tgz"
IWSLT14_TESTS = "TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012"
IWSLT14_DEV_EVERY = 23  # which gives about the paper's 7,000

WMT = "https://www.statmt.org"
WMT14_TRAINING = {
    f"{WMT}/wmt13/training-parallel-europarl-v7.tgz": "europarl-v7.de-en",
    f"{WMT}/wmt13/training-parallel-commoncrawl.tgz": "commoncrawl.de-en",
    f"{WMT}/wmt14/training-parallel-nc-v9.tgz": "news-commentary-v9.de-en",
}
WMT14_HELD_OUT = {
    f"{WMT}/wmt14/dev.tgz": "newstest2013",
    f"{WMT}/wmt15/test.tgz": "newstest2015-ende",
}

# As TensorFlow Datasets, Sockeye (dev.tgz) and sacreBLEU (test.tgz) record them. IWSLT has none.
CHECKSUMS = {
    "training-parallel-europarl-v7.tgz": (
        "sha256:0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7"
    ),
    "training-parallel-commoncrawl.tgz": (
        "sha256:c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5"
    ),
    "training-parallel-nc-v9.tgz": (
        "sha256:cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485"
    ),
    "dev.tgz": "md5:88ba3fc60b2278d59277122e1c7dd6e7",
    "test.tgz": "md5:67e3beca15e69fe3d36de149da0a96df",
}


def iwslt14_splits() -> Splits:
    """Reads the German-English TED talks (Cettolo et al., 2014)."""
    archive = _archive("iwslt14", IWSLT14)

    train = []
    dev = []
    talks = read_aligned(archive / "train.tags.de-en.de", archive / "train.tags.de-en.en")
    for number, pair in enumerate(talks, 1):
        if number % IWSLT14_DEV_EVERY == 0:
            dev.append(pair)
        else:
            train.append(pair)

    test: list[Pair] = []
    for name in IWSLT14_TESTS:
        stem = f"IWSLT14.{name}.de-en"
        test += read_aligned(archive / f"{stem}.de.xml", archive / f"{stem}.en.xml")
    return Splits(Corpus.from_pairs(train), Corpus.from_pairs(dev), Corpus.from_pairs(test))


def wmt14_splits() -> Splits:
    """Reads English-German, with newstest2013 as dev and newstest2015 as test, like the paper."""
    training_parts = {_archive("wmt14", url): name for url, name in WMT14_TRAINING.items()}
    dev, test = (_newstest(url, name) for url, name in WMT14_HELD_OUT.items())

    def read_training_pairs() -> Iterator[Pair]:
        for archive, name in training_parts.items():
            yield from read_aligned(archive / f"{name}.en", archive / f"{name}.de")

    train = cache_corpus(read_training_pairs, content_key(training_parts)).train
    return Splits(train, dev, test)


def _newstest(url: str, name: str) -> Corpus:
    archive = _archive("wmt14", url)
    return read_corpus(archive / f"{name}-src.en.sgm", archive / f"{name}-ref.de.sgm")


def _archive(corpus: str, url: str) -> Path:
    """Gives the path of the archive at `url`, which is downloaded if it is not there yet."""
    path = data_root() / corpus / url.rpartition("/")[2]
    if not path.exists():
        download(url, path, CHECKSUMS.get(path.name))
    elif path.is_file() and not tarfile.is_tarfile(path):
        raise UserError(f"{path} is not a tar archive. Delete it to download it again.")
    return path
