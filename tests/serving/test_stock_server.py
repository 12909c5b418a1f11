"""What can be known of TF Serving without its binary, and a test for where there is one."""

import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
import tensorflow as tf
import tensorflow_text
import yaml
from google.protobuf import text_format, wrappers_pb2
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.config import model_server_config_pb2

import tf_introvnmt
from tests.helpers import SERVING_PYTHON, check_export
from tf_introvnmt.inference.translator import DEFAULT_BATCH_SIZE
from tf_introvnmt.serving.client.client import DEFAULT_TIMEOUT
from tf_introvnmt.serving.protocol import MAX_ROWS, MODEL_NAME
from tools.serving.check_export import problems

FILES = Path(__file__).parents[2] / "tools/serving"
LINES = ["The dog sees the cat.", "", "\u200b \t", "You 🦜 <unk>.", "My cat hears you. " * 30]


@pytest.mark.skipif(not SERVING_PYTHON, reason="INTROVNMT_SERVING_PYTHON is not set")
def test_the_servers_environment_lacks_this_package():
    command = [SERVING_PYTHON, "-I", "-c", "import tf_introvnmt"]
    assert b"No module named 'tf_introvnmt'" in subprocess.run(command, capture_output=True).stderr


@pytest.mark.slow
def test_a_moved_export_without_its_run_gives_what_translate_gives(export, translator):
    translations = check_export(export, "".join(f"{line}\n" for line in LINES)).splitlines()
    assert translations == translator.translate(LINES)
    assert [bool(text) for text in translations] == [True, False, False, True, True]


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        (lambda x: tf.reshape(tf.numpy_function(abs, [x], tf.float32), [-1]), "op PyFunc"),
        (tf.function(tf.abs, jit_compile=True), "XLA"),
        (lambda x: tf.reduce_sum(x), "cannot be batched"),
        (lambda x: tensorflow_text.case_fold_utf8(tf.strings.as_string(x)), "op CaseFoldUTF8"),
    ],
)
def test_the_check_finds_what_a_server_could_not_run(function, problem, tmp_path):
    signature = tf.function(lambda x: function(x), autograph=False)
    concrete = signature.get_concrete_function(tf.TensorSpec([None]))
    tf.saved_model.save(tf.Module(), str(tmp_path), concrete)
    saved = saved_model_pb2.SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes())
    (found,) = set(problems(saved.meta_graphs[0]))
    assert problem in found
    saved.meta_graphs[0].graph_def.node[0].attr["from_the_future"].b = True
    assert any("from_the_future" in each for each in problems(saved.meta_graphs[0]))


def test_the_deployment_files_parse_and_agree():
    models = model_server_config_pb2.ModelServerConfig()
    (model,) = text_format.Parse(
        (FILES / "models.config").read_text(), models
    ).model_config_list.config
    service = yaml.safe_load((FILES / "compose.yaml").read_text())["services"]["serving"]
    export, *configs = service["volumes"]
    assert (model.name, model.base_path) == (MODEL_NAME, export["target"])
    assert all(port.startswith("127.0.0.1:") for port in service["ports"])
    mounted = {target: FILES / source for source, target, _ in (c.split(":") for c in configs)}
    named = [flag.partition("=")[2] for flag in service["command"] if "_file=" in flag]
    assert [mounted[path].name for path in named] == ["models.config", "batching.config"]

    steps = [line.split(" ", 1) for line in (FILES / "Dockerfile").read_text().splitlines()]
    image, *copies, command = (step[1] for step in steps if step[0].isupper())
    assert (image, json.loads(command)) == (service["image"], service["command"])
    assert copies == [
        "models.config batching.config /config/",
        f"--from=export . {model.base_path}/",
    ]
    assert f"tensorflow=={image.partition(':')[2]}\n" in (FILES / "requirements.txt").read_text()


def test_the_batching_config_takes_the_clients_batches():
    # tensorflow-serving-api lacks BatchingParameters, so each field is parsed as the type it has.
    counts = "max_batch_size", "max_execution_batch_size", "batch_timeout_micros"
    counts += "num_batch_threads", "max_enqueued_batches"
    fields = {name: wrappers_pb2.Int64Value() for name in counts}
    fields["enable_large_batch_splitting"] = wrappers_pb2.BoolValue()
    for line in (FILES / "batching.config").read_text().splitlines():
        if line and not line.startswith("#"):
            name, value = re.fullmatch(r"(\w+) \{(.*)\}", line).groups()
            text_format.Parse(value, fields[name])
    assert all(field.value for field in fields.values())
    assert fields["max_batch_size"].value == MAX_ROWS >= DEFAULT_BATCH_SIZE

    command = yaml.safe_load((FILES / "compose.yaml").read_text())["services"]["serving"]["command"]
    server_flags = dict(flag.removeprefix("--").split("=") for flag in command)
    assert int(server_flags["rest_api_timeout_in_ms"]) > 1000 * DEFAULT_TIMEOUT
    for threads in "rest_api_num_threads", "grpc_max_threads":
        assert int(server_flags[threads]) >= 2 * fields["max_execution_batch_size"].value


def check_any_of_our_models(url):
    with tf_introvnmt.Client(url, retries=8) as client:
        translations = client.translate(LINES)
        assert [bool(text) for text in translations] == [True, False, False, True, True]
        assert client.translate(LINES, batch_size=1) == translations
        assert [beam[0].text for beam in client.n_best(LINES, 2)] == translations
        samples = [[s.text for s in client.sample(x, 2)[0]] for x in (LINES, LINES[:1])]
        assert samples[0] == samples[1]
        own, other = client.score(LINES[:1] * 2, [translations[0], translations[4]])
        assert own.log_prob > other.log_prob
        return translations


@pytest.mark.slow
@pytest.mark.skipif("INTROVNMT_SERVER" not in os.environ, reason="INTROVNMT_SERVER is not set")
def test_a_running_server():
    assert len(check_any_of_our_models(os.environ["INTROVNMT_SERVER"])) == len(LINES)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="it is not on PATH")
def test_the_real_server_with_our_configs(export, translator, tmp_path):
    config = (FILES / "models.config").read_text().replace("/models/introvnmt", str(export.parent))
    (tmp_path / "models.config").write_text(config)
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        grpc_port, rest_port = a.getsockname()[1], b.getsockname()[1]
    server = subprocess.Popen(
        [
            "tensorflow_model_server",
            f"--port={grpc_port}",
            f"--rest_api_port={rest_port}",
            f"--model_config_file={tmp_path / 'models.config'}",
            "--enable_batching=true",
            f"--batching_parameters_file={FILES / 'batching.config'}",
        ]
    )
    try:
        for url in f"http://127.0.0.1:{rest_port}", f"grpc://127.0.0.1:{grpc_port}":
            assert check_any_of_our_models(url) == translator.translate(LINES)
    finally:
        server.kill()
        server.wait()
