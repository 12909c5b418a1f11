import math

import keras
import pytest

from tests.helpers import VOCAB_SIZES, tiny_config, tiny_trainer
from tf_introvnmt import UserError, api, load_config
from tf_introvnmt.config.schema import OPTIMIZERS
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.models.weights import outline_of, shapes_of, variables_of
from tf_introvnmt.training import memory
from tf_introvnmt.training.optimizer import keras_optimizer


@pytest.mark.slow
def test_the_shapes_and_the_copies_are_those_of_a_real_trainer():
    trainer = tiny_trainer("vnmt", {"training.accumulate": 2})
    config = trainer.config
    shapes = shapes_of(variables_of(outline_of(config.parts("vnmt"), config.model, VOCAB_SIZES)))
    assert shapes == shapes_of(variables_of(trainer.model))
    arrays = [array for array in trainer.state().values() if array.ndim]
    assert len(arrays) == memory.trained_copies(config.training) * len(shapes)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_the_slots_are_those_of_the_real_optimizer(name):
    weight = keras.Variable("zeros", shape=(100, 100))
    optimizer = keras_optimizer(tiny_config({"training.optimizer": name}).training, 0.1)
    optimizer.build([weight])
    numbers = sum(math.prod(variable.shape) for variable in optimizer.variables)
    assert numbers // 100**2 == memory.OPTIMIZER_SLOTS[name]


def test_huge_layers_are_refused_by_name_before_they_are_built(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 32e9)
    monkeypatch.setattr("tf_introvnmt.training.run.load_splits", lambda _: demo_splits(40, 3))
    monkeypatch.setattr("tf_introvnmt.training.stage.Stage", None)
    config = load_config("demo", {"model.decoder_size": 16_384})
    with pytest.raises(UserError, match=r"32.0 GB. Lower model.decoder_size \(now 16,384\), or"):
        api.train(config, tmp_path)


def test_the_largest_preset_fits_in_eight_gigabytes_and_frozen_in_two(monkeypatch, capsys):
    config = load_config("wmt14")
    model = outline_of(config.parts(), config.model, (32_000, 32_000))
    monkeypatch.setattr(memory, "memory_limit", lambda: 8e9)
    memory.check_memory(config, model)
    assert "124 million weights" in capsys.readouterr().err
    monkeypatch.setattr(memory, "memory_limit", lambda: 2e9)
    with pytest.raises(UserError, match="takes at least"):
        memory.check_memory(config, model)
    model.trainable = False
    memory.check_memory(config, model)


@pytest.mark.parametrize(
    ("own_group", "limits"),
    [
        ("0::/", {"memory.max": "1000"}),
        ("0::/jobs/mine", {"jobs/mine/memory.max": "max", "jobs/memory.max": "1000"}),
        ("5:cpu:/\n4:memory:/docker/abc", {"memory/memory.limit_in_bytes": "1000"}),
    ],
)
def test_a_containers_limit_counts(own_group, limits, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_CONTROL_GROUPS", tmp_path / "own")
    (tmp_path / "own").write_text(own_group)
    assert memory.memory_limit() > 1e8
    for name, limit in limits.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    assert memory.memory_limit() == 1000
