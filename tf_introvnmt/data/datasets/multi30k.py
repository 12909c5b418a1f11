"""Multi30k English-German (Elliott et al., 2016), lower-cased, tokenized and escaped by Moses."""

import pooch

from tf_introvnmt.data.corpus import Corpus, Splits, read_corpus
from tf_introvnmt.data.datasets.downloads import data_root, download
from tf_introvnmt.errors import UserError

BASE_URL = (
    "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/tok/"
)
SHA256 = {
    "train.lc.norm.tok.en": "08925f8e0572bcd5a006702fc5fe20e2d77c6917d4eebd576fc20de6693c2119",
    "train.lc.norm.tok.de": "cb5a23529b65ec2061f1dc446192a9c37382b63cc75f81a0be59d34894b3a505",
    "val.lc.norm.tok.en": "46573ce391ae227f1c72f873392436a20ef18e0a6d518098cfbd70b77c8572ec",
    "val.lc.norm.tok.de": "97232bd273eceb7207f689527386a97e4be2616b18ada47576bdaf96c8ae1f00",
    "test_2016_flickr.lc.norm.tok.en": (
        "5b7f32627cf99eced828311b955dae9800bb52bc8b91cf8b6526829e605b29d2"
    ),
    "test_2016_flickr.lc.norm.tok.de": (
        "c6a33d39d48f9f510de147651316cd9d918e09ad0219df734a2f16b6baccacc4"
    ),
}


def multi30k_splits() -> Splits:
    """Reads the corpus, with the test set of 2016. Files that are missing are downloaded."""
    folder = data_root() / "multi30k" / "tok"
    for name, checksum in SHA256.items():
        path = folder / name
        if not path.exists():
            download(BASE_URL + name, path, f"sha256:{checksum}")
        elif pooch.file_hash(path) != checksum:
            raise UserError(
                f"{path} is not the published file: its checksum differs. Delete it to "
                "download it again, or give it with --source and --target to use it as it is."
            )

    def read(split: str) -> Corpus:
        return read_corpus(folder / f"{split}.lc.norm.tok.en", folder / f"{split}.lc.norm.tok.de")

    return Splits(train=read("train"), dev=read("val"), test=read("test_2016_flickr"))
