"""A model's judge: E's verdicts on pieces, and the weights that `fitting.py` has found."""

from typing import NamedTuple

from tf_introvnmt.config.section import Section
from tf_introvnmt.quality.matcher import Matcher
from tf_introvnmt.quality.regression import Regression


class Familiarity(Section):
    """Text that a model was not made for takes more pieces, and rarer ones, and leaves D unsure."""

    pieces_per_word: float
    most_excess: float  # of pieces, over the root of the words, that familiar text has
    # An earlier judge has none of these.
    usual_rarity: float = 0.0  # of a piece
    most_excess_rarity: float | None = None
    most_entropy: float | None = None  # of D per token, if it writes this side


class SideWeights(Section):
    words: Regression  # the log-odds that a word is wrong, from `features.Side.features`
    sentence: Regression  # this side's part of the log-odds that the pair is sound
    familiarity: Familiarity


class JudgeWeights(Section):
    """A pair is as sound one way round as the other, so both directions have one judge."""

    source: SideWeights
    target: SideWeights
    usual_ratios: tuple[float, float]  # of target to source characters, as logarithms
    odd_length: float  # the weight of the distance from those
    auc: float | None = None  # with which it told the sound pairs of its fit from the faulty ones


class Judge(NamedTuple):
    weights: JudgeWeights
    matcher: Matcher

    def reversed(self) -> "Judge":
        weights = self.weights
        low, high = weights.usual_ratios
        exchanged = {
            "source": weights.target,
            "target": weights.source,
            "usual_ratios": (-high, -low),
        }
        return Judge(weights.model_copy(update=exchanged), self.matcher.reversed())
