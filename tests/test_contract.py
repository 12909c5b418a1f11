"""What holds for every system. A new one is tested here as soon as it is in `SYSTEMS`."""

import functools
import json
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf

import tf_introvnmt
from tests.helpers import (
    VOCAB_SIZES,
    batch,
    check_export,
    random_epsilon,
    save_tiny_stage,
    scores_of,
    tiny_model,
)
from tf_introvnmt.config.systems import BUILT_IN_BACKBONES, SYSTEMS
from tf_introvnmt.layers.embedding import previous_ids
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.weights import variables_of
from tf_introvnmt.search.beam import beam_search
from tf_introvnmt.text.vocabulary import PAD

# The tests of serving export a recurrent model. The others are searched in a graph here, and are
# exported by `make long-test`.
# The first system with each model, and z on the backbones for which no system has one.
MODELS = {(row.backbone, row.latent): (name, {}) for name, row in reversed(SYSTEMS.items())}
MODELS = {
    (each, "sentence"): ("vnmt", {"model.backbone": each}) for each in BUILT_IN_BACKBONES
} | MODELS
LINES = ["The dog sees you.", "", "My cat hears your old friend."]
REQUESTS = {
    "serving_default": {"text": LINES},
    "n_best": {"text": LINES},
    "sample": {"text": LINES, "seed": [3, 3, 3]},
    "score": {"source": LINES, "target": LINES[::-1]},
}


@pytest.fixture(scope="module", params=MODELS, ids="-".join)
def model(request):
    return tiny_model(*MODELS[request.param])


def test_step_by_step_equals_the_full_pass(model):
    source, target = batch(target_lengths=(4, 4, 4))
    epsilon = random_epsilon(model, target)[:, :3]  # the last words are left to the prior's mean
    condition, state = model.start(source, epsilon)
    whole = model.decoder.logits(model.generate(model.inferer(source), target, epsilon)).numpy()
    rows = np.arange(3)
    for position, previous in enumerate(previous_ids(target).numpy().T):
        logits, state = model.step(tf.constant(previous[rows]), state, condition)
        np.testing.assert_allclose(logits, whole[rows, position], atol=1e-5)
        parents = [2, 0, 1, 0]  # a search reorders its hypotheses, and copies some
        rows = rows[parents]
        state, condition = tf.nest.map_structure(
            functools.partial(tf.gather, indices=parents), (state, condition)
        )


@pytest.mark.slow
def test_padding_and_neighbours_change_nothing(model):
    source, target = batch()
    together = scores_of(model, *(tf.pad(ids, [[0, 0], [0, 2]]) for ids in (source, target)))
    for row in range(3):
        alone = scores_of(model, *(ids[row][ids[row] != PAD][None] for ids in (source, target)))
        for name, value in alone.items():
            np.testing.assert_allclose(together[name][row], value[0], rtol=1e-4)


def test_every_row_of_z_changes_the_output(model):
    source, target = batch(target_lengths=(3, 3, 3))
    x, epsilon = model.inferer(source), tf.Variable(random_epsilon(model, target))
    with tf.GradientTape() as tape:
        logits = model.decoder.logits(model.generate(x, target, epsilon))
    gradient = tape.gradient(logits, epsilon, unconnected_gradients="zero")
    assert gradient.numpy().any(axis=(0, 2)).tolist() == [True] * model.latent_count(4)


def test_every_weight_has_its_own_name_and_belongs_to_e_or_to_d(model):
    named = variables_of(model)
    assert sorted(map(id, named.values())) == sorted(map(id, model.weights))
    assert len(named) == len(model.inferer.weights) + len(model.decoder.weights)


@pytest.mark.slow
def test_it_is_a_keras_model_that_survives_a_file(model, tmp_path):
    source, target = batch()
    logits = model((source, target))
    assert logits.shape == (*target.shape, VOCAB_SIZES[1])
    lines = []
    model.summary(print_fn=lambda line, **_: lines.append(line))
    assert " encoder " in "".join(lines)
    assert f"Total params: {model.count_params():,}" in "".join(lines)

    model.save(tmp_path / "m.keras")
    copy = keras.saving.load_model(tmp_path / "m.keras")
    assert copy.get_config() == model.get_config()
    np.testing.assert_array_equal(copy({"source": source, "target": target}), logits)
    frozen = TranslationModel.from_config(model.get_config() | {"trainable": False})
    assert not any(weight.trainable for weight in frozen.weights)


@pytest.mark.slow
def test_training_brings_dropout_and_the_kl_as_a_loss(model):
    logits = model(batch(), training=False)
    assert not model.losses
    assert (model(batch(), training=True) != logits).numpy().any()
    assert [loss > 0 for loss in model.losses] == [True] * model.parts.infers_z_from_target


@pytest.mark.slow
@pytest.mark.parametrize(
    "system", ["sdec", "vrnmt", "bpechar", "recatten", "convencoder", "aevnmt"]
)
def test_search_in_a_graph_finds_what_the_model_scores(system):
    model, (source, _) = tiny_model(system), batch()

    @tf.function(input_signature=[tf.TensorSpec([None, None], tf.int32)], autograph=False)
    def search(source):
        condition, state = model.start(source, model.epsilon(source, None))
        return beam_search(model.step, state, condition, tf.fill(tf.shape(source)[:1], 5), 3, 0.0)

    found = search(source)
    wanted = scores_of(model, source, found.ids[:, 0])["log_prob"]
    np.testing.assert_allclose(found.scores[:, 0], wanted, rtol=1e-4)


@pytest.mark.long  # test_stock_server.py and test_tuning.py each check one export in the same way
@pytest.mark.slow
@pytest.mark.parametrize("system", SYSTEMS)
def test_saving_loading_and_exporting_keep_the_output(system, tmp_path, request):
    (tmp_path / "stage").mkdir()
    # An untrained model writes until the limit, so that sets how long this takes.
    original = save_tiny_stage(tmp_path / "stage", system, {"search.max_length_ratio": 0.5})
    # The export is made from the saved stage, so it has been through all three.
    export = tf_introvnmt.export(tmp_path / "stage", tmp_path / "stage").rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "stage")
    assert b"CustomGradient" not in (export / "saved_model.pb").read_bytes()  # loading would warn
    served = json.loads(check_export(export, json.dumps(REQUESTS), "--json"))
    request.getfixturevalue("eagerly")

    beams, samples = original.n_best(LINES, 5), original.sample(LINES, 1, seed=3)
    best = [beam[:1] for beam in beams]
    for name, rows in ("serving_default", best), ("n_best", beams), ("sample", samples):
        scores, texts, _ = (np.ravel(served[name][key]).tolist() for key in sorted(served[name]))
        assert texts == [h.text for row in rows for h in row]
        assert scores == pytest.approx([h.score for row in rows for h in row], abs=1e-5)
    for row, score in enumerate(original.score(LINES, LINES[::-1])):
        wanted = {name: value for name, value in score._asdict().items() if value is not None}
        found = {name: served["score"][name][row] for name in wanted}
        assert found == pytest.approx(wanted, rel=1e-4)
    ((sample,),) = original.sample(LINES[:1], 1, temperature=0.5, details=True)
    assert np.mean(sample.details.log_probs) == pytest.approx(sample.score, abs=1e-4)
