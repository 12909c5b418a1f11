"""Starts a new z on the choices that the translator cannot make from the source alone.

From random weights, z sits at a saddle: D has no reason to read it until E writes something there,
and E has no reason to write until D reads. A short stage never leaves it, so a fit does that first.

For each training pair, g is the gradient of log p(y | x) in the vector that z adds to D. It says
how D would have to lean to write that translation. Where g correlates with what E sees of the pair,
there is a real choice, such as between "du" and "Sie". Each such direction becomes a unit of z.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from tf_introvnmt.console import note
from tf_introvnmt.data.batching import training_batches
from tf_introvnmt.data.corpus import evenly_spaced
from tf_introvnmt.layers.latent import GaussianNetwork
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.vnmt import VNMTInferer
from tf_introvnmt.models.weights import ROOT, Z_PROJECTION, Weights, weights_of
from tf_introvnmt.text.vocabulary import PAD
from tf_introvnmt.training.canonical_correlation import (
    Directions,
    canonical_directions,
    ridge_regression,
)
from tf_introvnmt.training.context import RunContext
from tf_introvnmt.training.gradient_probe import PRIOR_KERNEL, GradientProbe, IdBatch

UNITS = 8  # of z that are fitted. The others keep their random weights.
MIN_PAIRS = 200
# With these, z has the prior's variance over all pairs, and each unit carries half a nat.
POSTERIOR_MEAN_SCALE = 0.8
POSTERIOR_STDDEV = 0.6
TANH_INPUT_SCALE = 0.25  # at which tanh is nearly linear
SEARCHED_BATCHES = 4
# Where the model is well calibrated, g's variance is its curvature, and the first of these is best.
STEPS = [0.5**halvings for halvings in range(8)]

POSTERIOR = [
    f"{ROOT}/inferer/posterior/{name}"
    for name in ("hidden/kernel", "hidden/bias", "moments/kernel", "moments/bias")
]


def with_fitted_z(run: RunContext, model: TranslationModel, tokens: int) -> Weights:
    """The weights of a `model` that has just been given a z, after a fit on so many tokens."""
    weights = weights_of(model)
    if not _has_vnmts_z(model, weights) or len(run.train.target.lengths()) < MIN_PAIRS:
        note(f"z starts at random: a fit needs the networks of vnmt, and {MIN_PAIRS} pairs.")
        return weights
    batches = list(_batches(run, tokens))
    probe = GradientProbe(model, run.config.training.label_smoothing)
    gradients, features = probe.gradients_and_features(batches)
    units = min(UNITS, model.config.latent_size, gradients.shape[1], model.encoder.size)
    directions = _choices(gradients, features, units)
    note(
        f"z is fitted on {len(gradients):,} pairs. The correlations of its units are "
        f"{', '.join(f'{each:.2f}' for each in directions.correlations)}."
    )
    mean_features = features.mean(0)
    means = POSTERIOR_MEAN_SCALE * (features - mean_features) @ directions.second
    projection = (directions.correlations * directions.first).T
    projection *= _best_step(probe, batches, means @ projection)
    fitted = _z_weights(weights, directions.second, mean_features, projection)
    # Rounding may turn a direction round, so all the workers take the chief's.
    return dict(weights) | {name: run.team.chiefs(array) for name, array in fitted.items()}


def _has_vnmts_z(model: TranslationModel, weights: Weights) -> bool:
    inferer = model.inferer
    return (
        type(inferer).read_pair is VNMTInferer.read_pair
        and type(inferer.posterior_network) is type(inferer.prior_network) is GaussianNetwork
        and Z_PROJECTION in weights
    )


def _batches(run: RunContext, tokens: int) -> Iterator[IdBatch]:
    """Batches up to so many target tokens, but of at least `MIN_PAIRS` and at most one epoch."""
    unpadded = run.config.training.model_copy(update={"jit_compile": False})
    most_pairs = len(run.train.target.lengths())
    pairs = 0
    for source, target in training_batches(*run.train, unpadded, run.config.seed):
        yield source, target
        pairs += len(target)
        tokens -= int(np.count_nonzero(target != PAD))
        if pairs >= most_pairs or (tokens <= 0 and pairs >= MIN_PAIRS):
            return


def _choices(gradients: np.ndarray, features: np.ndarray, units: int) -> Directions:
    """The directions in which g agrees with that part of h_y which h_x does not predict."""
    of_sources, of_targets = np.split(features, 2, axis=1)
    prediction = ridge_regression(of_sources, of_targets)
    found = canonical_directions(gradients, of_targets - of_sources @ prediction, units)
    return found._replace(second=np.vstack([-prediction @ found.second, found.second]))


def _best_step(probe: GradientProbe, batches: Sequence[IdBatch], pushes: np.ndarray) -> float:
    """The factor of the `pushes` [N, U], one for each pair, that lowers the loss the most."""
    pushes_by_batch = np.split(pushes, np.cumsum([len(target) for _, target in batches[:-1]]))
    some = evenly_spaced(list(zip(batches, pushes_by_batch, strict=True)), SEARCHED_BATCHES)

    def loss(step: float) -> float:
        return sum(probe.loss(*batch, step * its_pushes) for batch, its_pushes in some)

    best, least = 0.0, loss(0.0)
    for step in STEPS:
        if (found := loss(step)) < least:
            best, least = step, found
        elif best:
            break
    return best


def _z_weights(
    weights: Weights, reading: np.ndarray, mean_features: np.ndarray, writing: np.ndarray
) -> Weights:
    """Gives the first K units of z a `reading` [2 M, K] of E's features, and a `writing` [K, U]."""
    fitted = {name: weights[name].copy() for name in (*POSTERIOR, PRIOR_KERNEL, Z_PROJECTION)}
    hidden, hidden_bias, moments, moments_bias, prior, projection = fitted.values()
    means = np.arange(len(writing))
    log_variances = means + len(hidden_bias)

    hidden[:, means] = TANH_INPUT_SCALE * reading
    hidden_bias[means] = -mean_features @ hidden[:, means]
    moments[means] = 0
    for kernel in moments, prior:
        kernel[:, means] = kernel[:, log_variances] = 0
    moments[means, means] = POSTERIOR_MEAN_SCALE / TANH_INPUT_SCALE
    moments_bias[log_variances] = 2 * np.log(POSTERIOR_STDDEV)
    projection[means] = writing
    return fitted
