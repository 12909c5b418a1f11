"""Minimum Bayes risk: of several samples, the one that agrees best with all of them."""

import collections
from collections.abc import Sequence

from sacrebleu.metrics import CHRF


def consensus(samples: Sequence[str]) -> int:
    """The index of the sample with the highest mean chrF against all samples, repeats included."""
    chrf = CHRF()
    counts = collections.Counter(samples)
    agreement = dict.fromkeys(counts, 0.0)
    for candidate in counts:
        for reference, count in counts.items():
            agreement[candidate] += count * chrf.sentence_score(candidate, [reference]).score
    return samples.index(max(agreement, key=agreement.__getitem__))
