import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import batch, changed, log_softmax, scramble, sentences, tiny_trainer
from tf_introvnmt.config.stages import VariationalStageConfig
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.objectives.bag_of_words import bag_of_words_loss
from tf_introvnmt.objectives.elbo import kl_weight
from tf_introvnmt.objectives.word_dropout import drop_words
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.text.vocabulary import PAD, UNK
from tf_introvnmt.training.checkpoint import restore_checkpoint, save_checkpoint


def trainer_after_a_step(system, **settings):
    # Clipping would let a change in any one gradient reach all the others.
    overrides = {f"stages.{system}": settings, "model.dropout": 0, "training.clip_norm": 1e9}
    trainer = tiny_trainer(system, overrides, tf.distribute.get_strategy())
    scramble(trainer.model)
    return trainer, trainer.train_step.python_function(*batch(), tf.constant(0), tf.constant(0.01))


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
    (_, plain), (trainer, dropped) = (
        trainer_after_a_step("vnmt", word_dropout=rate) for rate in (0, 0.999)
    )
    assert dropped["kl/E_real"] == plain["kl/E_real"]
    assert dropped["loss/cross_entropy"] != plain["loss/cross_entropy"]
    # Were UNK a label, its bias would be pulled up.
    assert trainer.optimizers[0].state["adam/m/model/decoder/output_bias"][UNK] > 0


def test_the_bag_of_words_loss_is_the_sum_over_the_words():
    target = sentences([4, 1], 9).numpy()
    logits = np.random.default_rng(0).normal(size=(2, 9)).astype("float32")
    wanted = [-log_softmax(logits[row])[ids[ids != PAD]].sum() for row, ids in enumerate(target)]
    np.testing.assert_allclose(bag_of_words_loss(logits, target), wanted, rtol=1e-5)


@pytest.mark.parametrize("system", ["vrnmt", "sent"])
def test_the_bag_of_words_head_trains_z_and_resumes_but_is_no_part_of_the_model(system, tmp_path):
    plain, without = trainer_after_a_step(system)
    trainer, metrics = trainer_after_a_step(system, bag_of_words=0.5)
    added = float(metrics["loss/total"] - without["loss/total"])
    assert added == pytest.approx(0.5 * float(metrics["loss/bag_of_words"]), rel=1e-4)
    assert set(weights_of(trainer.model)) == set(weights_of(plain.model))
    moved = changed(*({k: v.numpy() for k, v in t.state().items()} for t in (plain, trainer)))
    assert any(name.startswith("adam/m/") and "posterior" in name for name in moved)
    assert "adam/m/model/decoder/output_bias" not in moved

    save_checkpoint(tmp_path, trainer, StageState())
    resumed = tiny_trainer(system, {f"stages.{system}.bag_of_words": 0.5})
    heads = [{w.path: w.numpy() for w in t.extra_weights} for t in (trainer, resumed)]
    assert len(changed(*heads)) == 4
    restore_checkpoint(tmp_path, resumed)
    assert not changed(heads[0], {w.path: w.numpy() for w in resumed.extra_weights})
