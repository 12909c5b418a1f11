"""A training corpus as one plain file in the cache, whatever it came in and however large it is."""

import dataclasses
import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.console import note, recording
from tf_introvnmt.data.cache import cached, scratch_folder
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.holdout import held_out_rows
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.files import write_json

PAIRS_FILE = "pairs.txt"
METADATA_FILE = "about.json"


@dataclasses.dataclass(frozen=True)
class CachedCorpus:
    """A corpus in a file that holds a source and its target on alternate lines."""

    path: Path
    count: int
    digest: str

    def pairs(self) -> Iterator[Pair]:
        with self.path.open(encoding="utf-8", newline="\n") as file:
            for source, target in zip(file, file, strict=True):
                yield source.removesuffix("\n"), target.removesuffix("\n")

    def fingerprint(self) -> str:
        """Gives the same checksum as a `Corpus` with these pairs does."""
        return self.digest

    def __len__(self) -> int:
        return self.count


class CachedSplits(NamedTuple):
    train: CachedCorpus
    dev: Corpus | None  # None if none was held out


def cache_corpus(
    read: Callable[[], Iterable[Pair]], key: object | None, hold_out: tuple[int, int] | None = None
) -> CachedSplits:
    """Puts a corpus in the cache, unless it is there already.

    Args:
        read: Gives the pairs. It is not called if the cache holds them.
        key: All that decides the pairs. None is for a pipe, which must be read to be known.
        hold_out: The `max_size` and `seed` of `held_out_rows`, to take a dev set out of the corpus.
    """
    if key is None:
        with scratch_folder() as scratch:
            piped = _write_pairs(read(), scratch / PAIRS_FILE)
            return cache_corpus(piped.pairs, piped.digest, hold_out)

    was_cached = True

    def build(folder: Path) -> None:
        nonlocal was_cached
        was_cached = False
        with recording() as notes:
            train = _write_pairs(read(), folder / PAIRS_FILE)
        dev_pairs = None
        if hold_out:
            train, dev_pairs = _split_off_dev(train, *hold_out)
        metadata = {"count": train.count, "digest": train.digest, "dev": dev_pairs, "notes": notes}
        write_json(folder / METADATA_FILE, metadata)

    folder = cached("text", (key, hold_out), build)
    metadata = json.loads((folder / METADATA_FILE).read_bytes())
    if was_cached:  # What the reader skipped is still skipped, so the user is told again.
        for message in metadata["notes"]:
            note(message)
    train = CachedCorpus(folder / PAIRS_FILE, metadata["count"], metadata["digest"])
    dev = Corpus.from_pairs(metadata["dev"]) if metadata["dev"] else None
    return CachedSplits(train, dev)


def _split_off_dev(
    corpus: CachedCorpus, max_size: int, seed: int
) -> tuple[CachedCorpus, list[Pair]]:
    """Writes the corpus's file again without a dev set, and gives what is left and that set."""
    is_held, dev_rows = held_out_rows(corpus.pairs(), max_size, seed)
    held_pairs = {row: pair for row, pair in enumerate(corpus.pairs()) if is_held[row]}

    set_aside = corpus.path.rename(corpus.path.with_name("whole"))
    whole = dataclasses.replace(corpus, path=set_aside)
    train = _write_pairs(itertools.compress(whole.pairs(), ~is_held), corpus.path)
    set_aside.unlink()
    return train, [held_pairs[row] for row in dev_rows]


def _write_pairs(pairs: Iterable[Pair], path: Path) -> CachedCorpus:
    digest = hashlib.sha256()
    count = 0
    with path.open("wb") as file:
        for source, target in pairs:
            lines = f"{source}\n{target}\n".encode()
            digest.update(lines)
            file.write(lines)
            count += 1
    return CachedCorpus(path, count, digest.hexdigest())
