"""What `introvnmt data` says of a corpus. It keeps a few numbers per pair, and little text."""

import array
import itertools
import textwrap
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from tf_introvnmt.console import printable
from tf_introvnmt.data.corpus import Corpus
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.data.selection import count_words
from tf_introvnmt.text.cleaning import clean_line

BIN_STARTS = 1, 6, 11, 21, 31, 51, 101  # the fewest words of each row of the histogram
BAR_WIDTH = 24
SHOWN_PAIRS = 5
SHOWN_CHARACTERS = 200  # of each side of those

# A pair is seldom right if one side has this many times the other's characters, and some more.
UNEVEN_RATIO = 3
UNEVEN_MARGIN = 20


class Summary:
    """Counts, a histogram of lengths, and the first pairs of a corpus that is given in chunks."""

    def __init__(self) -> None:
        self._first_pairs: list[Pair] = []
        self._pair_hashes = array.array("q")
        self._source_hashes = array.array("q")
        self._source_words = array.array("i")
        self._target_words = array.array("i")
        self._copies = 0
        self._uneven = 0

    def add(self, pairs: Sequence[Pair]) -> None:
        """Takes clean pairs with no empty side."""
        self._first_pairs += pairs[: SHOWN_PAIRS - len(self._first_pairs)]
        for source, target in pairs:
            self._pair_hashes.append(hash((source, target)))
            self._source_hashes.append(hash(source))
            self._source_words.append(count_words(source))
            self._target_words.append(count_words(target))
            self._copies += source == target
            self._uneven += _is_uneven(source, target)

    def lines(self, held_out: Mapping[str, Corpus]) -> Iterator[str]:
        """Gives the report. `held_out` has the dev and test sets, by name, to look for leaks in."""
        for what, count in self._counts(held_out).items():
            yield f"{what:<32}{count:>10,}"
        yield ""
        yield from self._histogram()
        for source, target in self._first_pairs:
            yield ""
            yield f"source  {printable(textwrap.shorten(source, SHOWN_CHARACTERS))}"
            yield f"target  {printable(textwrap.shorten(target, SHOWN_CHARACTERS))}"

    def _counts(self, held_out: Mapping[str, Corpus]) -> dict[str, int]:
        pairs = len(self._pair_hashes)
        counts = {
            "Pairs": pairs,
            "Distinct sources": len(np.unique(self._source_hashes)),
            "Duplicates of an earlier pair": pairs - len(np.unique(self._pair_hashes)),
            "Target equal to the source": self._copies,
            "Sides of very unequal length": self._uneven,
        }
        for name, corpus in held_out.items():
            hashes = [hash(clean_line(source)) for source in corpus.sources]
            is_trained_on = np.isin(hashes, self._source_hashes)
            counts[f"{name.title()} sources"] = len(corpus)
            counts[f"{name.title()} sources also in training"] = int(is_trained_on.sum())
        return counts

    def _histogram(self) -> Iterator[str]:
        edges = [*BIN_STARTS, np.inf]
        source_counts, _ = np.histogram(self._source_words, edges)
        target_counts, _ = np.histogram(self._target_words, edges)
        largest = max(source_counts.max(), target_counts.max())
        labels = [f"{start}-{end - 1}" for start, end in itertools.pairwise(BIN_STARTS)]
        labels.append(f"{BIN_STARTS[-1]}+")

        def count_and_bar(count: int) -> str:
            bar = "#" * round(BAR_WIDTH * count / largest)
            return f"{count:>10,} {bar:{BAR_WIDTH}}"

        no_bar = " " * BAR_WIDTH
        yield f"{'Words':<8}{'Source':>10} {no_bar}{'Target':>10}"
        for label, sources, targets in zip(labels, source_counts, target_counts, strict=True):
            yield f"{label:<8}{count_and_bar(sources)}{count_and_bar(targets)}".rstrip()
        source_mean = np.mean(self._source_words)
        target_mean = np.mean(self._target_words)
        yield f"{'Mean':<8}{source_mean:>10.1f} {no_bar}{target_mean:>10.1f}"


def _is_uneven(source: str, target: str) -> bool:
    shorter, longer = sorted((len(source), len(target)))
    return longer > UNEVEN_RATIO * shorter + UNEVEN_MARGIN
