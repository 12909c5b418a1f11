"""The estimators, on cases whose answers are known."""

from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import batch, random_epsilon, tiny_model
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.evaluation.latents import (
    MIXTURE_SIZE,
    active_units,
    diagnostics,
    mutual_information,
    perplexity,
    some_pairs,
)
from tf_introvnmt.models.weights import assign_weights, variables_of, weights_of
from tf_introvnmt.text.vocabulary import PAD


def log_normal(x, mean, variance):
    return -0.5 * (np.log(2 * np.pi * variance) + (x - mean) ** 2 / variance)


def test_mutual_information_is_that_of_a_gaussian_channel():
    rng = np.random.default_rng(0)
    signal, noise = np.array([1, 0.5, 0]), np.array([0.5, 1, 2])
    means = rng.normal(3, signal, (5000, 3))
    found = mutual_information(means, np.broadcast_to(noise, means.shape), rng)
    assert found == pytest.approx(np.log(1 + (signal / noise) ** 2).sum() / 2, abs=0.04)
    assert active_units(means) == 2


def test_mutual_information_of_nothing_of_one_bit_and_of_everything():
    rng, narrow = np.random.default_rng(0), np.full((MIXTURE_SIZE, 1), 0.01)
    index = np.arange(MIXTURE_SIZE, dtype=float)[:, None]
    found = [mutual_information(means, narrow, rng) for means in (0 * index, index % 2, index)]
    np.testing.assert_allclose(found, [0, np.log(2), np.log(MIXTURE_SIZE)], atol=1e-5)


def test_importance_weighting_reaches_the_marginal_of_a_linear_gaussian_model():
    # z ~ N(0, 1) and y ~ N(z, 1), so y ~ N(0, 2). The proposal is a poor posterior on purpose.
    rng = np.random.default_rng(0)
    y = rng.normal(0, 2**0.5, 200)
    z = rng.normal(0.2 * y, 1.2, (1000, 200))
    weights = log_normal(y, z, 1) + log_normal(z, 0, 1) - log_normal(z, 0.2 * y, 1.2**2)
    exact = np.exp(-log_normal(y, 0, 2).mean())
    assert perplexity(weights, 200) == pytest.approx(exact, rel=0.005)
    assert perplexity(weights[:1], 200) > 1.3 * exact  # one draw is the ELBO


@pytest.mark.parametrize("system", ["vnmt", "vrnmt", "sdec"])
def test_a_models_weights_give_the_marginal_that_draws_from_its_prior_give(system):
    model, draws = tiny_model(system), 20_000
    # Posteriors that are near their priors, and wider, keep the weights' variance small.
    for name, weight in variables_of(model).items():
        if "prior" in name or "posterior" in name:
            is_width = name.endswith(("posterior/scale/bias", "posterior/moments/bias"))
            weight.assign(weight / 3 + 0.3 * is_width)
    source, y = (tf.tile(ids, [draws, 1]) for ids in batch([2], [1]))
    x = model.encode(source)
    epsilon = random_epsilon(model, y)
    from_prior = tf.reduce_sum(model.log_probs(model.generate(x, y, epsilon), y), 1)
    reading = model.inferer.read(x, y, y != PAD)
    outputs, z = model.reconstruct(x, reading, y, y != PAD, epsilon)
    weights = tf.reduce_sum(model.log_probs(outputs, y), 1) + z.log_ratio()
    estimates = [perplexity(each.numpy()[:, None], 1) for each in (weights, from_prior)]
    assert estimates[0] == pytest.approx(estimates[1], rel=0.03)
    assert np.mean(-z.log_ratio()) == pytest.approx(np.mean(z.kl()), rel=0.1)
    assert np.mean(z.kl()) > 0.1


@pytest.mark.parametrize(("system", "first"), [("vrnmt", 0), ("sdec", 1)])
def test_a_bit_in_every_z_adds_up_over_the_sentence(system, first, translator):
    def row(tokens, bit):  # the sentence's z holds its bit in one unit, the words' in two
        mean = np.tile([bit, bit, 0.0], (first + tokens, 1))
        mean[:first, 1] = 0
        return {"mean": mean, "raw_mean": 0 * mean, "stddev": 0.01 + 0 * mean, "tokens": tokens}

    rest = {"log_weight": -3 * np.log(7), "kl": 5}
    rows = [row(tokens, bit) | rest for tokens in (1, 2, 6) for bit in (0, 1)]
    manifest = translator.manifest.model_copy(update={"system": system})
    model = SimpleNamespace(manifest=manifest, reconstruct=lambda *_, **__: rows)
    assert diagnostics(model, [("x", "y")] * 6, 2, 1, 128) == pytest.approx(
        {
            "perplexity": 7,
            "rate": 5,
            "mutual_information": (first + 3) * np.log(2),
            "active_units": first + 2,
            "raw_active_units": 0,
            "units": 3 * (first + 1),
        }
    )


@pytest.fixture
def model(translator):
    """The shared translator's model, whose weights are put back after the test."""
    model = translator._graph.model
    weights = weights_of(model)
    yield model
    assign_weights(model, weights)


@pytest.mark.slow
def test_a_collapsed_model_measures_zero_though_its_prior_follows_the_source(translator, model):
    pairs = demo_splits().dev.all_pairs()[:100]
    healthy = diagnostics(translator, pairs, 2, 1, 128)
    kls = [score.kl for score in translator.score(*zip(*pairs, strict=True))]
    assert healthy["rate"] == pytest.approx(np.mean(kls), rel=1e-4)
    assert 0.02 < healthy["mutual_information"] < healthy["rate"] + 0.3
    assert 0 < healthy["active_units"] <= healthy["units"]

    kernel, *rest = model.inferer.prior_network.get_weights()
    model.inferer.prior_network.set_weights([5 * kernel, *rest])
    model.inferer.posterior_network.set_weights([np.vstack([5 * kernel, 0 * kernel]), *rest])
    model.decoder.latent_gates.kernel.assign(0 * model.decoder.latent_gates.kernel)
    found = diagnostics(translator, pairs, 2, 1, 128)
    scores = np.array(translator.score(*zip(*pairs, strict=True)))
    assert found["perplexity"] == pytest.approx(np.exp(-scores[:, 0].sum() / scores[:, 1].sum()))
    measures = [found[name] for name in ("rate", "mutual_information", "active_units")]
    np.testing.assert_allclose(measures, 0, atol=1e-4)
    assert found["raw_active_units"] > 0


def test_the_pairs_are_spread_over_the_corpus_and_fit_to_score(translator):
    pairs = [(str(i), "a") for i in range(10)]
    short = translator.manifest.model_copy(update={"max_length": 10})
    assert some_pairs([("", "a"), ("a", "b" * 61), *pairs], 5, short) == pairs[::2]
    long = translator.manifest.model_copy(update={"max_length": 1000})
    assert some_pairs([*pairs, ("a", "猫" * 2000)], 99, long) == pairs


def test_the_perplexity_of_a_diverged_model_fits_a_float32():
    assert 1e38 < perplexity(np.array([[-1e6]]), 1) < np.finfo(np.float32).max
