"""What `introvnmt data` says of a corpus. It keeps a few numbers a pair, and none of the text."""

import array
import itertools
import textwrap
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tf_introvnmt.console import printable
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.text.cleaning import clean_line

BINS = 1, 6, 11, 21, 31, 51, 101  # the fewest words of each row of the histogram
BAR = 24
FIRST_PAIRS = 5
SHOWN_CHARACTERS = 200  # of each side of those
UNEVEN = 3  # a side with this many times the other's characters, and 20 more, is seldom right


class Summary:
    def __init__(self) -> None:
        self._first: list[Pair] = []
        self._pairs, self._sources = array.array("q"), array.array("q")  # hashes
        self._words = array.array("i"), array.array("i")
        self._copies = self._uneven = 0

    def add(self, pairs: Sequence[Pair]) -> None:
        """Takes clean pairs with no empty side."""
        self._first += pairs[: FIRST_PAIRS - len(self._first)]
        self._pairs.extend(map(hash, pairs))
        self._sources.extend(hash(source) for source, _ in pairs)
        for side, words in enumerate(self._words):
            words.extend(pair[side].count(" ") + 1 for pair in pairs)
        self._copies += sum(source == target for source, target in pairs)
        self._uneven += sum(max(map(len, p)) > UNEVEN * min(map(len, p)) + 20 for p in pairs)

    def lines(self, held_out: Mapping[str, Corpus]) -> Iterator[str]:
        counts = {
            "Pairs": len(self._pairs),
            "Distinct sources": len(np.unique(self._sources)),
            "Duplicates of an earlier pair": len(self._pairs) - len(np.unique(self._pairs)),
            "Target equal to the source": self._copies,
            "Sides of very unequal length": self._uneven,
        }
        for name, corpus in held_out.items():
            is_seen = np.isin([hash(clean_line(line)) for line in corpus.sources], self._sources)
            counts[f"{name.title()} sources"] = len(corpus)
            counts[f"{name.title()} sources also in training"] = int(is_seen.sum())
        yield from (f"{what:<32}{count:>10,}" for what, count in counts.items())
        yield ""
        yield from self._histogram()
        for source, target in self._first:
            yield ""
            yield f"source  {printable(textwrap.shorten(source, SHOWN_CHARACTERS))}"
            yield f"target  {printable(textwrap.shorten(target, SHOWN_CHARACTERS))}"

    def _histogram(self) -> Iterator[str]:
        counts = np.array([np.histogram(side, [*BINS, np.inf])[0] for side in self._words])
        names = [*(f"{a}-{b - 1}" for a, b in itertools.pairwise(BINS)), f"{BINS[-1]}+"]
        yield f"{'Words':<8}{'Source':>10} {'':{BAR}}{'Target':>10}"
        for name, row in zip(names, counts.T, strict=True):
            bars = (f"{n:>10,} {'#' * round(BAR * n / counts.max()):{BAR}}" for n in row)
            yield f"{name:<8}{''.join(bars)}".rstrip()
        source, target = map(np.mean, self._words)
        yield f"{'Mean':<8}{source:>10.1f} {'':{BAR}}{target:>10.1f}"
