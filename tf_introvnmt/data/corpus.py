"""Parallel text held in memory."""

import dataclasses
import hashlib
import random
from collections.abc import Iterable
from typing import NamedTuple, Self

from tf_introvnmt.data.lines import read_lines
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath


@dataclasses.dataclass(frozen=True)
class Corpus:
    sources: list[str]
    targets: list[str]

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        pairs = list(pairs)
        return cls([source for source, _ in pairs], [target for _, target in pairs])

    def pairs(self) -> Iterable[tuple[str, str]]:
        return zip(self.sources, self.targets, strict=True)

    def __len__(self) -> int:
        return len(self.sources)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for source, target in self.pairs():
            digest.update(f"{source}\n{target}\n".encode())
        return digest.hexdigest()


class Splits(NamedTuple):
    train: Corpus
    dev: Corpus
    test: Corpus | None


def read_corpus(source: StrPath, target: StrPath, encoding: str = "utf-8") -> Corpus:
    """Reads two files in which line n of one translates line n of the other."""
    sources, targets = list(read_lines(source, encoding)), list(read_lines(target, encoding))
    for path, lines in (source, sources), (target, targets):
        if len(lines) == 1 and "\r" in lines[0]:
            raise UserError(
                f"The lines of {path} end in a bare carriage return, as on an old Mac, so it "
                "reads as one line. Save it with Unix or Windows line endings."
            )
    if len(sources) != len(targets):
        counts = len(sources), len(targets)
        shorter, longer = sorted((sources, targets), key=len)
        while len(longer) > len(shorter) and not longer[-1].strip():
            longer.pop()  # editors leave empty lines at the end
        if len(sources) != len(targets):
            raise UserError(
                f"{source} has {counts[0]:,} lines but {target} has {counts[1]:,}. "
                "Line n of one must translate line n of the other: look for a title, "
                "an empty line or a broken sentence that only one of them has."
            )
    if not any(line.strip() for line in sources):
        raise UserError(f"{source} holds no text. Give a file with a sentence on each line.")
    return Corpus(sources, targets)


def hold_out(corpus: Corpus, most: int, seed: int) -> tuple[Corpus, Corpus]:
    """Splits off a dev set of `most` source sentences, or a tenth of them if that is fewer.

    All pairs with the same source go the same way, so no dev sentence is trained on.
    """

    def key(source: str) -> str:
        return " ".join(source.split())

    usable = {key(s): (s, t) for s, t in corpus.pairs() if s.strip() and t.strip()}
    if len(usable) < 2:
        raise UserError(
            "The corpus has too few different sentences to hold out a dev set. "
            "Give a larger one, or a dev set with --dev_source and --dev_target."
        )
    chosen = random.Random(seed).sample(list(usable), max(1, min(most, len(usable) // 10)))
    held = set(chosen)
    train = Corpus.from_pairs(pair for pair in corpus.pairs() if key(pair[0]) not in held)
    return train, Corpus.from_pairs(usable[source] for source in chosen)
