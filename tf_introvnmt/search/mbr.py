"""Minimum Bayes risk: of several samples, the one that agrees best with all of them."""

import collections
from collections.abc import Sequence

from sacrebleu.metrics import CHRF


def consensus(samples: Sequence[str]) -> int:
    """The index of the sample with the highest mean chrF against all samples, repeats included."""
    counts, chrf = collections.Counter(samples), CHRF()

    def agreement(text: str) -> float:
        return float(sum(n * chrf.sentence_score(text, [s]).score for s, n in counts.items()))

    return samples.index(max(counts, key=agreement))
