"""What a model says of one pair."""

import math
from typing import NamedTuple


class PairScore(NamedTuple):
    """A model's judgement of a source and its translation.

    Attributes:
        log_prob: log p(target | source, z), with z at the prior's mean.
        tokens: The target's pieces, the end of each sentence included.
        kl: The KL from the pair's posterior to its prior, in nats. None in a model without z.
        quality: The chance that the pair is sound, from 0 to 1. None in a model without z.
    """

    log_prob: float
    tokens: int
    kl: float | None = None
    quality: float | None = None


def trust(score: PairScore) -> float:
    """`quality` or, from a model that has none, the geometric mean of the tokens' probabilities."""
    return math.exp(score.log_prob / score.tokens) if score.quality is None else score.quality
