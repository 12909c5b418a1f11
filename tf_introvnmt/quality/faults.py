"""Synthetic faults, from which a judge learns. Each says which of its words are wrong."""

import collections
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tf_introvnmt.text.vocabulary import WORD_START, Vocabulary

Word = tuple[int, ...]  # the ids of its pieces
Sentence = Sequence[Word]  # without a prefix and EOS

COMMON_WORDS = 30  # such as "the", of which another is often just as right
COMMON_SHARE = 0.1  # but no more of a language's words than this
STEM_LETTERS = 4  # two words that begin with the same are taken for forms of one
MAX_SPAN = 4  # words
SCATTERED_SHARE = 0.25  # of the words, in a sentence that has several wrong ones


class Faulty(NamedTuple):
    words: Sentence
    is_wrong: Sequence[bool]  # for each word


class Lexicon:
    """The words of one side of a corpus that carry meaning, by their first piece."""

    def __init__(self, sentences: Iterable[Sentence], vocabulary: Vocabulary) -> None:
        self._pieces = vocabulary.pieces
        counts = collections.Counter(itertools.chain.from_iterable(sentences))
        spelt = [word for word, _ in counts.most_common() if self._spell(word).isalnum()]
        common = min(COMMON_WORDS, int(COMMON_SHARE * len(spelt)))
        self._common = set(spelt[:common])
        self._by_first_piece: dict[int, list[Word]] = {}  # the most frequent first
        for word in spelt[common:]:
            self._by_first_piece.setdefault(word[0], []).append(word)

    def first_pieces(self) -> list[int]:
        return list(self._by_first_piece)

    def carries_meaning(self, word: Word) -> bool:
        return word not in self._common and self._spell(word).isalnum()

    def rival(self, word: Word, first_pieces: Iterable[int]) -> Word | None:
        """The commonest word that begins with the first of these pieces to give another word."""
        stem = self._stem(word)
        for piece in first_pieces:
            words = self._by_first_piece.get(piece, [word])
            # A lone space says nothing of its word. In a vocabulary of characters it begins all.
            choice = sum(word) % len(words) if self._pieces[piece] == WORD_START else 0
            if self._stem(words[choice]) != stem:
                return words[choice]
        return None

    def _spell(self, word: Word) -> str:
        return "".join(self._pieces[piece] for piece in word).removeprefix(WORD_START)

    def _stem(self, word: Word) -> str:
        return self._spell(word).casefold()[:STEM_LETTERS]


class Material(NamedTuple):
    """What a fault in one sentence is made from."""

    words: Sentence
    rivals: Mapping[int, Word]  # by place: what could fluently stand there instead
    other: Sentence  # of another pair, on the same side
    rng: np.random.Generator

    def replaced(self, places: Iterable[int]) -> Faulty:
        chosen = {place: self.rivals[place] for place in places}
        words = [chosen.get(place, word) for place, word in enumerate(self.words)]
        return Faulty(words, [place in chosen for place in range(len(words))])

    def spliced(self, start: int, end: int, wrong: Sentence) -> Faulty:
        """The sentence with the `wrong` words in the place of those from `start` to `end`."""
        before, after = self.words[:start], self.words[end:]
        is_wrong = [False] * len(before) + [True] * len(wrong) + [False] * len(after)
        return Faulty([*before, *wrong, *after], is_wrong)

    def span_of(self, sentence: Sentence, most: int) -> tuple[int, int]:
        size = int(self.rng.integers(1, max(min(most, len(sentence)), 1) + 1))
        start = int(self.rng.integers(len(sentence) - size + 1))
        return start, start + size


def one_word(material: Material) -> Faulty:
    return material.replaced(material.rng.permutation(list(material.rivals))[:1].tolist())


def span(material: Material) -> Faulty:
    places = list(material.rivals)
    first = material.rng.choice(places) if places else 0
    return material.replaced(place for place in places if first <= place < first + MAX_SPAN)


def scattered(material: Material) -> Faulty:
    count = max(round(SCATTERED_SHARE * len(material.words)), 2)
    return material.replaced(material.rng.permutation(list(material.rivals))[:count].tolist())


def added(material: Material) -> Faulty:
    """Words that the other side does not have. Seen from that side, they are left out."""
    start, end = material.span_of(material.other, 2 * MAX_SPAN)
    place = int(material.rng.integers(1, len(material.words) + 1))
    return material.spliced(place, place, material.other[start:end])


def repeated(material: Material) -> Faulty:
    start, end = material.span_of(material.words, MAX_SPAN)
    times = int(material.rng.integers(1, 4))
    return material.spliced(end, end, [*material.words[start:end]] * times)


def cut_short(material: Material) -> Faulty:
    """It keeps any closing punctuation, or that alone would give it away."""
    length = len(material.words)
    start = max(round(length * material.rng.uniform(0.25, 0.75)), 1)
    end = length - int(material.rng.random() < 0.5)
    return material.spliced(start, max(start, end), [])


def strayed(material: Material) -> Faulty:
    """It goes on as another sentence."""
    words, other = material.words, material.other
    return material.spliced(len(words) // 2, len(words), other[len(other) // 2 :])


def misaligned(material: Material) -> Faulty:
    return material.spliced(0, len(material.words), material.other)


Fault = Callable[[Material], Faulty]
WORD_FAULTS: tuple[Fault, ...] = one_word, span, one_word, scattered
SENTENCE_FAULTS: tuple[Fault, ...] = added, misaligned, cut_short, strayed, repeated, misaligned
