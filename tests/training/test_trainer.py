import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import CONTRASTIVE, batch, changed, eager_step, long, scramble, tiny_trainer
from tf_introvnmt import load_config
from tf_introvnmt.config.systems import PARTS, SYSTEMS
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.training.team import mirrored_over
from tf_introvnmt.training.trainer import build_trainer

# Below its free nats the KL gives no gradient, and the prior would not move.
NO_FREE_NATS = {"stages.vnmt.free_nats": 0, "stages.vnmt_transformer.free_nats": 0}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "overrides", "traced"),
    [
        ("rnnsearch", {}, True),
        ("sdec", {"stages.sdec": {"free_nats": 0, "word_dropout": 0.3, "bag_of_words": 1}}, False),
        ("introvnmt", {}, True),
        ("introvnmt", {"base_system": "vrnmt"}, False),
        ("introvnmt", CONTRASTIVE, False),
        long("introvnmt", CONTRASTIVE, True),
        long("introvnmt", CONTRASTIVE | {"base_system": "sdec", "training.r_drop": 5}, True),
        long("introvnmt_transformer", CONTRASTIVE, True),
        ("adversarial", {"training.r_drop": 5}, False),
        long("adversarial", {}, True),
        long("introvnmt_transformer", {"training.r_drop": 5}, True),
        *(long(system, NO_FREE_NATS, True) for system in PARTS if system != "rnnsearch"),
    ],
)
def test_two_devices_give_the_weights_of_one(system, overrides, traced):
    # Three sentences leave the second replica short, and one sentence leaves it empty.
    batches = batch(), batch([2], [3]), batch([1, 2, 3, 4], [4, 3, 2, 1])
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
        averages = {f"average/{k}": v for k, v in trainer.averaged_weights().items()}
        results.append(weights_of(trainer.model) | averages | metrics)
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "overrides"), [*((system, {}) for system in SYSTEMS), ("introvnmt", CONTRASTIVE)]
)
def test_padding_changes_neither_loss_nor_gradient(system, overrides, monkeypatch):
    # Noise is drawn for a whole padded row, so it is made the same at every position.
    monkeypatch.setattr(Noise, "uniform", lambda _, shape: tf.fill(shape, 0.7))
    results = []
    for extra in 0, 3:
        settings = overrides | {"model.dropout": 0}
        trainer = tiny_trainer(system, settings, tf.distribute.get_strategy())
        scramble(trainer.model)
        results.append(eager_step(trainer, *(tf.pad(x, [[0, 1], [0, extra]]) for x in batch())))
    assert results[0]["sentences"] == 3
    for name, value in results[0].items():
        np.testing.assert_allclose(results[1][name], value, rtol=1e-5, err_msg=name)


def test_the_kl_weight_rises_to_one():
    overrides = {"stages.vnmt": {"kl_warmup_steps": 9, "free_nats": 0}}
    trainer = tiny_trainer("vnmt", overrides, tf.distribute.get_strategy())
    scramble(trainer.model)
    for step, weight in (0, 0.1), (4, 0.5), (50, 1):
        metrics = eager_step(trainer, *batch(), step)
        penalty = metrics["loss/total"] - metrics["loss/cross_entropy"]
        assert float(penalty / metrics["kl/E_real"]) == pytest.approx(weight, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "system",
    [
        "introvnmt",
        "vrnmt",
        "sdec",
        "vnmt_transformer",
        *map(long, ["introvnmt_transformer", "bpechar", "recatten", "convencoder", "aevnmt"]),
        long("adversarial"),
    ],
)
def test_bfloat16_is_close_to_float32_and_keeps_float32_weights(system):
    exact = tiny_trainer(system, strategy=tf.distribute.get_strategy())
    rounded = tiny_trainer(system, {"training.precision": "bfloat16"})
    scramble(exact.model), scramble(rounded.model)
    wanted, found = eager_step(exact, *batch()), rounded.train_step(*batch(), 0, 0.01)
    assert found["loss/cross_entropy"] != wanted["loss/cross_entropy"]
    for name in wanted.keys() & {"loss/cross_entropy", "kl/E_real", "gradient_norm"}:
        np.testing.assert_allclose(found[name], wanted[name], rtol=0.05, err_msg=name)
    assert {weight.dtype for weight in rounded.model.weights} == {"float32"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "millions"),
    [("transformer_tiny", 2.6), long("transformer_iwslt", 36.6), long("transformer_base", 63.0)],
)
def test_a_transformer_preset_has_the_usual_size_and_takes_a_step(preset, millions):
    config = load_config(preset)
    sizes = (config.text.vocab_size,) * 2
    trainer = build_trainer(config.system, config, sizes, tf.distribute.get_strategy())
    assert trainer.model.count_params() / 1e6 == pytest.approx(millions, rel=0.01)
    assert np.isfinite(list(eager_step(trainer, *batch([2], [2])).values())).all()


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["iwslt14", long("wmt14")])
def test_the_papers_model_builds_and_takes_a_step(preset):
    config = load_config(preset)
    sizes = config.text.vocab_size, config.text.target_vocab_size
    trainer = build_trainer("introvnmt", config, sizes, tf.distribute.get_strategy())
    watched = trainer.model.inferer.posterior_network.weights[0], trainer.model.decoder.output_bias
    before = [weight.numpy() for weight in watched]
    metrics = eager_step(trainer, *batch([2], [2]))
    assert trainer.model.count_params() > 100e6
    assert np.isfinite(list(metrics.values())).all()
    assert all((weight.numpy() != old).any() for weight, old in zip(watched, before, strict=True))
