import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import VOCAB_SIZES, batch, scores_of, sentences, tiny_config, tiny_model
from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.layers.embedding import previous_ids
from tf_introvnmt.layers.gumbel import GumbelSample
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.weights import variables_of, warm_start, weights_of
from tf_introvnmt.text.vocabulary import PAD

LATENT = "vnmt", "vrnmt", "sent", "sdec"


def parts_that_move(model, function):
    """The parts, such as "inferer/encoder", to which `function()` sends a gradient."""
    with tf.GradientTape() as tape:
        value = function()
    gradients = tape.gradient(value, {k: v.value for k, v in variables_of(model).items()})
    return {"/".join(name.split("/")[1:3]) for name, g in gradients.items() if g is not None}


def test_source_and_target_share_the_grus_but_not_the_embeddings():
    model, ids = tiny_model("vnmt"), sentences([3], min(VOCAB_SIZES))
    x = model.inferer(ids)
    used = parts_that_move(model, lambda: model.inferer.read(x, ids, ids != PAD).posterior.mean)
    assert used == {"inferer/encoder", "inferer/target_embedding", "inferer/posterior"}
    assert sum("/state/kernel" in w.path for w in model.inferer.weights) == 2  # one each way


def test_sdecs_posteriors_send_no_gradient_into_the_generative_model():
    model, (source, y) = tiny_model("sdec"), batch()

    def posterior_means():
        x = model.inferer(source)
        reading = model.inferer.read(x, y, y != PAD)
        return model.reconstruct(x, reading, y, y != PAD, model.epsilon(y, None))[1].posterior.mean

    own = "target_embedding", "target_encoder", "reverse_encoder", "posterior", "word_posterior"
    assert parts_that_move(model, posterior_means) == {f"inferer/{name}" for name in own}


@pytest.mark.parametrize("system", LATENT)
def test_d_has_no_hold_on_the_verdict_but_its_output(system):
    model, (source, y) = tiny_model(system), batch()
    fixed = GumbelSample(y, tf.one_hot(y, VOCAB_SIZES[1]))
    used = parts_that_move(
        model, lambda: model.judge(model.inferer(source), fixed, y != PAD, stop_gradient=True)
    )
    assert {name.split("/")[0] for name in used} == {"inferer"}


def test_e_learns_from_a_verdict_through_ds_states_too():
    model, (source, y) = tiny_model("vrnmt"), batch()
    used = parts_that_move(model, lambda: model.judge(model.inferer(source), y, y != PAD))
    assert "inferer/encoder" in used  # which VRNMT's Gaussians read only through the decoder


@pytest.mark.parametrize("system", LATENT)
def test_a_warm_started_model_begins_about_as_good_as_the_one_before(system):
    earlier = tiny_model(next(iter(stages_of(Config(system=system)))))
    config = tiny_config()
    keras.utils.set_random_seed(1)
    later = TranslationModel(config.parts(system), config.model, VOCAB_SIZES)
    warm_start(later, weights_of(earlier))
    assert set(weights_of(earlier)) < set(weights_of(later))
    scores = [scores_of(model, *batch())["log_prob"] for model in (earlier, later)]
    np.testing.assert_allclose(*scores, rtol=0.05)


@pytest.mark.parametrize("backbone", ["gru", "lstm", "conv"])
def test_a_z_at_the_readout_moves_no_state_and_search_gives_the_logits_of_training(backbone):
    model = tiny_model("vnmt", {"model.z_enters": "readout", "model.backbone": backbone})
    decoder, (source, y) = model.decoder, batch()
    x, z = model.encode(source), tf.random.stateless_normal([len(y), 3], [1, 2])
    outputs, with_other_z = decoder(x, z, y), decoder(x, -z, y)
    for name in decoder.output_sizes():
        np.testing.assert_array_equal(outputs[name], with_other_z[name])
    logits = decoder.logits(outputs)
    assert not np.allclose(logits, decoder.logits(with_other_z), atol=1e-3)

    condition, state = decoder.start(x, z)
    for position, previous in enumerate(tf.unstack(previous_ids(y), axis=1)):
        stepped, state = decoder.step(previous, state, condition, None)
        np.testing.assert_allclose(stepped, logits[:, position], atol=1e-4)


@pytest.mark.parametrize("system", ["vrnmt", "sdec", "aevnmt"])
def test_another_papers_z_enters_where_that_paper_has_it(system):
    models = (tiny_model(system, {"model.z_enters": place}) for place in ("gates", "readout"))
    np.testing.assert_array_equal(*(scores_of(model, *batch())["log_prob"] for model in models))
