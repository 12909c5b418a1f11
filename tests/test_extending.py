"""docs/extending.md, run as it is written."""

import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import batch, long, save_tiny_stage, tiny_model, write_lines
from tf_introvnmt import UserError, extending
from tf_introvnmt.cli.main import run
from tf_introvnmt.models import backbones
from tf_introvnmt.models.weights import weights_of
from tf_introvnmt.storage.arrays import load_arrays

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")
PLUGIN, COMMANDS = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)
EXAMPLE = {"model.inferer": "AligningInferer"}
ONE_SHORT_STAGE = ["--system=vnmt", "--set=warm_start=false", "--set=stages.vnmt.steps=200"]


@pytest.fixture(autouse=True)
def _in_a_users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(backbones, "_registered", {})
    Path("aligning.py").write_text(PLUGIN)


@pytest.mark.slow
@pytest.mark.parametrize("more", [ONE_SHORT_STAGE, long([])], ids=["briefly", "whole"])
def test_the_example_trains_searches_and_exports(more, monkeypatch, capsys):
    printed = []
    for line in COMMANDS.splitlines():
        backbones._registered.clear()  # as in a new process
        piped, _, command = line.rpartition("|")
        write_lines(Path("piped"), shlex.split(piped)[1:])
        with Path("piped").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            assert run(shlex.split(command)[1:] + ([] if piped else more)) == 0
        printed.append(capsys.readouterr().out)
    assert [each.count("Hund") for each in printed[1:]] == [3, 1]
    weights = load_arrays(Path("runs/aligning/vnmt/best.npz"))
    assert len(weights["model/inferer/posterior/hidden/kernel"]) == 3 * 2 * 48


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_example_ignores_padding(precision):
    exec(PLUGIN, {})
    model, pair = tiny_model("vnmt", EXAMPLE | {"training.precision": precision}), batch()
    padded = (tf.pad(ids, [[0, 0], [0, 2]]) for ids in pair)
    np.testing.assert_allclose(model(*padded)["kl"], model(*pair)["kl"], rtol=1e-4)


def test_a_strangers_model_runs_no_code_that_lies_beside_it(tmp_path, capsys):
    exec(PLUGIN, {})
    save_tiny_stage(tmp_path, "vnmt", EXAMPLE)
    backbones._registered.clear()
    assert run(["export", f"--model={tmp_path}", "--export_dir=export"]) == 1
    assert re.search("'AligningInferer', which no plugin .* --plugin", capsys.readouterr().err)
    assert not backbones._registered


def test_a_class_that_does_not_fit_the_system_or_the_initial_model_is_refused():
    exec(PLUGIN, {})
    with pytest.raises(UserError, match="needs a subclass of TransformerInferer"):
        tiny_model("transformer", EXAMPLE)
    with pytest.raises(UserError, match=r"posterior/hidden/kernel has the shape \(24, "):
        tiny_model("vnmt", EXAMPLE).warm_start(weights_of(tiny_model("vnmt")))


def test_a_plugin_that_is_no_file_is_one_message(capsys):
    assert run(["train", "--plugin=missing.py", "--config=demo", "--run_dir=run"]) == 1
    assert "missing.py is not a Python file" in capsys.readouterr().err
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("system", "base"),
    [("vnmt", extending.GRUDecoder), ("transformer", extending.TransformerDecoder)],
)
def test_a_decoders_read_out_serves_training_and_search(system, base):
    @extending.register
    class Silent(base):
        def read_out(self, outputs, noise=None):
            return 0 * super().read_out(outputs, noise)

    model, (x, y) = tiny_model(system, {"model.decoder": "Silent"}), batch()
    epsilon = model.epsilon(y, None)
    condition, state = model.start(x, epsilon)
    forced = model.decoder.logits(model.generate(model.inferer(x), y, epsilon))
    for logits in forced, model.step(y[:, :1], state, condition)[0]:
        np.testing.assert_allclose(logits - model.decoder.output_bias, 0, atol=1e-6)
