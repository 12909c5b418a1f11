"""A config is resolved once, so a run's config.yaml is what its stages are trained with."""

import math
import shutil

import pytest
import yaml

import tf_introvnmt
from tests.helpers import save_tiny_stage
from tf_introvnmt import Config, load_config
from tf_introvnmt.cli import main
from tf_introvnmt.config.loading import to_yaml
from tf_introvnmt.training import run as run_module


@pytest.fixture
def started(monkeypatch):
    """The config and the clock of each run that is started. It is interrupted before any step."""
    calls = []

    def train_stages(config, _folder, _splits, clock, *_):
        calls.append((config, clock))
        raise KeyboardInterrupt

    monkeypatch.setattr(run_module, "train_stages", train_stages)
    return calls


@pytest.fixture
def start(started):
    """Starts a run from Python, and gives the config in force, which must be the one written."""

    def start(config, run):
        with pytest.raises(KeyboardInterrupt):
            tf_introvnmt.train(config, run)
        in_force, _ = started[-1]
        assert (run / "config.yaml").read_text() == to_yaml(in_force)
        assert load_config(run / "config.yaml") == in_force
        return in_force

    return start


@pytest.mark.parametrize(
    ("settings", "section", "key", "value"),
    [
        ({"stages": {"introvnmt": {"objective": "contrastive"}}}, "introvnmt", "free_nats", 4),
        ({"system": "bpechar"}, "text", "target_unit", "characters"),
    ],
)
def test_a_value_that_follows_from_another_is_written(
    settings, section, key, value, start, tmp_path
):
    start(Config(data={"name": "demo"}, **settings), tmp_path)
    written = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (written | written["stages"])[section][key] == value


@pytest.fixture
def initial(tmp_path):
    """A bpechar model, for which the multi30k preset has settings of its own."""
    (tmp_path / "initial").mkdir()
    save_tiny_stage(tmp_path / "initial", "bpechar")
    return tmp_path / "initial"


def test_python_and_the_command_take_the_initial_models_system_with_its_settings(
    initial, start, started, tmp_path
):
    overrides = {"data.name": "demo", "training.batch_size": 5}
    config = start(load_config("multi30k", overrides | {"init_from": initial}), tmp_path / "python")
    flags = [f"--set={key}={value}" for key, value in overrides.items()]
    flags += ["--config=multi30k", f"--init_from={initial}", f"--run_dir={tmp_path / 'command'}"]
    assert main.run(["train", *flags]) == 130
    from_the_command, _ = started[-1]

    assert from_the_command == config
    assert (config.system, config.text.target_unit) == ("bpechar", "characters")
    assert config.training == load_config("multi30k", overrides | {"system": "bpechar"}).training
    assert (config.training.learning_rate, config.training.batch_size) == (0.007, 5)
    assert (config.model.dropout, config.model.decoder_size) == (0.1, 7)  # the size is the model's


def test_a_run_resumes_with_the_same_config_once_its_initial_model_is_gone(
    initial, start, tmp_path
):
    asked = load_config("multi30k", {"data.name": "demo", "init_from": initial})
    run = tmp_path / "run"
    first = start(asked, run)
    shutil.move(initial, run / "bpechar")  # as if the stage had been validated
    assert start(asked, run) == first
    assert start(load_config(run / "config.yaml"), run) == first


def test_the_clock_has_the_budget_of_the_initial_models_system(initial, start, started, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("data: {name: demo}\nfor_system: {bpechar: {max_minutes: 5}}")
    assert start(load_config(path, {"init_from": initial}), tmp_path / "run").max_minutes == 5
    _, clock = started[-1]
    assert math.isfinite(clock.left())
