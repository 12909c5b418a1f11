import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import (
    batch,
    gaussian_kl,
    log_softmax,
    metrics_and_gradients,
    save_tiny_stage,
    scores_of,
    tiny_objective,
)
from tests.models.plain import Plain, unpadded_pairs
from tf_introvnmt import UserError
from tf_introvnmt.evaluation.latents import diagnostics
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.text.vocabulary import BOS


def test_the_loss_is_the_elbo_of_both_sentences_under_a_standard_prior(monkeypatch):
    monkeypatch.setattr(Noise, "normal", lambda _, shape: tf.zeros(shape))  # z is q's mean
    settings = {"model.dropout": 0, "training.label_smoothing": 0, "stages.aevnmt.free_nats": 0}
    objective = tiny_objective("aevnmt", settings)
    m, (source, target), wanted = Plain(objective.model), batch(), []
    for x, _ in unpadded_pairs(source, target):
        states, _ = m.both_ways("inferer/latent_encoder", m.embed("inferer/source_embedding", x))
        z, variance = m.softplus_gaussian("posterior", states.mean(0))
        before = m.embed("inferer/source_embedding", [BOS, *x[:-1]])
        first = np.tanh(m.linear("inferer/language_model/initial_state", z))
        hidden = m.linear(
            "inferer/language_model/readout", m.read("inferer/language_model/gru", before, first)
        )
        logits = hidden @ m.w["inferer/source_embedding/table"].T
        log_probs = log_softmax(logits + m.w["inferer/language_model/output_bias"])
        wanted.append([-log_probs[range(len(x)), x].sum(), gaussian_kl(z, variance, 0, 1)])
    source_ce, kl = np.mean(wanted, 0)
    target_ce = -np.mean(scores_of(objective.model, source, target)["log_prob"])

    metrics, _ = metrics_and_gradients(objective, step=1000)
    names = "loss/source_cross_entropy", "kl/E_real", "loss/total"
    found = [float(metrics[name]) for name in names]
    assert found == pytest.approx([source_ce, kl, source_ce + target_ce + kl], rel=1e-4)


def test_what_needs_a_z_from_the_target_is_refused_or_left_out(tmp_path, eagerly):
    translator, pair = save_tiny_stage(tmp_path, "aevnmt"), ("The dog.", "Der Hund.")
    with pytest.raises(UserError, match="depends on the source alone"):
        translator.infer(*zip(pair))
    assert list(diagnostics(translator, [pair], 2, 0, 8)) == ["perplexity"]
