"""docs/extending.md, run as it is written, and what else a plugin may rely on."""

import re
import shlex
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
import yaml

from tests.helpers import (
    batch,
    changed,
    eager_step,
    long,
    metrics_and_gradients,
    save_tiny_stage,
    tiny_config,
    tiny_model,
    tiny_objective,
    tiny_trainer,
    write_lines,
)
from tf_introvnmt import UserError, extending, load_model
from tf_introvnmt.cli.main import run
from tf_introvnmt.config import plugins
from tf_introvnmt.models.weights import warm_start, weights_of
from tf_introvnmt.quality.features import model_evidence

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")
NAMES = re.findall(r"Save it as `(\w+)\.py`", PAGE)
CODE = dict(zip(NAMES, re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL), strict=True))
COMMANDS = dict(zip(NAMES, re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL), strict=True))
ALIGNING = {"model.inferer": "AligningInferer"}
WINDOW = {"model.backbone": "Window"}
PENALTY = {"stages.rnnsearch.objective": "ConfidencePenalty"}
ONE_SHORT_STAGE = ["--system=vnmt", "--set=warm_start=false", "--set=stages.vnmt.steps=200"]


@pytest.fixture(autouse=True)
def _in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plugins, "_registered", {})
    for name, code in CODE.items():
        Path(f"{name}.py").write_text(code)


@pytest.fixture
def examples(_in_a_users_folder):
    for code in CODE.values():
        exec(code, {"__name__": "plugin"})


def step_of(system, overrides):
    trainer = tiny_trainer(system, overrides, tf.distribute.get_strategy())
    before = trainer.state()
    return eager_step(trainer, *batch()), changed(before, trainer.state())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("example", "shortened"),
    [("window", ONE_SHORT_STAGE), *(long(name, []) for name in NAMES)],
    ids=["briefly", *NAMES],
)
def test_an_example_trains_searches_and_exports(example, shortened, monkeypatch, capsys):
    printed = []
    for line in COMMANDS[example].replace("\\\n", "").splitlines():
        plugins._registered.clear()  # as in a new process
        piped, _, command = line.rpartition("|")
        write_lines(Path("piped"), shlex.split(piped)[1:])
        with Path("piped").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            assert run(shlex.split(command)[1:] + ([] if piped else shortened)) == 0
        printed.append(capsys.readouterr().out)
    assert all("Hund" in each for each in printed[1:])
    if example == "window":
        written = yaml.safe_load(Path("runs/window/config.yaml").read_text())
        assert written["model"]["options"] == {"width": 5}
        assert load_model("runs/window").encoder.convolution.kernel.shape[0] == 5


@pytest.mark.usefixtures("examples")
def test_the_objective_gets_its_option_and_is_what_the_stage_minimises():
    assert tiny_config(PENALTY).stages.rnnsearch.options == {"weight": 0.1}
    metrics, _ = step_of("rnnsearch", PENALTY | {"stages.rnnsearch.options.weight": 0.5})
    wanted = metrics["loss/cross_entropy"] - 0.5 * metrics["loss/entropy"]
    assert metrics["loss/entropy"] > 1
    np.testing.assert_allclose(metrics["loss/total"], wanted, rtol=1e-5)


@pytest.mark.usefixtures("examples")
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("example", [ALIGNING, WINDOW], ids=["aligning", "window"])
def test_the_models_ignore_padding(example, precision):
    model, pair = tiny_model("vnmt", example | {"training.precision": precision}), batch()
    padded = (tf.pad(ids, [[0, 0], [0, 2]]) for ids in pair)
    found, wanted = model_evidence(model, *padded), model_evidence(model, *pair)
    np.testing.assert_allclose(found["kl"], wanted["kl"], rtol=1e-4)


@pytest.mark.usefixtures("examples")
@pytest.mark.parametrize("example", [ALIGNING, WINDOW], ids=["aligning", "window"])
def test_the_models_train_introspectively_and_survive_a_keras_file(example):
    objective = tiny_objective("introvnmt", example)
    _, gradients = metrics_and_gradients(objective)
    assert all(gradient.any() for gradient in gradients.values())
    objective.model.save("m.keras")
    copy = keras.saving.load_model("m.keras")
    np.testing.assert_array_equal(copy(batch()), objective.model(batch()))


@pytest.mark.usefixtures("examples")
@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (WINDOW | {"model.options.widht": 5}, "'model.options.widht'. .* Window are: width"),
        (WINDOW | {"model.options.width": "wide"}, "'model.options.width' is 'wide'"),
        (WINDOW | {"system": "sdec"}, "The z of sdec is part of the lstm backbone"),
        (PENALTY | {"stages.vnmt.options.weight": 1}, "options of the objective elbo are: none"),
        ({"stages.vnmt.objective": "Window"}, "registered as its objective.* ConfidencePenalty"),
    ],
)
def test_a_plugins_keys_are_checked_like_any_other(overrides, message):
    with pytest.raises(UserError, match=message):
        tiny_config(overrides)


