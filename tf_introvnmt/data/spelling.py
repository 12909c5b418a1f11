"""Telling a corpus's two languages apart by their spelling, with no model."""

import collections
import math
import statistics
from collections.abc import Sequence

from tf_introvnmt.data.readers.reading import Pair

MIN_TELLING_SHARE = 0.9  # of the training pairs, whose two sides must be told apart rightly


class Spelling:
    """A naive Bayes classifier that tells a corpus's sides apart by their character n-grams."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        in_sources = collections.Counter(gram for source, _ in pairs for gram in _ngrams(source))
        in_targets = collections.Counter(gram for _, target in pairs for gram in _ngrams(target))
        self._log_odds = {
            gram: math.log((in_sources[gram] + 1) / (in_targets[gram] + 1))
            for gram in in_sources.keys() | in_targets.keys()
        }
        self._halfway = statistics.fmean(
            self._source_likeness(text) for pair in pairs for text in pair
        )

    def swapped_share(self, pairs: Sequence[Pair]) -> float:
        """The share of the pairs whose target looks more like a source than their source does."""
        return statistics.fmean(
            self._source_likeness(target) > self._source_likeness(source)
            for source, target in pairs
        )

    def source_share(self, texts: Sequence[str]) -> float:
        """The share of the texts that look more like the sources than like the targets."""
        # An unknown n-gram counts 0, so text that is like neither side must not pass for a source.
        least = max(self._halfway, 0)
        return statistics.fmean(self._source_likeness(text) > least for text in texts)

    def _source_likeness(self, text: str) -> float:
        return statistics.fmean(self._log_odds.get(gram, 0) for gram in _ngrams(text))


def telling_spelling(pairs: Sequence[Pair]) -> Spelling | None:
    """None where spelling is no evidence, as when both sides are paraphrases in one language."""
    learned, unlearned = pairs[::2], pairs[1::2]
    if not unlearned:
        return None
    spelling = Spelling(learned)
    return spelling if 1 - spelling.swapped_share(unlearned) >= MIN_TELLING_SHARE else None


def _ngrams(text: str) -> list[str]:
    """Single characters tell scripts apart, and trigrams tell the languages of one script."""
    padded = f" {text.casefold()} "
    return [*padded, *(padded[start : start + 3] for start in range(len(padded) - 2))]
