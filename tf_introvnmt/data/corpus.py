"""Parallel text held in memory."""

import dataclasses
import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

import regex

from tf_introvnmt.console import note
from tf_introvnmt.data.readers.aligned import aligned, read_aligned
from tf_introvnmt.data.readers.monolingual import read_sentences
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath

T = TypeVar("T")

_VISIBLE = regex.compile(r"[^\p{Z}\p{Cc}\p{Cf}]")


@dataclasses.dataclass(frozen=True)
class Corpus:
    sources: list[str]
    targets: list[str]
    alternatives: list[list[str]] | None = None  # further references, any number for each source

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        pairs = list(pairs)
        return cls([source for source, _ in pairs], [target for _, target in pairs])

    @classmethod
    def grouped(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Each source once, with the targets after its first as alternatives."""
        groups: dict[str, list[str]] = {}
        for source, target in pairs:
            groups.setdefault(source, []).append(target)
        return cls(list(groups), [g[0] for g in groups.values()], [g[1:] for g in groups.values()])

    def references(self) -> list[list[str]]:
        """All the translations of each source."""
        alternatives = self.alternatives or [[]] * len(self)
        return [[target, *more] for target, more in zip(self.targets, alternatives, strict=True)]

    def pairs(self) -> Iterable[tuple[str, str]]:
        return zip(self.sources, self.targets, strict=True)

    def all_pairs(self) -> list[tuple[str, str]]:
        """The pairs, with one more for each alternative."""
        groups = zip(self.sources, self.references(), strict=True)
        return [(source, target) for source, targets in groups for target in targets]

    def referenced(self) -> Self:
        """The sentences that can be scored: those with a reference, and only its non-blank ones."""
        sources, targets, alternatives = [], [], []
        for source, references in zip(self.sources, self.references(), strict=True):
            if given := without_blanks(references):
                sources.append(source)
                targets.append(given[0])
                alternatives.append(given[1:])
        return type(self)(sources, targets, alternatives)

    def __len__(self) -> int:
        return len(self.sources)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for source, target in self.all_pairs():
            digest.update(f"{source}\n{target}\n".encode())
        return digest.hexdigest()


class Pairs(Protocol):
    """What training needs of a corpus, which may be too large for memory."""

    def pairs(self) -> Iterable[tuple[str, str]]: ...
    def fingerprint(self) -> str: ...
    def __len__(self) -> int: ...


class Splits(NamedTuple):
    train: Pairs
    dev: Corpus
    test: Corpus | None


def read_corpus(source: StrPath, target: StrPath, encoding: str = "utf-8") -> Corpus:
    """Reads two files in which line n of one translates line n of the other."""
    return Corpus.from_pairs(read_aligned(source, target, encoding))


def read_references(source: StrPath, targets: Sequence[StrPath], encoding: str) -> list[Corpus]:
    """A source with each of its translations."""
    sources = list(read_sentences(source, encoding))  # once, since it may be a pipe
    return [
        Corpus.from_pairs(aligned(source, sources, t, read_sentences(t, encoding))) for t in targets
    ]


def with_references(corpora: Sequence[Corpus], group: bool) -> Corpus:
    """One corpus from several with the same sources. A blank target is no reference.

    With `group`, lines with the same source become one sentence.
    """
    count = min(map(len, corpora))  # they differ by empty lines alone
    sentences: dict[object, tuple[str, list[str]]] = {}
    for row, text in enumerate(corpora[0].sources[:count]):
        _, references = sentences.setdefault(spaced(text) if group else row, (text, []))
        references += [c.targets[row] for c in corpora if not is_blank(c.targets[row])]
    texts, groups = zip(*sentences.values(), strict=True)
    return Corpus(list(texts), [g[0] if g else "" for g in groups], [g[1:] for g in groups])


def count_unreferenced(corpus: Corpus) -> int:
    """The sentences whose references are all blank. A row that is blank throughout is none."""
    rows = zip(corpus.sources, corpus.references(), strict=True)
    return sum(not is_blank(source) and not without_blanks(group) for source, group in rows)


def check_references(corpus: Corpus, name: str) -> None:
    """Says how many sentences of the corpus called `name` will be left out of its scores.

    Raises:
        UserError: No sentence has a reference.
    """
    scored = len(corpus.referenced())
    if not scored:
        raise UserError(
            f"Every reference in {name} is blank, so nothing can be scored. "
            "Check the target's file or column."
        )
    if missing := count_unreferenced(corpus):
        verb = "has a blank reference, and is" if missing == 1 else "have blank references, and are"
        note(
            f"In {name}, {missing:,} of {missing + scored:,} sentences {verb} "
            "left out of the scores."
        )


def is_blank(text: str) -> bool:
    """Whether `text` has nothing but spaces and invisible marks."""
    return _VISIBLE.search(text) is None


def without_blanks(texts: Iterable[str]) -> list[str]:
    return [text for text in texts if not is_blank(text)]


def evenly_spaced(items: Sequence[T], most: int) -> list[T]:
    count = min(most, len(items))
    return [items[i * len(items) // count] for i in range(count)]


def spaced(text: str) -> str:
    return " ".join(text.split())
