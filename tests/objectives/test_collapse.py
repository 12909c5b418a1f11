import types

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import (
    changed,
    log_softmax,
    metrics_and_gradients,
    sentences,
    tiny_objective,
)
from tf_introvnmt.config.stages import VariationalStageConfig
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.objectives.bag_of_words import bag_of_words_loss
from tf_introvnmt.objectives.elbo import kl_weight
from tf_introvnmt.objectives.word_dropout import drop_words
from tf_introvnmt.text.vocabulary import PAD, UNK


def step_of(system, step=0, **settings):
    overrides = {f"stages.{system}": settings, "model.dropout": 0}
    return metrics_and_gradients(tiny_objective(system, overrides), step=step)


@pytest.mark.parametrize(("step", "weight"), [(0, 0.1), (4, 0.5), (50, 1)])
def test_the_loss_is_equation_1_with_a_rising_weight(step, weight):
    metrics, _ = step_of("vnmt", step, kl_warmup_steps=9, free_nats=0)
    wanted = metrics["loss/cross_entropy"] + weight * metrics["kl/E_real"]
    assert metrics["loss/total"] == pytest.approx(wanted, rel=1e-6)


def test_each_sentences_kl_below_the_free_nats_costs_nothing():
    objective = tiny_objective("vnmt", {"stages.vnmt": {"free_nats": 2, "kl_warmup_steps": 0}})
    latents = types.SimpleNamespace(kl=lambda: tf.constant([0.5, 2, 7]))
    metrics = objective.negative_bound(tf.ones(3), latents, types.SimpleNamespace(step=0))
    np.testing.assert_allclose(metrics["loss/total"], [1, 1, 6])


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({"kl_warmup_steps": 0}, [1] * 7),
        ({"kl_warmup_steps": 3, "kl_weight": 0.4}, [0.1, 0.2, 0.3, 0.4, 0.4, 0.4, 0.4]),
        ({"kl_warmup_steps": 1, "kl_cycle_steps": 3}, [0.5, 1, 1, 0.5, 1, 1, 0.5]),
    ],
)
def test_the_kls_weight_is_constant_linear_or_cyclical(settings, weights):
    found = kl_weight(tf.range(7, dtype=tf.int64), VariationalStageConfig(**settings))
    np.testing.assert_allclose(found, weights, rtol=1e-6)


def test_word_dropout_hides_its_share_of_the_words():
    target = sentences([99] * 100, 50)
    seen = drop_words(target, 0.25, Noise(1, 0)).numpy()
    assert (seen == UNK).mean() == pytest.approx(0.25, abs=0.02)
    np.testing.assert_array_equal(seen[seen != UNK], target[seen != UNK])


def test_word_dropout_touches_neither_the_labels_nor_what_the_posterior_reads():
    plain, _ = step_of("vnmt", word_dropout=0)
    dropped, gradients = step_of("vnmt", word_dropout=0.999)
    assert dropped["kl/E_real"] == plain["kl/E_real"]
    assert dropped["loss/cross_entropy"] != plain["loss/cross_entropy"]
    # Were UNK a label, its bias would be pulled up.
    assert gradients["model/decoder/output_bias"][UNK] > 0


def test_the_bag_of_words_loss_is_the_sum_over_the_words():
    target = sentences([4, 1], 9).numpy()
    logits = np.random.default_rng(0).normal(size=(2, 9)).astype("float32")
    wanted = [-log_softmax(logits[row])[ids[ids != PAD]].sum() for row, ids in enumerate(target)]
    np.testing.assert_allclose(bag_of_words_loss(logits, target), wanted, rtol=1e-5)


@pytest.mark.parametrize("system", ["vrnmt", "sent"])
def test_the_bag_of_words_loss_trains_z_and_its_own_head_and_not_the_output_layer(system):
    plain, without = step_of(system)
    metrics, gradients = step_of(system, bag_of_words=0.5)
    added = metrics["loss/total"] - plain["loss/total"]
    assert added == pytest.approx(0.5 * metrics["loss/bag_of_words"], rel=1e-4)
    head = gradients.keys() - without.keys()
    assert [name.split("/")[0] for name in head if gradients[name].any()] == ["bag_of_words"] * 4
    moved = changed(without, gradients)
    assert any("posterior" in name for name in moved)
    assert "model/decoder/output_bias" not in moved
