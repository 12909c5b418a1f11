import os

import pytest

from tests.helpers import write_lines
from tf_introvnmt import load_config
from tf_introvnmt.data import preparation, splits, vocabulary
from tf_introvnmt.data.cache import cache_root, cached
from tf_introvnmt.data.grammar import demo_splits

ROWS = [f"{source}\t{target}" for source, target in demo_splits(60, 1).train.pairs()]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("INTROVNMT_CACHE", str(tmp_path / "cache"))


def prepare(path, overrides=None):
    config = load_config("demo", {"data.corpus": str(path)} | (overrides or {}))
    train, dev, _ = splits.load_splits(config)
    learned = vocabulary.learn_vocabularies(train, config.text)
    return dev, [
        side.ids.tolist() for side in preparation.encode_corpus(train, learned, config.text)
    ]


def test_a_second_start_reads_learns_and_tokenizes_nothing(tmp_path, monkeypatch, capsys):
    first, said = prepare(write_lines(tmp_path / "a.tsv", ["", *ROWS])), capsys.readouterr().err
    for module, name in (splits, "split_pairs"), (vocabulary, "_learn"), (preparation, "Selection"):
        monkeypatch.delattr(module, name)
    (tmp_path / "moved").mkdir()
    assert prepare((tmp_path / "a.tsv").rename(tmp_path / "moved/a.tsv")) == first
    assert capsys.readouterr().err == said
    assert "empty rows: 1" in said


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(tmp_path):
    path = write_lines(tmp_path / "a.tsv", ROWS)
    first, stat = prepare(path), os.stat(path)  # noqa: PTH116
    write_lines(tmp_path / "a.tsv", ROWS[::-1])
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert prepare(path) != first


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"data.held_out": 2},
        {"data.langs": "de,en"},
        {"data.encoding": "cp1252"},
        {"text.vocab_size": 340},
        {"text.target_vocab_size": 340},
        {"text.max_length": 9},
        {"text.max_words": 6},
    ],
    ids=str,
)
def test_every_setting_that_shapes_the_ids_is_in_the_key(change, tmp_path):
    path = write_lines(tmp_path / "a.tsv", ["en\tde", *ROWS])
    assert prepare(path)[1] != prepare(path, change)[1]


def test_a_cut_entry_is_made_again_and_a_failed_one_leaves_nothing():
    def build(folder):
        (folder / "x").write_text("whole")

    (cached("kind", 1, build) / "x").write_text("wh")
    assert (cached("kind", 1, build) / "x").read_text() == "whole"
    (cache_root() / ".partial-of-a-killed-process").mkdir()
    with pytest.raises(ZeroDivisionError):
        cached("kind", 2, lambda folder: (build(folder), 1 / 0))
    assert len(list(cache_root().glob("*/"))) == 1
