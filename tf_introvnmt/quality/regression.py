"""Logistic regression on named features."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from tf_introvnmt.config.section import Section

RIDGE = 3.0  # keeps the weights finite where the two kinds can be told apart without fail
BIAS_RIDGE = 1e-3
NEWTON_STEPS = 20


class Regression(Section):
    weights: dict[str, float]
    bias: float

    def log_odds(self, features: Mapping[str, Any]) -> Any:
        """Of the label True. The features are arrays or tensors, all of one shape."""
        return sum((weight * features[name] for name, weight in self.weights.items()), self.bias)

    @classmethod
    def fit(
        cls, features: Mapping[str, np.ndarray], labels: np.ndarray, counts: np.ndarray | float = 1
    ) -> Self:
        """Newton's method on the z-scores of the `features` [N]. A row weighs as its `counts`."""
        table = np.stack(list(features.values()), axis=1).astype(np.float64)
        mean = table.mean(0)
        scale = table.std(0) + 1e-6
        rows = np.column_stack([(table - mean) / scale, np.ones(len(table))])
        ridge = np.diag([RIDGE] * len(mean) + [BIAS_RIDGE])
        solution = np.zeros(len(mean) + 1)
        for _ in range(NEWTON_STEPS):
            probs = (1 + np.tanh(rows @ solution / 2)) / 2  # the sigmoid, without overflow
            gradient = rows.T @ (counts * (probs - labels)) + ridge @ solution
            hessian = rows.T * (counts * probs * (1 - probs)) @ rows + ridge
            solution -= np.linalg.solve(hessian, gradient)
        weights = solution[:-1] / scale
        named_weights = dict(zip(features, weights.tolist(), strict=True))
        return cls(weights=named_weights, bias=float(solution[-1] - weights @ mean))
