"""The settings and warnings for GPUs, with stand-ins for the devices."""

import importlib.metadata
import os

import pytest
import tensorflow as tf

from tests.helpers import tiny_config, tiny_trainer
from tf_introvnmt import gpus
from tf_introvnmt.runtime import start_tensorflow
from tf_introvnmt.training import hardware, team


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Pretends that the machine has a driver, and GPUs of these compute capabilities."""

    def install(*capabilities, cudnn="9.29.0.1"):
        devices = [{"compute_capability": capability} for capability in capabilities]
        monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: devices)
        monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: devices)
        monkeypatch.setattr(tf.config.experimental, "get_device_details", dict)
        monkeypatch.setattr(importlib.metadata, "version", {gpus.CUDNN_PACKAGE: cudnn}.get)
        monkeypatch.setattr(gpus, "NVIDIA_DRIVER", tmp_path)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return install


@pytest.mark.parametrize("own_setting", [None, "false"])
def test_starting_gives_true_float32_and_memory_that_grows(own_setting, monkeypatch):
    environment = {"TF_FORCE_GPU_ALLOW_GROWTH": own_setting} if own_setting else {}
    monkeypatch.setattr(os, "environ", environment)
    tf.config.experimental.enable_tensor_float_32_execution(True)
    start_tensorflow.__wrapped__()  # as in a program that has imported TensorFlow by itself
    assert not tf.config.experimental.tensor_float_32_execution_enabled()
    assert environment["TF_FORCE_GPU_ALLOW_GROWTH"] == (own_setting or "true")
    assert environment["TF_CUDNN_USE_AUTOTUNE"] == "0"


@pytest.mark.parametrize(
    ("capabilities", "cudnn", "advice"),
    [
        ([], "9.29.0.1", "'gpu' extra"),
        ([(8, 0), (7, 0)], "9.11.0.98", "pip install nvidia-cudnn-cu12==9.10.2.21"),
        ([(7, 0)], "9.10.2.21", None),
        ([(7, 5)], "9.29.0.1", None),
        ([None], "9.29.0.1", None),
    ],
)
def test_a_gpu_that_cannot_be_used_is_explained(capabilities, cudnn, advice, install, capsys):
    install(*capabilities, cudnn=cudnn)
    start_tensorflow.__wrapped__()
    said = capsys.readouterr().err
    assert advice in said if advice else not said


@pytest.mark.parametrize("visible", ["", "-1"])
def test_a_user_who_hides_the_gpus_gets_no_advice(visible, install, capsys, monkeypatch):
    install()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    gpus.warn_of_unusable_gpus()
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("capability", "best"), [((7, 5), "float32"), ((8, 0), "bfloat16")])
def test_bfloat16_before_ampere_is_not_chosen_and_is_warned_of(capability, best, install, capsys):
    install((9, 0), capability)
    assert hardware.precision(tiny_config({"training.precision": "auto"})) == best
    tiny_trainer("rnnsearch", {"training.precision": "bfloat16"}, tf.distribute.get_strategy())
    assert ("no bfloat16 instructions" in capsys.readouterr().err) == (best == "float32")


@pytest.mark.parametrize(("capabilities", "wanted"), [([(8, 0)], "NCCL"), ([], "AUTO")])
def test_workers_with_gpus_ask_for_nccl(capabilities, wanted, install, monkeypatch):
    install(*capabilities)
    monkeypatch.setattr(tf.distribute, "MultiWorkerMirroredStrategy", dict)
    arguments = team._across_workers.__wrapped__()
    assert arguments["communication_options"].implementation.name == wanted
