"""What a model says of one pair."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import pydantic

DOUBTFUL_RISK = 0.5  # from which a page marks a word


class Word(NamedTuple):
    """A word of a text, which is split at spaces.

    Attributes:
        text: The word as it is written, with any punctuation or tag that touches it.
        start: Where it begins in the text, in characters.
        end: Where it ends.
        risk: From 0 to 1, the chance that it is wrong or, in a source, that it was left out.
    """

    text: str
    start: int
    end: int
    risk: float


class _Numbers(NamedTuple):
    log_prob: float
    tokens: int
    kl: float | None = None
    quality: float | None = None


class PairScore(_Numbers):
    """A model's judgement of a source and its translation. It is the tuple of its four numbers.

    Attributes:
        log_prob: log p(target | source, z), with z at the prior's mean.
        tokens: The target's pieces, the end of each sentence included.
        kl: The KL from the pair's posterior to its prior, in nats. None in a model without z.
        quality: The chance that the pair is sound, from 0 to 1. None in a model without z.
        words: Each `Word` of the target.
        source_words: Each `Word` of the source.
        warnings: What a person should check, such as a number that has changed.
    """

    words: Sequence[Word] = ()
    source_words: Sequence[Word] = ()
    warnings: Sequence[str] = ()

    def as_json(self) -> dict[str, Any]:
        """Gives all of it as dicts and lists, less the numbers that the model does not have."""
        return {
            **{name: value for name, value in self._asdict().items() if value is not None},
            "words": [word._asdict() for word in self.words],
            "source_words": [word._asdict() for word in self.source_words],
            "warnings": list(self.warnings),
        }


class ScoreOutputs(pydantic.BaseModel):
    """A row of the outputs of an export's `score`. An older export gives only the numbers."""

    log_prob: float
    tokens: int
    kl: float | None = None
    quality: float | None = None
    words: pydantic.Json[list[Word]] = []
    source_words: pydantic.Json[list[Word]] = []
    warnings: str = ""  # one on each line

    def pair_score(self) -> PairScore:
        score = PairScore(self.log_prob, self.tokens, self.kl, self.quality)
        score.words = tuple(self.words)
        score.source_words = tuple(self.source_words)
        score.warnings = tuple(dict.fromkeys(self.warnings.splitlines()))
        return score


def trust(score: PairScore) -> float:
    """`quality` or, from a model that has none, the geometric mean of the tokens' probabilities."""
    return math.exp(score.log_prob / score.tokens) if score.quality is None else score.quality
