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
    scores_of,
    tiny_config,
    tiny_model,
    tiny_objective,
    tiny_trainer,
    write_lines,
)
from tests.training.stand_ins import script_validations
from tf_introvnmt import UserError, extending, load_config, load_model
from tf_introvnmt.cli.main import run
from tf_introvnmt.config import plugins
from tf_introvnmt.models.weights import variables_of, warm_start, weights_of
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.migrations import upgraded_checkpoint, upgraded_names
from tf_introvnmt.training import finishing
from tf_introvnmt.training.freezing import freeze_for_stage
from tf_introvnmt.training.team import mirrored_over

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")
NAMES = re.findall(r"Save it as `(\w+)\.py`", PAGE)
CODE = dict(zip(NAMES, re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL), strict=True))
COMMANDS = dict(zip(NAMES, re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL), strict=True))
ALIGNING = {"model.inferer": "AligningInferer"}
WINDOW = {"model.backbone": "Window"}
PENALTY = {"stages.rnnsearch.objective": "ConfidencePenalty"}
ONE_SHORT_STAGE = ["--system=rnnsearch", "--set=stages.rnnsearch.steps=200"]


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
    if shortened:
        script_validations(monkeypatch)
        monkeypatch.setattr(finishing, "finish_run", lambda *_: {})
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
@pytest.mark.slow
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
    found, wanted = scores_of(model, *padded), scores_of(model, *pair)
    np.testing.assert_allclose(found["kl"], wanted["kl"], rtol=1e-4)


@pytest.mark.usefixtures("examples")
def test_a_preset_gives_a_plugins_z_long_stages_of_the_whole_model():
    stage = load_config("multi30k", ALIGNING).stage("vnmt")
    assert (stage.share, stage.train_only) == (0.15, ())


def test_a_stage_that_trains_only_z_trains_a_plugins_own_layers_for_it():
    @extending.register
    class GatedInferer(extending.GRUInferer):
        def build_latent(self):
            super().build_latent()
            self.gate = keras.layers.Dense(1, name="gate")
            self.gate.build([None, 3])

    settings = {"model.inferer": "GatedInferer", "stages.vnmt.train_only": "z"}
    model = tiny_model("vnmt", settings)
    freeze_for_stage(model, tiny_config(settings), "vnmt")
    assert len(model.inferer.gate.trainable_weights) == 2
    assert not model.inferer.encoder.trainable_weights


@pytest.mark.usefixtures("examples")
@pytest.mark.parametrize("example", [ALIGNING, WINDOW], ids=["aligning", "window"])
@pytest.mark.slow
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
        (WINDOW | {"model.width": 5}, "Did you mean 'model.options.width'"),
        (WINDOW | {"system": "sdec"}, "The z of sdec is part of the lstm backbone"),
        (PENALTY | {"stages.vnmt.options.weight": 1}, "options of the objective elbo are: none"),
        ({"stages.vnmt.objective": "Window"}, "registered as its objective.* ConfidencePenalty"),
    ],
)
def test_a_plugins_keys_are_checked_like_any_other(overrides, message):
    with pytest.raises(UserError, match=message):
        tiny_config(overrides)


@pytest.mark.usefixtures("examples")
def test_the_objective_that_extends_the_elbo_adds_its_term_in_variational_stages_only():
    plain, _ = metrics_and_gradients(tiny_objective("sdec"))
    centred = {"stages.sdec": {"objective": "CentredPrior", "options": {"pull": 3}}}
    metrics, _ = metrics_and_gradients(tiny_objective("sdec", centred))
    assert metrics["loss/offset"] > 1
    assert metrics["loss/total"] == pytest.approx(plain["loss/total"] + 3 * metrics["loss/offset"])
    with pytest.raises(UserError, match="Give it to one of these: vnmt, vrnmt"):
        tiny_config({"stages.rnnsearch.objective": "CentredPrior"})


