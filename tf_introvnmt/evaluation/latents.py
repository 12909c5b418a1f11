"""How much z carries: rate, active units, mutual information, importance-weighted perplexity."""

import math
from collections.abc import Sequence

import numpy as np

from tf_introvnmt.config.systems import Parts
from tf_introvnmt.data.corpus import evenly_spaced
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.inference.checks import MAX_SAMPLES, is_surely_short
from tf_introvnmt.inference.translator import Reconstruction, Translator
from tf_introvnmt.storage.manifest import Manifest

ACTIVE_VARIANCE = 0.01  # Burda et al.'s threshold
MIXTURE_SIZE = 1000  # posteriors per mixture; the information of one z shows as at most its log
CHARACTERS_PER_PIECE = 6  # a generous estimate
MAX_LOG_PERPLEXITY = 88  # past which the perplexity overflows TensorBoard's float32


def some_pairs(pairs: Sequence[Pair], most: int, manifest: Manifest) -> list[Pair]:
    """Picks up to `most` pairs, evenly spaced, that have text and about a length trained on."""
    # A pair is scored whole, so a paragraph would take most of the time and set the perplexity.
    max_characters = CHARACTERS_PER_PIECE * manifest.max_length
    usable = [pair for pair in pairs if all(_is_usable(text, max_characters) for text in pair)]
    return evenly_spaced(usable, most)


def diagnostics(
    translator: Translator, pairs: Sequence[Pair], draws: int, seed: int, batch_size: int
) -> dict[str, float]:
    """Measures the model's perplexity on `pairs`, and what its z carries.

    Args:
        translator: The model.
        pairs: Sources with their references, such as `some_pairs` gives.
        draws: How often z is drawn from each pair's posterior. A model without z needs no draws,
            since its perplexity is exact.
        seed: Fixes those draws.
        batch_size: How many pairs the model takes at once.

    Returns:
        The `perplexity` per token. A model that infers z from the target also has the `rate` (the
        mean KL) and the `mutual_information`, both in nats per sentence, and the numbers of
        `active_units`, `raw_active_units` and `units`.
    """
    if not pairs:
        return {}
    parts = translator.manifest.parts
    sources, targets = zip(*pairs, strict=True)
    if not parts.has_z:
        scores = translator.score(sources, targets, batch_size=batch_size)
        log_probs = np.array([[score.log_prob for score in scores]])
        return {"perplexity": perplexity(log_probs, sum(score.tokens for score in scores))}

    log_weights = []
    kls = []
    for draw in range(draws):
        draw_seed = seed * MAX_SAMPLES + draw
        results = translator.reconstruct(sources, targets, seed=draw_seed, batch_size=batch_size)
        log_weights.append([pair["log_weight"] for pair in results])
        kls.append([pair["kl"] for pair in results])
    tokens = sum(int(pair["tokens"]) for pair in results)
    measures = {"perplexity": perplexity(np.array(log_weights), tokens)}
    if parts.infers_z_from_target:  # otherwise these would be 0, and pass for a collapse
        measures["rate"] = float(np.mean(kls))
        measures |= _posterior_measures(results, parts, np.random.default_rng(seed))
    return measures


def perplexity(log_weights: np.ndarray, tokens: int) -> float:
    """Estimates the perplexity per token by importance sampling, which tends to give too much.

    Args:
        log_weights: [draws, pairs], each log p(y, z | x) - log q(z | x, y).
        tokens: The number of target tokens in all the pairs.
    """
    log_probs = _log_mean_exp(log_weights.astype(np.float64), axis=0)
    return math.exp(min(-log_probs.sum() / tokens, MAX_LOG_PERPLEXITY))


def active_units(means: np.ndarray) -> int:
    """Counts the dimensions in which the posteriors' `means` [N, Z] vary over the data."""
    return int(np.count_nonzero(means.var(axis=0) >= ACTIVE_VARIANCE))


def mutual_information(means: np.ndarray, stddevs: np.ndarray, rng: np.random.Generator) -> float:
    """Estimates the nats that one z carries about its pair, from Gaussian posteriors q [N, Z].

    It is the mean of log q_n(z_n) - log mean_k q_k(z_n), where each z_n is drawn from q_n.
    """
    mixture_count = math.ceil(len(means) / MIXTURE_SIZE)
    total = 0.0
    for rows in np.array_split(rng.permutation(len(means)), mixture_count):
        mean = means[rows].astype(np.float64)
        stddev = stddevs[rows].astype(np.float64)
        log_q = _log_densities(rng.normal(mean, stddev), mean, stddev)
        total += (log_q.diagonal() - _log_mean_exp(log_q, axis=1)).sum()
    return float(total / len(means))


def _is_usable(text: str, max_characters: int) -> bool:
    return bool(text.strip()) and len(text) <= max_characters and is_surely_short(text)


def _posterior_measures(
    pairs: Sequence[Reconstruction], parts: Parts, rng: np.random.Generator
) -> dict[str, float]:
    """Measures each kind of z apart, as they are different variables, and adds up the results."""
    information = 0.0
    active = raw_active = units = 0
    for rows in _rows_of_each_kind(parts):
        means = np.concatenate([pair["mean"][rows] for pair in pairs])
        stddevs = np.concatenate([pair["stddev"][rows] for pair in pairs])
        raw_means = np.concatenate([pair["raw_mean"][rows] for pair in pairs])
        information += mutual_information(means, stddevs, rng) * len(means)
        active += active_units(means)
        raw_active += active_units(raw_means)
        units += means.shape[1]
    return {
        "mutual_information": information / len(pairs),
        "active_units": active,
        "raw_active_units": raw_active,
        "units": units,
    }


def _rows_of_each_kind(parts: Parts) -> list[slice]:
    """Says where in a pair's z [L, Z] the sentence's row lies, and where the words' rows."""
    if parts.sentence_z and parts.word_z:
        return [slice(0, 1), slice(1, None)]
    return [slice(None)]


def _log_densities(z: np.ndarray, mean: np.ndarray, stddev: np.ndarray) -> np.ndarray:
    """Gives log q_k(z_n) at [n, k], less a constant. Every argument is [N, Z]."""
    # The square (z - mean)² is expanded into three terms, to spare an array [N, N, Z].
    precision = stddev**-2
    z_terms = z**2 @ precision.T
    cross_terms = 2 * z @ (mean * precision).T
    mean_terms = (mean**2 * precision).sum(axis=1)
    squared_distances = z_terms - cross_terms + mean_terms
    return np.asarray(-squared_distances / 2 - np.log(stddev).sum(axis=1))


def _log_mean_exp(x: np.ndarray, axis: int) -> np.ndarray:
    return np.asarray(np.logaddexp.reduce(x, axis) - math.log(x.shape[axis]))
