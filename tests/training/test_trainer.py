import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import (
    CONTRASTIVE,
    batch,
    changed,
    eager_step,
    long,
    metrics_and_gradients,
    scramble,
    tiny_objective,
    tiny_trainer,
)
from tf_introvnmt import load_config
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.weights import outline_of, weights_of
from tf_introvnmt.training.team import mirrored_over
from tf_introvnmt.training.trainer import build_trainer

# Below its free nats the KL gives no gradient, and the prior would not move.
NO_FREE_NATS = {"stages.vnmt.free_nats": 0, "stages.vnmt_transformer.free_nats": 0}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "overrides", "traced"),
    [
        ("rnnsearch", {"training": {"weight_decay": 0.1, "accumulate": 2}}, True),
        ("introvnmt", {}, False),
        long("introvnmt", CONTRASTIVE | {"training.r_drop": 5}, False),
        long("rnnsearch", {"training.optimizer": "lamb"}, True),
        long("vrnmt", {"stages.vrnmt": {"free_nats": 0, "bag_of_words": 1}}, False),
        long("sdec", {"stages.sdec": {"free_nats": 0, "bag_of_words": 1}}, False),
        long("introvnmt", {}, True),
        long("introvnmt", {"base_system": "vrnmt"}, False),
        long("introvnmt", CONTRASTIVE, True),
        long("introvnmt", CONTRASTIVE | {"base_system": "sdec", "training.r_drop": 5}, True),
        long("introvnmt_transformer", CONTRASTIVE, True),
        long("adversarial", {"training.r_drop": 5}, False),
        long("adversarial", {}, True),
        long("introvnmt_transformer", {"training.r_drop": 5}, True),
        *(long(system, NO_FREE_NATS, True) for system in SYSTEMS if "intro" not in system),
    ],
)
def test_two_devices_give_the_weights_of_one(system, overrides, traced):
    # Three sentences leave the second replica short, and one sentence leaves it empty.
    batches = batch(), batch([2], [3])
    results = []
    for devices in ["/cpu:0"], ["/cpu:0", "/cpu:1"]:
        trainer = tiny_trainer(system, overrides, mirrored_over(*devices))
        before = weights_of(scramble(trainer.model))
        for step, (source, target) in enumerate(batches):
            if traced and len(devices) == 2:  # tracing is most of this test's time
                metrics = trainer.train_step(source, target, step, 0.01)
            else:
                metrics = eager_step(trainer, source, target, step)
            assert metrics["gradient_norm"] > trainer.config.training.clip_norm
        assert changed(before, weights_of(trainer.model)) == set(before)
        state = {k: v for k, v in trainer.state().items() if not k.startswith("optimizer/")}
        results.append(state | metrics)
    for name, value in results[0].items():
        np.testing.assert_allclose(results[1][name], value, rtol=1e-4, atol=1e-5, err_msg=name)
    for weight in trainer.model.weights:
        np.testing.assert_array_equal(*trainer.strategy.experimental_local_results(weight.value))


@pytest.mark.slow
def test_fifty_batch_shapes_are_one_trace():
    trainer = tiny_trainer("rnnsearch")
    for step in range(50):
        rows = 1 + step % 3
        metrics = trainer.train_step(*batch([1 + step] * rows, [1 + step % 7] * rows), step, 0.01)
        assert metrics["tokens"] == (2 + step % 7) * rows
    assert trainer.train_step.experimental_get_tracing_count() == 1


@pytest.mark.parametrize(
    ("system", "overrides"), [*((system, {}) for system in SYSTEMS), ("introvnmt", CONTRASTIVE)]
)
@pytest.mark.slow
def test_padding_changes_neither_loss_nor_gradient(system, overrides, monkeypatch):
    # Noise is drawn for a whole padded row, so it is made the same at every position.
    monkeypatch.setattr(Noise, "uniform", lambda _, shape: tf.fill(shape, 0.7))
    objective = tiny_objective(system, overrides | {"model.dropout": 0})
    before = {name: each.numpy() for name, each in objective.named_variables().items()}
    pair = batch((2, 1), (1, 2))
    padded = [tf.pad(ids, [[0, 0], [0, 2]]) for ids in pair]
    plain_metrics, plain_gradients = metrics_and_gradients(objective, pair)
    for name, variable in objective.named_variables().items():  # the adversary's baseline has moved
        variable.assign(before[name])
    metrics, gradients = metrics_and_gradients(objective, padded)
    assert metrics == pytest.approx(plain_metrics, rel=1e-5)
    for name, wanted in plain_gradients.items():
        np.testing.assert_allclose(gradients[name], wanted, rtol=1e-3, atol=1e-5, err_msg=name)


