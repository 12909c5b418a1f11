"""What holds for every system. A new one is tested here as soon as it is in `SYSTEMS`."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

import tf_introvnmt
from tests.helpers import batch, check_export, long, random_epsilon, save_tiny_stage, tiny_model
from tf_introvnmt.config.systems import PARTS, SYSTEMS
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.text.vocabulary import BOS, PAD

# Each is made of other systems' parts, whose exports stand for it in the default tests. IntroVNMT
# is not in `PARTS`, since it has those of its base.
WITHIN_OTHERS = "rnnsearch", "vnmt", "lstm", "sent", "vrnmt", "transformer"
LINES = ["The dog sees you.", "", "My cat hears your old friend."]
REQUESTS = {
    "serving_default": {"text": LINES},
    "n_best": {"text": LINES},
    "sample": {"text": LINES, "seed": [3, 3, 3]},
    "score": {"source": LINES, "target": LINES[::-1]},
}


@pytest.fixture(scope="module", params=SYSTEMS)
def model(request):
    return tiny_model(request.param)


def test_step_by_step_equals_the_full_pass(model):
    source, target = batch(target_lengths=(4, 4, 4))
    other = batch(target_lengths=(4, 4, 4), seed=7)[1]
    epsilon = random_epsilon(model, target)[:, :3]  # the last words are left to the prior's mean
    condition, state = model.start(source, epsilon)
    previous, stepped = tf.fill([3, 1], BOS), []
    for ids in tf.unstack(tf.stack([target, other], 1), axis=2):  # two hypotheses a sentence
        logits, state = model.step(previous, state, condition)
        stepped.append(tf.broadcast_to(logits, [3, 2, logits.shape[2]]))
        state = tf.nest.map_structure(lambda x: tf.broadcast_to(x, [3, 2, *x.shape[2:]]), state)
        previous = ids
    for k, y in enumerate([target, other]):
        whole = model.decoder.logits(model.generate(model.inferer(source), y, epsilon))
        np.testing.assert_allclose(np.stack(stepped, 2)[:, k], whole, atol=1e-5)


def test_padding_and_neighbours_change_nothing(model):
    source, target = batch()
    together = model(*(tf.pad(ids, [[0, 0], [0, 2]]) for ids in (source, target)))
    for row in range(3):
        alone = model(*(ids[row][ids[row] != PAD][None] for ids in (source, target)))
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
    names = [weight.path for part in (model.inferer, model.decoder) for weight in part.weights]
    assert sorted(names) == sorted(weights_of(model))


@pytest.mark.slow
@pytest.mark.parametrize("system", [long(s) if s in WITHIN_OTHERS else s for s in PARTS])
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
        scores, texts = (np.ravel(served[name][key]).tolist() for key in sorted(served[name]))
        assert texts == [h.text for row in rows for h in row]
        assert scores == pytest.approx([h.score for row in rows for h in row], abs=1e-5)
    for row, score in enumerate(original.score(LINES, LINES[::-1])):
        wanted = {name: value for name, value in score._asdict().items() if value is not None}
        assert {k: v[row] for k, v in served["score"].items()} == pytest.approx(wanted, rel=1e-4)
    ((sample,),) = original.sample(LINES[:1], 1, temperature=0.5, details=True)
    assert np.mean(sample.details.log_probs) == pytest.approx(sample.score, abs=1e-4)
