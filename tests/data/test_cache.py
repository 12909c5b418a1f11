import os
import shutil
import tempfile
import time

import pytest

from tests.helpers import write_lines
from tf_introvnmt import load_config
from tf_introvnmt.data import cache, preparation, splits, vocabulary_learning
from tf_introvnmt.data.cache import cache_root, cached
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.errors import UserError

ROWS = [f"{source}\t{target}" for source, target in demo_splits(60, 1).train.pairs()]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("INTROVNMT_CACHE", str(tmp_path / "cache"))


def prepare(path, overrides=None):
    config = load_config("demo", {"data.corpus": str(path)} | (overrides or {}))
    train, dev, _ = splits.load_splits(config)
    learned = vocabulary_learning.learn_vocabularies(train, config.text)
    return dev, [
        side.ids.tolist() for side in preparation.encode_corpus(train, learned, config.text)
    ]


def test_a_second_start_reads_learns_and_tokenizes_nothing(tmp_path, monkeypatch, capsys):
    first, said = prepare(write_lines(tmp_path / "a.tsv", ["", *ROWS])), capsys.readouterr().err
    for module, name in (
        (splits, "split_pairs"),
        (vocabulary_learning, "_learn"),
        (preparation, "Selection"),
    ):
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
    (cache_root() / ".partial-x_killed").mkdir()
    with pytest.raises(ZeroDivisionError):
        cached("kind", 2, lambda folder: (build(folder), 1 / 0))
    assert len(list(cache_root().glob("*/"))) == 1


def entry(key):
    return cached("kind", key, lambda folder: (folder / "text").write_text("private"))


def entry_of_an_ended_process(digit):
    """A copy has no lock on it."""
    return shutil.copytree(entry("original"), cache_root() / f"kind-{digit * 32}")


def age(folder, days):
    then = time.time() - days * 24 * 60 * 60
    for path in folder, *folder.iterdir():
        os.utime(path, (then, then))


def modes(folder):
    return {path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())}


def test_entries_are_private_in_a_folder_that_others_can_read():
    cache_root().mkdir()
    cache_root().chmod(0o777)
    readable = entry_of_an_ended_process("a")
    for path in readable, *readable.iterdir():
        path.chmod(0o755)
    assert modes(entry(1)) == modes(readable) == {0o700, 0o600}
    assert cache_root().stat().st_mode & 0o777 == 0o777


def test_only_entries_that_are_long_unused_are_removed():
    old, recent, in_use = entry_of_an_ended_process("a"), entry_of_an_ended_process("b"), entry(1)
    age(old, cache.MAX_UNUSED_DAYS + 1)
    age(recent, cache.MAX_UNUSED_DAYS - 1)
    age(in_use, cache.MAX_UNUSED_DAYS + 1)
    entry("original")
    assert not old.exists()
    assert (recent / "text").exists()
    assert (in_use / "text").exists()


def test_using_an_entry_renews_it(monkeypatch):
    monkeypatch.setattr(cache, "_held_entries", {})
    monkeypatch.setattr(cache, "MAX_HELD_ENTRIES", 1)  # so that each entry lets go of the last
    used, unused = entry(1), entry(2)
    age(used, cache.MAX_UNUSED_DAYS + 1)
    age(unused, cache.MAX_UNUSED_DAYS + 1)
    assert cached("kind", 1, lambda _: pytest.fail("it was built again")) == used
    entry(3)
    assert (used.exists(), unused.exists()) == (True, False)


def test_what_is_not_the_caches_own_is_left_alone(tmp_path):
    added_to = entry_of_an_ended_process("a")
    linked = entry_of_an_ended_process("b").rename(tmp_path / "elsewhere")
    (cache_root() / f"kind-{'b' * 32}").symlink_to(linked)
    lookalikes = [cache_root() / name for name in (f"photos-{'c' * 32}", ".partial-notes", "mine")]
    for folder in added_to, linked, *lookalikes:
        folder.mkdir(exist_ok=True)
        (folder / "keep").touch()
        folder.chmod(0o755)
        age(folder, 1000)
    entry(1)
    assert [path.name for path in added_to.iterdir()] == ["keep"]
    assert (linked / "text").exists()
    for folder in linked, *lookalikes:
        assert (folder / "keep").exists()
        assert folder.stat().st_mode & 0o777 == 0o755


def test_a_temporary_folder_that_another_user_made_first_is_refused(tmp_path, monkeypatch):
    monkeypatch.delenv("INTROVNMT_CACHE")
    monkeypatch.setattr(os, "access", lambda path, mode: mode == os.F_OK)  # no home to write in
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert entry(1).parent.parent == tmp_path
    another_user = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: another_user)
    cache_root().mkdir()
    with pytest.raises(UserError, match="belongs to another user"):
        entry(1)
    assert list(cache_root().iterdir()) == []
