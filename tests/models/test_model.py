import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import VOCAB_SIZES, batch, sentences, tiny_model, tiny_trainer
from tf_introvnmt.data.pieces import BOS, PAD
from tf_introvnmt.layers.latent import kl_divergence


@pytest.fixture(scope="module", params=["rnnsearch", "vnmt"])
def model(request):
    return tiny_model(request.param)


def test_a_pair_scores_the_same_alone_as_padded_in_a_batch(model):
    source, target = batch()
    together = model(*(tf.pad(ids, [[0, 0], [0, 2]]) for ids in (source, target)))
    for row in range(3):
        alone = model(*(ids[row][ids[row] != PAD][None] for ids in (source, target)))
        for name, value in alone.items():
            np.testing.assert_allclose(together[name][row], value[0], rtol=1e-4)


def test_stepping_gives_the_log_probability_of_teacher_forcing(model):
    source, target = batch(target_lengths=(4, 4, 4))
    condition, state = model.start(source)
    previous, total = tf.fill([3, 1], BOS), 0
    for ids in tf.unstack(target[:, :, None], axis=1):
        logits, state = model.decoder.step(previous, state, condition)
        total += tf.gather(tf.nn.log_softmax(logits), ids, batch_dims=2)[:, 0]
        previous = ids
    np.testing.assert_allclose(total, model(source, target)["log_prob"], rtol=1e-5)


def test_every_weight_has_its_own_name_and_belongs_to_e_or_to_d(model):
    names = [weight.path for part in (model.inferer, model.decoder) for weight in part.weights]
    assert sorted(names) == sorted(model.named_weights())


def test_source_and_target_share_the_grus_but_not_the_embeddings():
    inferer, ids = tiny_model("vnmt").inferer, sentences([3], min(VOCAB_SIZES))
    source = inferer(ids)
    with tf.GradientTape() as tape:
        mean = inferer.posterior(source, ids, ids != PAD).mean()
    gradients = tape.gradient(mean, {weight.path: weight.value for weight in inferer.weights})
    used = {name.split("/")[2] for name, gradient in gradients.items() if gradient is not None}
    assert used == {"encoder", "target_embedding", "posterior"}
    assert sum("/state/kernel" in name for name in gradients) == 2  # forward and backward


def test_targets_read_together_get_the_posteriors_they_get_alone():
    inferer, (source, target) = tiny_model("vnmt").inferer, batch()
    x, targets, mask = inferer(source), [target, batch(seed=5)[1]], target != PAD
    for y, posterior in zip(targets, inferer.posteriors(x, targets, mask), strict=True):
        kl = kl_divergence(posterior, inferer.posterior(x, y, mask))
        np.testing.assert_allclose(kl, 0, atol=1e-6)


def test_a_warm_started_vnmt_begins_about_as_good_as_its_rnnsearch():
    earlier, later = tiny_model("rnnsearch"), tiny_trainer("vnmt").model
    later.warm_start(earlier.named_weights())
    scores = [model(*batch())["log_prob"] for model in (earlier, later)]
    np.testing.assert_allclose(*scores, rtol=0.02)
