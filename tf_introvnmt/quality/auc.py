"""The area under the ROC curve, which says how well scores tell two groups apart."""

import numpy as np


def auc(good: np.ndarray, bad: np.ndarray) -> float:
    """The chance that one of the scores `good` is above one of `bad`. A tie counts half."""
    ranked = np.sort(bad)
    wins = np.searchsorted(ranked, good, "left")
    wins_and_ties = np.searchsorted(ranked, good, "right")
    return float(np.mean(wins + wins_and_ties) / (2 * len(bad)))
