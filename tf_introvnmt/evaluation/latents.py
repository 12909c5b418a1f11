"""How much z carries: rate, active units, mutual information, importance-weighted perplexity."""

import math
from collections.abc import Sequence

import numpy as np

from tf_introvnmt.data.corpus import evenly_spaced
from tf_introvnmt.inference.checks import MAX_SAMPLES, is_surely_short
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.storage.manifest import Manifest

ACTIVE_VARIANCE = 0.01  # Burda et al.'s threshold
MIXTURE_SIZE = 1000  # posteriors a mixture; one z's information can show as at most its log
CHARACTERS_PER_PIECE = 6  # generous
MAX_LOG_PERPLEXITY = 88  # past which it overflows TensorBoard's float32


def some_pairs(
    pairs: Sequence[tuple[str, str]], most: int, manifest: Manifest
) -> list[tuple[str, str]]:
    """Up to `most` pairs, evenly spaced, of those with text and of about a length trained on."""
    # A pair is scored whole, so a paragraph would take most of the time and set the perplexity.
    limit = CHARACTERS_PER_PIECE * manifest.max_length
    fit = [
        pair
        for pair in pairs
        if all(x.strip() and len(x) <= limit and is_surely_short(x) for x in pair)
    ]
    return evenly_spaced(fit, most)


def diagnostics(
    translator: Translator,
    pairs: Sequence[tuple[str, str]],
    samples: int,
    seed: int,
    batch_size: int,
) -> dict[str, float]:
    """Perplexity a token and, for a model with a z, the other measures in nats a sentence.

    Args:
        samples: Draws from each pair's posterior. A model without z needs none: its perplexity
            is exact.
    """
    if not pairs:
        return {}
    manifest = translator.manifest
    sources, targets = zip(*pairs, strict=True)
    if not manifest.parts.has_z:
        scores = translator.score(sources, targets, batch_size=batch_size)
        log_probs = np.array([[score.log_prob for score in scores]])
        return {"perplexity": perplexity(log_probs, sum(score.tokens for score in scores))}

    log_weights, rates = [], []
    for draw in range(samples):
        own_seed = seed * MAX_SAMPLES + draw
        rows = translator.reconstruct(sources, targets, seed=own_seed, batch_size=batch_size)
        log_weights.append([row["log_weight"] for row in rows])
        rates.append([row["kl"] for row in rows])
    tokens = sum(int(row["tokens"]) for row in rows)
    found = {"perplexity": perplexity(np.array(log_weights), tokens)}
    if not manifest.parts.infers_z_from_target:  # the rest would be 0, and pass for a collapse
        return found

    # The sentence's z and the words' are different variables, so each kind is measured apart.
    first = int(manifest.parts.sentence_z)
    kinds = [slice(first)] * first + [slice(first, None)] * manifest.parts.word_z
    raw_means, means, stddevs = (
        [np.concatenate([row[name][kind] for row in rows]) for kind in kinds]
        for name in ("raw_mean", "mean", "stddev")
    )
    rng = np.random.default_rng(seed)
    information = sum(
        mutual_information(mean, stddev, rng) * len(mean)
        for mean, stddev in zip(means, stddevs, strict=True)
    )
    return found | {
        "rate": float(np.mean(rates)),
        "mutual_information": information / len(pairs),
        "active_units": sum(map(active_units, means)),
        "raw_active_units": sum(map(active_units, raw_means)),
        "units": len(kinds) * manifest.model.latent_size,
    }


def perplexity(log_weights: np.ndarray, tokens: int) -> float:
    """From log p(y, z | x) - log q(z | x, y) [draws, pairs]. It tends to err on the high side."""
    log_probs = _log_mean_exp(log_weights.astype(np.float64), axis=0)
    return math.exp(min(-log_probs.sum() / tokens, MAX_LOG_PERPLEXITY))


def active_units(means: np.ndarray) -> int:
    """The dimensions in which the posteriors' means [N, Z] vary over the data."""
    return int(np.count_nonzero(means.var(axis=0) >= ACTIVE_VARIANCE))


def mutual_information(means: np.ndarray, stddevs: np.ndarray, rng: np.random.Generator) -> float:
    """The mean of log q_n(z_n) - log mean_k q_k(z_n), for Gaussians q [N, Z] and z_n ~ q_n."""
    total, mixtures = 0.0, math.ceil(len(means) / MIXTURE_SIZE)
    for rows in np.array_split(rng.permutation(len(means)), mixtures):
        mean, stddev = means[rows].astype(np.float64), stddevs[rows].astype(np.float64)
        z, precision = rng.normal(mean, stddev), stddev**-2
        # log q_k(z_n) at [n, k], less a constant. The square is expanded to spare an [N, N, Z].
        distances = z**2 @ precision.T - 2 * z @ (mean * precision).T + (mean**2 * precision).sum(1)
        log_q = -distances / 2 - np.log(stddev).sum(1)
        total += (log_q.diagonal() - _log_mean_exp(log_q, axis=1)).sum()
    return float(total / len(means))


def _log_mean_exp(x: np.ndarray, axis: int) -> np.ndarray:
    return np.asarray(np.logaddexp.reduce(x, axis) - math.log(x.shape[axis]))
