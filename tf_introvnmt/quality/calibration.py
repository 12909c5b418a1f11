"""The regression on five features that a stored model may hold in the place of a judge."""

from tf_introvnmt.config.section import Section


class QualityWeights(Section):
    """A weight for each of `without_judge.features`."""

    mean_probability: float
    end_log_prob: float
    log_kl: float
    odd_length: float
    is_copy: float


class Calibration(Section):
    """Training writes none. It gives the scores of a model that has one their meaning."""

    weights: QualityWeights
    bias: float
    usual_ratios: tuple[float, float]  # of target to source characters, as logarithms
