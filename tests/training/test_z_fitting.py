"""Starting z on the choices that a trained translator cannot make from the source."""

from types import SimpleNamespace

import numpy as np
import pytest

from tests.helpers import VOCAB_SIZES, changed, sentences, tiny_config, tiny_model
from tf_introvnmt.data.preparation import EncodedCorpus, EncodedSide
from tf_introvnmt.models.weights import assign_weights, weights_of
from tf_introvnmt.text.vocabulary import EOS, PAD
from tf_introvnmt.training.canonical_correlation import canonical_directions
from tf_introvnmt.training.team import join_team
from tf_introvnmt.training.z_fitting import with_fitted_z


def test_a_shared_cause_is_found_and_a_chance_agreement_is_not():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2000, 30)), rng.normal(size=(2000, 40))
    cause = rng.normal(size=2000)
    first[:, 3] += 2 * cause
    second[:, 7] -= 2 * cause
    of_first, of_second, correlations = canonical_directions(first + 5, 9 * second, 3)
    assert (np.abs(of_first[:, 0]).argmax(), np.abs(of_second[:, 0]).argmax()) == (3, 7)
    assert correlations[0] == pytest.approx(0.8, abs=0.05)
    assert max(correlations[1:]) < 0.15
    assert (first @ of_first).std(0) == pytest.approx(1, abs=0.1)


def test_views_that_never_vary_have_no_correlation():
    found = canonical_directions(np.ones([20, 3]), np.zeros([20, 4]), 2)
    assert found.correlations.tolist() == [0, 0]


def test_another_papers_z_is_left_as_it_is(capsys):
    model = tiny_model("sdec")
    assert not changed(weights_of(model), with_fitted_z(None, model, 1000))
    assert "z starts at random" in capsys.readouterr().err


def with_a_hidden_choice(count):
    """Pairs whose target is of one piece or of another, whatever their source."""
    choices = np.random.default_rng(0).choice([5, 6], count)
    sources = sentences([3] * count, VOCAB_SIZES[0]).numpy()
    targets = np.array([[piece, piece, piece, EOS] for piece in choices], np.int32)
    return sources, targets


@pytest.mark.slow
def test_without_a_step_of_training_z_carries_a_hidden_choice():
    model = tiny_model("vnmt_transformer")
    new = "/latent/", "/prior/", "/posterior/"
    deaf = {k: v * (not any(part in k for part in new)) for k, v in weights_of(model).items()}
    assign_weights(model, deaf)
    source, target = with_a_hidden_choice(400)
    sides = (EncodedSide(ids[:300].ravel(), 4 * np.arange(301)) for ids in (source, target))
    run = SimpleNamespace(config=tiny_config(), train=EncodedCorpus(*sides), team=join_team())

    fitted = with_fitted_z(run, model, tokens=100_000)
    parts = {name.split("/")[2] for name in changed(deaf, fitted)}
    assert parts == {"posterior", "latent"}

    assign_weights(model, fitted)
    source, target = source[300:], target[300:]
    encoded, mask, means = model.encode(source), target != PAD, model.epsilon(target, None)
    reading = model.inferer.read(encoded, target, mask)
    told, latents = model.reconstruct(encoded, reading, target, mask, means)
    untold = model.generate(encoded, target, means)
    assert abs(np.corrcoef(latents.z[:, 0, 0], target[:, 0])[0, 1]) > 0.9
    assert np.sum(model.log_probs(told, target) - model.log_probs(untold, target), 1).mean() > 0.1
