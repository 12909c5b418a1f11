"""Fits `quality` without labels: a logistic regression of dev pairs against corrupted copies."""

from collections.abc import Callable, Sequence

import numpy as np

from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.quality.calibration import Calibration, QualityWeights
from tf_introvnmt.quality.corruption import unsound_pairs
from tf_introvnmt.quality.features import features
from tf_introvnmt.text.cleaning import clean_line

MIN_PAIRS = 20
MAX_PAIRS = 600
USUAL_RATIOS = 0.15, 0.85  # quantiles, among the sound pairs
RIDGE = 3.0  # keeps the weights finite where the two kinds can be told apart without fail
BIAS_RIDGE = 1e-3
NEWTON_STEPS = 30

Evidence = dict[str, np.ndarray]  # the `model_evidence` and `text_evidence` of N pairs, each [N]


def calibrate(
    evidence_of: Callable[[Sequence[Pair]], Evidence], pairs: Sequence[Pair], seed: int
) -> Calibration | None:
    """The calibration that tells `pairs` from corrupted ones, or None if they are too few."""
    # A dev set held out from a crawl has copies, and they would teach it to trust any copy.
    sound = [(source, target) for source, target in pairs if not _is_copy(source, target)]
    if len(sound) < MIN_PAIRS:
        return None
    examples = [*sound, *unsound_pairs(sound, seed)]
    is_sound = np.arange(len(examples)) < len(sound)
    evidence = evidence_of(examples)
    low, high = np.quantile(evidence["log_length_ratio"][is_sound], USUAL_RATIOS).tolist()
    columns = features(evidence, (low, high))
    table = np.stack(list(columns.values()), axis=1).astype(np.float64)
    if not np.isfinite(table).all():  # as it is unless training has diverged
        return None
    weights, bias = logistic_regression(table, is_sound)
    named_weights = QualityWeights(**dict(zip(columns, weights.tolist(), strict=True)))
    return Calibration(weights=named_weights, bias=bias, usual_ratios=(low, high))


def logistic_regression(table: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Fits weights [F] and a bias to `table` [N, F], by Newton's method on its z-scores."""
    mean = table.mean(0)
    scale = table.std(0) + 1e-6
    rows = np.column_stack([(table - mean) / scale, np.ones(len(table))])
    ridge = np.diag([RIDGE] * len(mean) + [BIAS_RIDGE])
    solution = np.zeros(len(mean) + 1)
    for _ in range(NEWTON_STEPS):
        probs = (1 + np.tanh(rows @ solution / 2)) / 2  # the sigmoid, without overflow
        gradient = rows.T @ (probs - labels) + ridge @ solution
        hessian = rows.T * (probs * (1 - probs)) @ rows + ridge
        solution -= np.linalg.solve(hessian, gradient)
    weights = solution[:-1] / scale
    return weights, float(solution[-1] - weights @ mean)


def _is_copy(source: str, target: str) -> bool:
    return clean_line(source).lower() == clean_line(target).lower()
