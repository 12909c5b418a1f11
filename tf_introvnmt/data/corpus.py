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
    """Source sentences and their translations.

    Attributes:
        sources: The sentences to translate.
        targets: The translation of each source.
        alternatives: Any number of further translations of each source.
    """

    sources: list[str]
    targets: list[str]
    alternatives: list[list[str]] | None = None

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        pairs = list(pairs)
        return cls([source for source, _ in pairs], [target for _, target in pairs])

    @classmethod
    def from_references(cls, sources: Iterable[str], references: Iterable[list[str]]) -> Self:
        """Takes each source's first reference as its target. One that has none gets a blank."""
        references = list(references)
        targets = [group[0] if group else "" for group in references]
        alternatives = [group[1:] for group in references]
        return cls(list(sources), targets, alternatives)

    @classmethod
    def grouped(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """Holds each source once, with the targets after its first as alternatives."""
        targets_of: dict[str, list[str]] = {}
        for source, target in pairs:
            targets_of.setdefault(source, []).append(target)
        return cls.from_references(targets_of.keys(), targets_of.values())

    def references(self) -> list[list[str]]:
        """Gives all the translations of each source."""
        alternatives = self.alternatives or [[]] * len(self)
        return [[target, *more] for target, more in zip(self.targets, alternatives, strict=True)]

    def pairs(self) -> Iterable[tuple[str, str]]:
        return zip(self.sources, self.targets, strict=True)

    def all_pairs(self) -> list[tuple[str, str]]:
        """Gives the pairs, with one more for each alternative."""
        groups = zip(self.sources, self.references(), strict=True)
        return [(source, target) for source, targets in groups for target in targets]

    def referenced(self) -> Self:
        """Keeps what can be scored: the references that are not blank, and their sources."""
        sources = []
        references = []
        for source, group in zip(self.sources, self.references(), strict=True):
            if with_text := without_blanks(group):
                sources.append(source)
                references.append(with_text)
        return self.from_references(sources, references)

    def thinned(self, most: int | None) -> Self:
        """Keeps up to `most` sentences, evenly spaced, with all their references."""
        if most is None or most >= len(self):
            return self
        return self.from_references(
            evenly_spaced(self.sources, most), evenly_spaced(self.references(), most)
        )

    def reversed(self) -> Self:
        """Exchanges the two sides. The alternatives are left out."""
        return type(self)(self.targets, self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    def fingerprint(self) -> str:
        """Gives the checksum by which a stored run knows its corpus."""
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
    """Reads one corpus for each of the files `targets`, which all translate the file `source`."""
    sources = list(read_sentences(source, encoding))  # once, since it may be a pipe
    corpora = []
    for target in targets:
        pairs = aligned(source, sources, target, read_sentences(target, encoding))
        corpora.append(Corpus.from_pairs(pairs))
    return corpora


def with_references(corpora: Sequence[Corpus], group: bool) -> Corpus:
    """Makes one corpus of several with the same sources. A blank target is no reference.

    With `group`, lines with the same source become one sentence.
    """
    row_count = min(map(len, corpora))  # they differ by empty lines alone
    sources: dict[str | int, str] = {}
    references: dict[str | int, list[str]] = {}
    for row, source in enumerate(corpora[0].sources[:row_count]):
        sentence = spaced(source) if group else row
        sources.setdefault(sentence, source)
        targets = without_blanks(corpus.targets[row] for corpus in corpora)
        references.setdefault(sentence, []).extend(targets)
    return Corpus.from_references(sources.values(), references.values())


def count_unreferenced(corpus: Corpus) -> int:
    """Counts the sources whose references are all blank. A blank source is not counted."""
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
    """Takes up to `most` of the items, from all over the sequence and in its order."""
    count = min(most, len(items))
    return [items[i * len(items) // count] for i in range(count)]


def spaced(text: str) -> str:
    """Gives the words of `text` with one space between them."""
    return " ".join(text.split())
