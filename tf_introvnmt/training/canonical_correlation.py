"""Canonical correlation analysis (Hotelling, 1936): the directions in which two views agree."""

from typing import NamedTuple

import numpy as np

SHRINKAGE = 0.5  # of each covariance towards a sphere, since there are few rows for so many columns
HELD_OUT = 5  # one row in so many


class Directions(NamedTuple):
    """K pairs of directions. The centred data has a variance of 1 along each."""

    first: np.ndarray  # [A, K]
    second: np.ndarray  # [B, K]
    correlations: np.ndarray  # [K], from 0 to 1


def canonical_directions(first: np.ndarray, second: np.ndarray, count: int) -> Directions:
    """The `count` best for the rows of `first` [N, A] and `second` [N, B].

    The correlations are measured on held-out rows, so that of a chance agreement is near 0.
    """
    views = [view.astype(np.float64) - view.mean(0) for view in (first, second)]
    is_held_out = np.arange(len(first)) % HELD_OUT == 0
    x, y = (view[~is_held_out] for view in views)
    whiten_x, whiten_y = _whitening(x), _whitening(y)
    left, _, right = np.linalg.svd(whiten_x.T @ (x.T @ y) @ whiten_y, full_matrices=False)

    x, y = (view[is_held_out] for view in views)
    of_x = _of_unit_variance(whiten_x @ left[:, :count], x)
    of_y = _of_unit_variance(whiten_y @ right.T[:, :count], y)
    correlations = np.mean((x @ of_x) * (y @ of_y), axis=0)
    return Directions(of_x, of_y, correlations.clip(0, 1))


def ridge_regression(inputs: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The matrix [A, B] that best takes the centred `inputs` [N, A] to the `outputs` [N, B]."""
    centred = inputs.astype(np.float64) - inputs.mean(0)
    whiten = _whitening(centred)
    return np.asarray(whiten @ whiten.T @ (centred.T @ outputs) / len(inputs))


def _whitening(rows: np.ndarray) -> np.ndarray:
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return np.asarray(axes / np.sqrt(variances.clip(0) + SHRINKAGE * variances.mean() + 1e-12))


def _of_unit_variance(directions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    variances = np.mean((rows @ directions) ** 2, axis=0)
    return np.asarray(directions / np.sqrt(variances + 1e-12))