def test_an_objective_that_extends_the_elbo_suits_only_variational_stages():
    @extending.register
    class Doubled(extending.ELBO):
        def losses(self, batch):
            metrics = super().losses(batch)
            return metrics | {"loss/total": 2 * metrics["loss/total"]}

    plain, _ = metrics_and_gradients(tiny_objective("vnmt"))
    doubled, _ = metrics_and_gradients(tiny_objective("vnmt", {"stages.vnmt.objective": "Doubled"}))
    assert doubled["loss/total"] == pytest.approx(2 * plain["loss/total"])
    with pytest.raises(UserError, match="Give it to one of these: vnmt, vrnmt"):
        tiny_config({"stages.rnnsearch.objective": "Doubled"})


@pytest.mark.parametrize(
    ("losses", "message"),
    [
        (lambda batch: tf.ones(3), "a dict that has the key 'loss/total'"),
        (lambda batch: {"loss/total": tf.ones([3, 1])}, "one value per sentence"),
    ],
)
def test_losses_of_the_wrong_form_are_refused(losses, message):
    extending.register(type("Wrong", (extending.Objective,), {"losses": staticmethod(losses)}))
    with pytest.raises(UserError, match=message):
        metrics_and_gradients(tiny_objective("rnnsearch", {"stages.rnnsearch.objective": "Wrong"}))


class Spy(keras.layers.Layer):
    """Adds the square of its weight to the loss, and has a regularizer of three times that."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.flags = set()
        self.weight = self.add_weight((), "ones", regularizer=keras.regularizers.L2(3), name="w")

    def call(self, x, training=False):
        self.flags.add(training)
        self.add_loss(self.weight**2)
        return x


@pytest.mark.parametrize(
    ("system", "objective"),
    [
        ("rnnsearch", "likelihood"),
        ("vnmt", "elbo"),
        ("introvnmt", "paper"),
        ("introvnmt", "contrastive"),
        ("adversarial", "adversarial"),
    ],
)
def test_every_objective_honours_training_add_loss_and_regularizers(system, objective):
    @extending.register
    class Spied(extending.GRUDecoder):
        def build_body(self):
            super().build_body()
            self.spy = Spy(name="spy")

        def call(self, source, z, target, words=None, noise=None, keep_attention=False):
            return super().call(source, z, self.spy(target), words, noise, keep_attention)

    spied = tiny_objective(
        system, {"model.decoder": "Spied", f"stages.{system}.objective": objective}
    )
    spy = spied.model.decoder.spy
    spied.model(batch())
    assert set(spy.flags) == {False}
    _, gradients = metrics_and_gradients(spied)
    assert True in spy.flags
    assert gradients["model/decoder/spy/w"] == pytest.approx(2 * (1 + 3) * spy.weight.numpy())


@pytest.mark.parametrize(
    ("name", "is_built", "message"),
    [(None, True, "a name that Keras made up"), ("head", False, "call that layer's `build`")],
)
def test_a_layer_whose_weights_would_be_lost_is_refused(name, is_built, message):
    @extending.register
    class Careless(extending.Likelihood):
        def build(self):
            self.head = keras.layers.Dense(1, name=name)
            if is_built:
                self.head.build((None, 1))

        def losses(self, batch):
            self.head(batch.weights[:, None])
            return super().losses(batch)

    with pytest.raises(UserError, match=message):
        step_of("rnnsearch", {"stages.rnnsearch.objective": "Careless"})


@pytest.mark.usefixtures("examples")
def test_someone_elses_model_runs_no_code_that_lies_beside_it(tmp_path, capsys):
    save_tiny_stage(tmp_path, "vnmt", ALIGNING)
    plugins._registered.clear()
    assert run(["export", f"--model={tmp_path}", "--export_dir=export"]) == 1
    assert re.search("'AligningInferer', which no plugin .* --plugin", capsys.readouterr().err)
    assert not plugins._registered


@pytest.mark.usefixtures("examples")
def test_a_class_that_does_not_fit_the_system_or_the_initial_model_is_refused():
    with pytest.raises(UserError, match="needs a subclass of TransformerInferer"):
        tiny_model("transformer", ALIGNING)
    with pytest.raises(UserError, match=r"posterior/hidden/kernel has the shape \(24, "):
        warm_start(tiny_model("vnmt", ALIGNING), weights_of(tiny_model("vnmt")))
    with pytest.raises(UserError, match="dict cannot be registered"):
        extending.register(dict)


def test_a_plugin_that_is_no_file_is_one_message(capsys):
    assert run(["train", "--plugin=missing.py", "--config=demo", "--run_dir=run"]) == 1
    assert "missing.py is not a Python file" in capsys.readouterr().err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("system", "base"),
    [
        ("vnmt", extending.GRUDecoder),
        ("vrnmt", extending.GRUDecoder),
        ("transformer", extending.TransformerDecoder),
    ],
)
def test_a_decoders_read_out_serves_training_and_search(system, base):
    @extending.register
    class Silent(base):
        def read_out(self, outputs, noise=None):
            return 0 * super().read_out(outputs, noise)

    model, (x, y) = tiny_model(system, {"model.decoder": "Silent"}), batch()
    condition, state = model.start(x, model.epsilon(y, None))
    for logits in model((x, y)), model.step(y[:, :1], state, condition)[0]:
        np.testing.assert_allclose(logits - model.decoder.output_bias, 0, atol=1e-6)
