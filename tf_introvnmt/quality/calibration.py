"""Fits `quality` without labels: a logistic regression of dev pairs against damaged copies."""

from collections.abc import Sequence

import numpy as np

from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.inference.request_batches import batches
from tf_introvnmt.inference.translator import DEFAULT_BATCH_SIZE
from tf_introvnmt.quality.corruption import unsound_pairs
from tf_introvnmt.quality.features import features
from tf_introvnmt.storage.manifest import Calibration, QualityWeights
from tf_introvnmt.text.cleaning import clean_line

MIN_PAIRS, MAX_PAIRS = 20, 600
USUAL_RATIOS = 0.15, 0.85  # quantiles, among the sound pairs
RIDGE = 3.0  # keeps the weights finite where the two kinds can be told apart without fail
NEWTON_STEPS = 30


def calibrate(graph: InferenceGraph, pairs: Sequence[Pair], seed: int) -> Calibration | None:
    """None for a model without z, which has no `quality`, or if the pairs are too few."""
    # A dev set held out from a crawl has copies, and they would teach it to trust any copy.
    sound = [(x, y) for x, y in pairs if clean_line(x).lower() != clean_line(y).lower()]
    if not graph.model.parts.has_z or len(sound) < MIN_PAIRS:
        return None
    x, y = zip(*sound, *unsound_pairs(sound, seed), strict=True)
    groups = list(batches(DEFAULT_BATCH_SIZE, x, y))
    parts = [graph.evidence([x[i] for i in rows], [y[i] for i in rows]) for rows in groups]
    scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    is_sound = np.concatenate(groups) < len(sound)
    low, high = np.quantile(scores["log_length_ratio"][is_sound], USUAL_RATIOS).tolist()
    columns = features(scores, (low, high))
    table = np.stack(list(columns.values()), axis=1).astype(np.float64)
    if not np.isfinite(table).all():
        return None
    weights, bias = logistic_regression(table, is_sound)
    named = QualityWeights(**dict(zip(columns, weights.tolist(), strict=True)))
    return Calibration(weights=named, bias=bias, usual_ratios=(low, high))


def logistic_regression(table: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Weights [F] and a bias for `table` [N, F]. The ridge is on standardised columns."""
    mean, scale = table.mean(0), table.std(0) + 1e-6
    rows = np.column_stack([(table - mean) / scale, np.ones(len(table))])
    ridge, solution = np.diag([RIDGE] * len(mean) + [1e-3]), np.zeros(len(mean) + 1)
    for _ in range(NEWTON_STEPS):
        p = (1 + np.tanh(rows @ solution / 2)) / 2  # the sigmoid, without overflow
        gradient = rows.T @ (p - labels) + ridge @ solution
        solution -= np.linalg.solve(rows.T * (p * (1 - p)) @ rows + ridge, gradient)
    weights = solution[:-1] / scale
    return weights, float(solution[-1] - weights @ mean)