@pytest.mark.slow
def test_a_filler_row_counts_for_nothing_and_a_restored_trainer_repeats_its_step():
    trainer = tiny_trainer("rnnsearch", {"model.dropout": 0}, tf.distribute.get_strategy())
    eager_step(trainer, *batch())
    saved = trainer.state()
    metrics, after = eager_step(trainer, *batch(), step=1), trainer.state()
    assert changed(saved, after) == set(saved)

    trainer.restore(saved)
    with_filler = eager_step(trainer, *(tf.pad(ids, [[0, 1], [0, 0]]) for ids in batch()), step=1)
    assert with_filler["sentences"] == 3
    for name, value in (metrics | after).items():
        found = (with_filler | trainer.state())[name]
        np.testing.assert_allclose(found, value, rtol=1e-4, atol=1e-6, err_msg=name)


@pytest.mark.slow
@pytest.mark.parametrize(
    "system",
    [
        *["introvnmt", "vrnmt", "sdec", "vnmt_transformer", "convencoder"],
        *map(long, ["introvnmt_transformer", "bpechar", "recatten", "aevnmt", "adversarial"]),
    ],
)
def test_bfloat16_is_close_to_float32_and_keeps_float32_weights(system):
    keras.utils.set_random_seed(1)  # for the layers that only the objective has
    wanted, exact_gradients = metrics_and_gradients(tiny_objective(system))
    keras.utils.set_random_seed(1)
    rounded = tiny_objective(system, {"training.precision": "bfloat16"})
    found, gradients = metrics_and_gradients(rounded)
    assert found["loss/cross_entropy"] != wanted["loss/cross_entropy"]
    for name in wanted.keys() & {"loss/cross_entropy", "kl/E_real"}:
        assert found[name] == pytest.approx(wanted[name], rel=0.05), name
    norms = [tf.linalg.global_norm(list(each.values())) for each in (gradients, exact_gradients)]
    np.testing.assert_allclose(*norms, rtol=0.05)
    assert {weight.dtype for weight in rounded.model.weights} == {"float32"}


@pytest.mark.parametrize(
    ("preset", "millions"),
    [
        ("transformer_tiny", 2.6),
        ("transformer_iwslt", 36.6),
        ("transformer_base", 63.0),
        ("wmt14", 124),
    ],
)
@pytest.mark.slow
def test_a_preset_has_the_usual_size(preset, millions):
    config = load_config(preset)
    model = outline_of(config.parts(), config.model, vocab_sizes_of(config))
    assert model.count_params() / 1e6 == pytest.approx(millions, rel=0.01)


@pytest.mark.long
@pytest.mark.slow
@pytest.mark.parametrize(
    "preset", ["transformer_tiny", "transformer_iwslt", "transformer_base", "iwslt14", "wmt14"]
)
def test_a_large_preset_takes_a_step(preset):
    config = load_config(preset, {"training.accumulate": 1})  # so that one batch makes an update
    sizes = vocab_sizes_of(config)
    trainer = build_trainer(config.system, config, sizes, tf.distribute.get_strategy())
    watched = trainer.model.encoder.weights[0], trainer.model.decoder.output_bias
    before = [weight.numpy() for weight in watched]
    metrics = eager_step(trainer, *batch([2], [2]))
    assert np.isfinite(list(metrics.values())).all()
    assert all((weight.numpy() != old).any() for weight, old in zip(watched, before, strict=True))


def vocab_sizes_of(config):
    return config.text.vocab_size, config.text.target_vocab_size or config.text.vocab_size


@pytest.mark.slow
@pytest.mark.parametrize("system", ["convencoder", long("introvnmt")])
def test_accumulating_devices_sum_once_an_update_and_give_the_state_of_one(system, eagerly):
    states, deferred = [], []
    for devices in ["/cpu:0"], ["/cpu:0", "/cpu:1"]:
        settings = {"training.accumulate": 2, "model.layers": 1}
        trainer = tiny_trainer(system, settings, mirrored_over(*devices))
        scramble(trainer.model)
        for step in range(3):
            trainer.step(*batch(seed=step), tf.constant(step, tf.int64), tf.constant(0.01))
            deferred.append(trainer.has_pending)
        trainer.settle()
        states.append(trainer.state())
    assert deferred == [False] * 3 + [True, False, True]
    for name, value in states[0].items():
        np.testing.assert_allclose(states[1][name], value, rtol=1e-3, atol=1e-4, err_msg=name)


@pytest.mark.long
def test_a_deferring_step_sums_no_gradient_over_the_devices():
    trainer = tiny_trainer(
        "rnnsearch", {"training.accumulate": 2}, mirrored_over("/cpu:0", "/cpu:1")
    )
    trainer.step(*batch(), 0, 0.01)
    first, second = (each.pending for each in trainer.optimizers["model"].replicas)
    assert all(
        (one.numpy() != other.numpy()).any() for one, other in zip(first, second, strict=True)
    )
    trainer.settle()
    assert not any(each.numpy().any() for each in (*first, *second))