@pytest.mark.parametrize(
    ("system", "base"),
    [
        ("rnnsearch", extending.Likelihood),
        ("vnmt", extending.ELBO),
        ("introvnmt", extending.Introspective),
        ("introvnmt", extending.Contrastive),
    ],
)
@pytest.mark.slow
def test_every_public_objective_minimises_an_overridden_word_loss(system, base):
    @extending.register
    class Biased(base):
        def word_loss(self, outputs, batch):
            words = super().word_loss(outputs, batch)
            return words._replace(loss=words.loss + 1000 * self.model.decoder.output_bias[0])

    objective = tiny_objective(system, {f"stages.{system}.objective": "Biased"})
    _, gradients = metrics_and_gradients(objective)
    assert gradients["model/decoder/output_bias"][0] == pytest.approx(1000, rel=0.01)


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
    """Each call adds its weight to the loss, and its regularizer adds that a hundred times."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.flags = []
        self.weight = self.add_weight((), "ones", regularizer=keras.regularizers.L1(100), name="w")

    def call(self, x, training=False):
        self.flags.append(training)
        self.add_loss(tf.abs(self.weight))
        return x


@pytest.fixture
def spies(_in_a_users_folder):
    """Overrides for a model with a `Spy` in its encoder, in `read_pair` and in `read_out`."""

    @extending.register
    class SpiedInferer(extending.GRUInferer):
        def make_encoder(self):
            self.spy = Spy(name="spy")
            return super().make_encoder()

        def encode(self, embedded, is_text, noise):
            return super().encode(self.spy(embedded), is_text, noise)

        def read_pair(self, source, embedded, mask):
            return super().read_pair(source, self.spy(embedded), mask)

    @extending.register
    class SpiedDecoder(extending.GRUDecoder):
        def build_body(self):
            super().build_body()
            self.spy = Spy(name="spy")

        def read_out(self, outputs, noise=None):
            return self.spy(super().read_out(outputs, noise))

    return {"model.inferer": "SpiedInferer", "model.decoder": "SpiedDecoder"}


@pytest.mark.parametrize(
    ("system", "objective", "has_search"),
    [
        ("rnnsearch", "likelihood", False),
        ("vnmt", "elbo", False),
        ("introvnmt", "paper", False),
        ("introvnmt", "contrastive", True),
        ("adversarial", "adversarial", True),
    ],
)
@pytest.mark.slow
def test_every_objective_honours_training_add_loss_and_regularizers(
    system, objective, has_search, spies
):
    spied = tiny_objective(system, spies | {f"stages.{system}.objective": objective})
    model = spied.model
    model(batch())
    assert list(model.inferer.spy.flags) == list(model.decoder.spy.flags) == [False]

    _, gradients = metrics_and_gradients(spied)
    for part, calls in (model.inferer, 1 + model.parts.has_z), (model.decoder, 1):
        flags = list(part.spy.flags)[1:]
        assert flags.count(True) >= calls
        assert (False in flags) == has_search
        assert abs(gradients[f"model/{part.name}/spy/w"]) == pytest.approx(100 + calls)


@pytest.mark.slow
@pytest.mark.parametrize("devices", [["/cpu:0"], ["/cpu:0", "/cpu:1"]])
@pytest.mark.long
def test_a_loss_that_is_added_inside_a_search_stays_out_of_a_traced_step(devices, spies):
    trainer = tiny_trainer("adversarial", spies, mirrored_over(*devices))
    metrics = trainer.train_step(*batch(), 0, 0.01)
    assert np.isfinite(metrics["gradient_norm"])
    assert 2 * 101 < metrics["loss/total"] < 2 * 101 + 50


def test_e_reads_a_target_without_dropout_even_in_training():
    @extending.register
    class Twice(extending.Objective):
        def losses(self, batch):
            source, outputs, _ = self.forward(batch)
            first, second = (self.model.judge(source, batch.target, batch.mask) for _ in range(2))
            loss = self.word_loss(outputs, batch).loss
            return {"loss/total": loss, "gap": tf.abs(first - second)}

    overrides = {"stages.vnmt_transformer.objective": "Twice", "model.dropout": 0.5}
    assert metrics_and_gradients(tiny_objective("vnmt_transformer", overrides))[0]["gap"] == 0


@pytest.mark.slow
def test_nested_layers_that_were_stored_under_kerass_paths_still_load_and_resume(tmp_path):
    class Block(keras.layers.Layer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.inner = keras.layers.Dense(2, name="inner")
            self.inner.build((None, 2))

    @extending.register
    class Nested(extending.GRUDecoder):
        def build_body(self):
            super().build_body()
            self.block = Block(name="block")
            self.mlp = keras.Sequential([keras.layers.Dense(2, name="hidden")], name="mlp")
            self.mlp.build((None, 2))

    def as_earlier(arrays):
        return {name.replace("/block/", "/"): array for name, array in arrays.items()}

    save_tiny_stage(tmp_path, "rnnsearch", {"model.decoder": "Nested"})
    weights = load_arrays(tmp_path / "best.npz")
    assert {"model/decoder/block/inner/bias", "model/decoder/mlp/hidden/bias"} < weights.keys()
    save_arrays(tmp_path / "best.npz", as_earlier(weights))
    model = load_model(tmp_path)
    assert not changed(weights, weights_of(model))

    checkpoint = {"average/model/decoder/inner/bias": 1, "adam/m/model/decoder/inner/bias": 2}
    assert upgraded_checkpoint(upgraded_names(checkpoint, variables_of(model)), 1) == {
        "average/model/decoder/block/inner/bias": 1,
        "optimizer/model/model.decoder.block.inner.bias_momentum": 2,
    }
    tiny_trainer("rnnsearch", {"model.decoder": "Nested"})  # which would refuse a changing name


@pytest.mark.parametrize(
    ("name", "is_built", "message"),
    [(None, True, "a name that Keras made up"), ("head", False, "call that layer's `build`")],
)
@pytest.mark.slow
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
            return 0 * super().read_out(outputs, noise)[:, :, :]  # it has three axes in both

    model, (x, y) = tiny_model(system, {"model.decoder": "Silent"}), batch()
    condition, state = model.start(x, model.epsilon(y, None))
    for logits in model((x, y)), model.step(y[:, 0], state, condition)[0]:
        np.testing.assert_allclose(logits - model.decoder.output_bias, 0, atol=1e-6)
