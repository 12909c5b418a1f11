import pytest

from tests.helpers import VOCAB_SIZES, tiny_config, tiny_trainer
from tf_introvnmt import UserError, api, load_config
from tf_introvnmt.config.systems import parts_of
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.storage.stages import weight_shapes
from tf_introvnmt.training import memory


def test_the_shapes_and_the_copies_are_those_of_a_real_trainer():
    trainer = tiny_trainer("vnmt")
    weights = weights_of(trainer.model)
    shapes = weight_shapes(parts_of("vnmt", "vnmt"), tiny_config().model, VOCAB_SIZES)
    assert shapes == {name: weight.shape for name, weight in weights.items()}
    others = [variable for variable in trainer.state().values() if variable.shape.rank]
    assert len(weights) + len(others) == memory.TRAINED_COPIES * len(weights)


def test_huge_layers_are_refused_by_name_before_they_are_built(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 32e9)
    monkeypatch.setattr(api, "load_splits", lambda _: demo_splits(train=40, held_out=3))
    monkeypatch.delattr("tf_introvnmt.training.run.Stage")
    config = load_config("demo", {"model.decoder_size": 16_384})
    with pytest.raises(UserError, match=r"32.0 GB. Lower model.decoder_size \(now 16,384\), or"):
        api.train(config, tmp_path)


def test_the_largest_preset_fits_in_eight_gigabytes(monkeypatch, capsys):
    monkeypatch.setattr(memory, "memory_limit", lambda: 8e9)
    memory.check_memory(load_config("wmt14"), (32_000, 32_000))
    assert "124 million weights" in capsys.readouterr().err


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
