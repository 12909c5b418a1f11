"""A training corpus as one plain file in the cache, whatever it came in and however large it is."""

import array
import dataclasses
import hashlib
import itertools
import json
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from tf_introvnmt.console import note, recording
from tf_introvnmt.data.cache import cached, scratch_folder
from tf_introvnmt.data.corpus import Corpus, spaced
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_json

TEXT, ABOUT = "pairs.txt", "about.json"


@dataclasses.dataclass(frozen=True)
class CachedCorpus:
    """A source and its target on alternate lines."""

    path: Path
    count: int
    digest: str

    def pairs(self) -> Iterator[Pair]:
        with self.path.open(encoding="utf-8", newline="\n") as file:
            yield from ((x[:-1], y[:-1]) for x, y in zip(file, file, strict=True))

    def fingerprint(self) -> str:
        """That of a `Corpus` with the same pairs."""
        return self.digest

    def __len__(self) -> int:
        return self.count


def cache_corpus(
    read: Callable[[], Iterable[Pair]], key: object | None, hold: tuple[int, int] | None = None
) -> tuple[CachedCorpus, Corpus | None]:
    """The pairs that `read` gives, which it is asked for only if `key` is new or None.

    With `hold`, the `most` and `seed` of `held_out_rows`, there is a dev set too.
    """

    said: list[str] = []

    def build(folder: Path) -> None:
        with recording() as notes:
            corpus, dev = _write(read(), folder / TEXT), None
        said.extend(notes)
        if hold:
            is_held, rows = held_out_rows(corpus.pairs(), *hold)
            found = {row: pair for row, pair in enumerate(corpus.pairs()) if is_held[row]}
            whole = dataclasses.replace(corpus, path=corpus.path.rename(folder / "whole"))
            corpus = _write(itertools.compress(whole.pairs(), ~is_held), folder / TEXT)
            whole.path.unlink()
            dev = [found[row] for row in rows]
        write_json(
            folder / ABOUT,
            {"count": corpus.count, "digest": corpus.digest, "dev": dev, "notes": notes},
        )

    if key is None:  # a pipe can be read only once, and is known by what it held
        with scratch_folder() as scratch:
            piped = _write(read(), scratch / TEXT)
            return cache_corpus(piped.pairs, piped.digest, hold)
    folder = cached("text", (key, hold), build)
    about = json.loads((folder / ABOUT).read_bytes())
    for message in () if said else about["notes"]:  # what was skipped is still skipped
        note(message)
    dev = about["dev"] and Corpus.from_pairs(about["dev"])
    return CachedCorpus(folder / TEXT, about["count"], about["digest"]), dev


def held_out_rows(pairs: Iterable[Pair], most: int, seed: int) -> tuple[np.ndarray, list[int]]:
    """Chooses `most` source sentences for a dev set, or a tenth of them if that is fewer.

    Returns:
        Which rows [N] have one of those sources, so that no dev sentence is trained on, and the
        row that stands for each.
    """
    hashes, has_text = array.array("q"), array.array("b")
    for source, target in pairs:
        hashes.append(hash(spaced(source)))
        has_text.append(bool(source.strip() and target.strip()))
    sources, usable = np.asarray(hashes), np.flatnonzero(has_text)
    distinct = sources[usable[np.sort(np.unique(sources[usable], return_index=True)[1])]]
    if len(distinct) < 2:
        raise UserError(
            "The corpus has too few different sentences to hold out a dev set. "
            "Give a larger one, or a dev set with --dev_source and --dev_target."
        )
    size = max(1, min(most, len(distinct) // 10))
    chosen = distinct[random.Random(seed).sample(range(len(distinct)), size)]
    is_held = np.isin(sources, chosen)
    last_row = {sources[row]: int(row) for row in usable[is_held[usable]]}
    return is_held, [last_row[source] for source in chosen]


def _write(pairs: Iterable[Pair], path: Path) -> CachedCorpus:
    digest, count = hashlib.sha256(), 0
    with path.open("wb") as file:
        for source, target in pairs:
            lines = f"{source}\n{target}\n".encode()
            digest.update(lines)
            file.write(lines)
            count += 1
    return CachedCorpus(path, count, digest.hexdigest())


spool = cache_corpus  # until its last importer has moved
