"""The numbers that a model stores to turn a pair's features into its `quality`."""

from tf_introvnmt.config.section import Section


class QualityWeights(Section):
    """A weight for each of `features.features`."""

    mean_probability: float
    end_log_prob: float
    log_kl: float
    odd_length: float
    is_copy: float


class Calibration(Section):
    """A logistic regression, which `fitting.py` fits whenever a stage keeps new weights."""

    weights: QualityWeights
    bias: float
    usual_ratios: tuple[float, float]  # of target to source characters, as logarithms
