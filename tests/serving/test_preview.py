import base64
import json
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
import requests

from tests.conftest import stored_results, unpack_stored_run
from tests.helpers import write_lines
from tf_introvnmt import Client, UserError, api
from tf_introvnmt.cli.main import run
from tf_introvnmt.data.datasets.demo import demo_splits
from tf_introvnmt.serving.preview.app import MAX_REQUEST_BYTES, create_app
from tf_introvnmt.serving.preview.model import load_servable
from tf_introvnmt.serving.preview.prediction import MAX_TEXT_BYTES
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES, REFUSED
from tools.serving.latency_test import heavy_requests, pending
from tools.serving.load_test import measure

pytestmark = pytest.mark.slow

MODEL = "/v1/models/introvnmt"
LINES = ["The dog sees the cat.", "You hear my old friend."]
B64 = [{"b64": base64.b64encode(line.encode()).decode()} for line in LINES]


@pytest.fixture
def post(preview):
    def post(body, path=f"{MODEL}:predict"):
        data = body if isinstance(body, bytes) else json.dumps(body)
        response = requests.post(preview + path, data)
        return response.status_code, response.json()

    return post


@pytest.mark.parametrize("values", [LINES, B64])
def test_rows_and_columns_named_or_not_give_the_same(values, post, translator):
    wanted = translator.translate(LINES)
    for rows in values, [{"text": value} for value in values]:
        _, found = post({"instances": rows})
        assert [row["translation"] for row in found["predictions"]] == wanted
    for columns in values, {"text": values, "ignored": 1}:
        _, found = post({"inputs": columns}, f"{MODEL}/versions/3:predict")
        assert (found["outputs"]["translation"], len(found["outputs"]["score"])) == (wanted, 2)


def test_bytes_that_are_not_utf_8_spoil_no_other_row(post, translator):
    _, found = post(b'{"inputs": ["\xff\xfe", {"b64": "/w"}, "The dog sees the cat."]}')
    assert found["outputs"]["translation"][2:] == translator.translate(LINES[:1])


def test_status_and_metadata(preview):
    (status,) = requests.get(preview + MODEL).json()["model_version_status"]
    assert (status["version"], status["state"]) == ("3", "AVAILABLE")
    metadata = requests.get(f"{preview}{MODEL}/versions/3/metadata").json()["metadata"]
    found = {
        (name, key): (tensor["dtype"], *(d["size"] for d in tensor["tensor_shape"]["dim"]))
        for name, signature in metadata["signature_def"]["signature_def"].items()
        for key, tensor in (signature["inputs"] | signature["outputs"]).items()
    }
    assert found["sample", "seed"] == ("DT_INT64", "-1")
    assert found["n_best", "scores"] == ("DT_FLOAT", "-1", "5")
    assert found["score", "source"] == found["serving_default", "text"] == ("DT_STRING", "-1")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "JSON Parse error"),
        pytest.param(b"[" * 100_000, "JSON Parse error", id="deep"),
        (b'{"inputs": ["\\ud800"]}', "surrogate"),
        ([], "not a JSON object"),
        ({}, "Missing 'inputs' or 'instances'"),
        ({"instances": ["a"], "inputs": ["a"]}, "only one"),
        ({"instances": []}, "No values"),
        ({"instances": [{"text": "a", "more": "b"}]}, "keys are: text"),
        ({"instances": ["a", {"text": "a"}]}, "type: string"),
        ({"instances": [["a"]]}, "type: string"),
        ({"instances": [None]}, "type: string"),
        ({"instances": [{"b64": "!"}]}, "base64"),
        ({"instances": [""] * 1025}, "at most 1,024"),
        ({"inputs": "a"}, "not a list"),
        ({"inputs": ["a"], "signature_name": "best"}, '"best" not found'),
        ({"inputs": ["a"], "signature_name": 1}, "must be a string"),
        ({"inputs": {"text": ["a"]}, "signature_name": "sample"}, "Missing named input: seed"),
        ({"instances": ["a"], "signature_name": "score"}, "keys are: source, target"),
        ({"inputs": {"text": ["a"], "seed": []}, "signature_name": "sample"}, "same number"),
        *(
            ({"instances": [{"text": "a", "seed": seed}], "signature_name": "sample"}, "int64")
            for seed in (True, 1.5, "1", 2**63)
        ),
    ],
)
def test_a_bad_request_gets_400_and_an_error_body(body, message, post):
    status, answer = post(body)
    assert (status, list(answer)) == (400, ["error"])
    assert message in answer["error"]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "/v1/models/other:predict", 404),
        ("POST", f"{MODEL}/versions/1:predict", 404),
        ("GET", "/v1/models/other", 404),
        ("GET", "/v1/models/other/metadata", 404),
        ("GET", f"{MODEL}/labels/stable", 400),
        ("GET", f"{MODEL}:predict", 400),
        ("POST", f"{MODEL}:classify", 400),
        ("GET", "/v1/nothing", 400),
        ("GET", "/nothing", 404),
        ("POST", "/page/translate", 400),
        ("POST", "/page/document", 400),
    ],
)
def test_a_wrong_route_gets_tf_servings_status(method, path, status, preview):
    response = requests.request(method, preview + path, data='{"inputs": ["a"]}')
    assert (response.status_code, list(response.json())) == (status, ["error"])


def test_a_request_is_taken_up_to_the_limit(post):
    body = b'{"inputs": ["a"]}'.ljust(MAX_REQUEST_BYTES)
    assert (post(body)[0], post(body + b" ")[0]) == (200, 413)


def test_a_pair_past_the_previews_limit_is_marked_as_one_past_the_exports(post):
    sources = ["a" * (MAX_ROW_BYTES + 1), "a" * (MAX_TEXT_BYTES + 1)]
    _, found = post({"signature_name": "score", "inputs": {"source": sources, "target": LINES}})
    assert found["outputs"]["log_prob"] == [REFUSED] * 2
    assert all(by_export == by_preview for by_export, by_preview in found["outputs"].values())


def test_a_page_from_another_host_is_not_answered(preview):
    for host, status in ("localhost:1", 200), ("elsewhere.test", 400):
        assert requests.get(preview + MODEL, headers={"Host": host}).status_code == status


@pytest.mark.parametrize("flags", ["", "--n_best=3", "--samples=3 --seed=4", "--mbr --samples=4"])
def test_translate_gives_the_same_with_a_server_as_with_a_model(
    flags, preview, translator, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(api, "load", lambda *_, **__: translator)
    lines = write_lines(tmp_path / "in", [*LINES, "", "You see my cat. " * 30])
    outputs = []
    for where in "--model=loaded", f"--server={preview}{MODEL}":
        assert run(["translate", where, f"--input={lines}", "--format=jsonl", *flags.split()]) == 0
        outputs.append(list(map(json.loads, capsys.readouterr().out.splitlines())))
    for local, served in zip(*outputs, strict=True):
        assert served == local | {"scores": pytest.approx(local["scores"], abs=1e-4)}


def test_the_client_scores_and_knows_what_the_server_cannot_give(preview, translator):
    client = Client(preview)
    found, wanted = (each.score(LINES, LINES[::-1]) for each in (client, translator))
    np.testing.assert_allclose(found, wanted, rtol=1e-4)
    with pytest.raises(UserError, match="Pair 2 is over the server's limit"):
        client.score(LINES, ["a", "~" * 2000])
    with pytest.raises(UserError, match="beam of 5"):
        client.n_best(LINES, 6)
    with pytest.raises(UserError, match=r"no such model .* 'other' .* of 'introvnmt'"):
        Client(f"{preview}/v1/models/other").translate(LINES)


def test_32_clients_lose_no_request_and_get_no_one_elses_answer(preview, translator):
    sources = demo_splits().dev.sources[:200]
    distinct = list(dict(zip(translator.translate(sources), sources, strict=True)).values())[:96]
    found = measure(preview, distinct, clients=32)
    assert (found["requests"], found["lost"], found["wrong"]) == (96, 0, 0)


def test_an_export_of_format_1_is_served_with_what_it_has_and_says_what_it_lacks(tmp_path):
    servable = load_servable(unpack_stored_run(tmp_path, 1) / "export/1")
    app = create_app(servable, "introvnmt").test_client()
    source = stored_results(1)["sources"][0]
    wanted = stored_results(1)["translations"]["export"][0]
    found = app.post(f"{MODEL}:predict", json={"instances": [source]}).json
    assert found["predictions"][0]["translation"] == wanted
    languages = app.get("/page/model").json["languages"]
    assert (languages["source"]["name"], languages["target"]["name"]) == ("English", "German")
    found = app.post("/page/translate", json={"text": source}).json
    assert (found["translation"], found["details"]) == (wanted, None)
    found = app.post("/page/alternatives", json={"text": source}).json
    assert found["alternatives"][0]["text"] == wanted
    assert "need a newer export" in found["note"]

    translator = servable.translator
    for ask in (
        lambda: translator.sample([source], 2),
        lambda: translator.n_best([source], 1, details=True),
        lambda: translator.infer([source], [wanted]),
    ):
        with pytest.raises(UserError, match=r"format 1.*export that run again"):
            ask()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
@pytest.mark.long
def test_the_command_serves_a_stage_on_loopback_and_stops_amid_work(stop, stored_run, expected):
    flags = f"--model={stored_run / 'rnnsearch'}", "--port=0", "--model_name=en-de"
    command = [sys.executable, "-m", "tf_introvnmt", "serve", *flags]
    # A shell's background job ignores Ctrl-C, and its children would too.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        signal.signal(signal.SIGINT, before)
        try:
            _, url = (server.stdout.readline().split()[1] for _ in range(2))
            assert url.startswith("http://127.0.0.1:")
            with pending(url, [heavy_requests()["long_noise"]] * 8):
                found = Client(url).translate(expected["sources"])
                assert found == expected["translations"]["rnnsearch"]
                server.send_signal(stop)
                assert server.wait(30) == 0
        finally:
            server.kill()


def test_a_port_in_use_is_one_message(stored_run, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(["serve", f"--model={stored_run}", f"--port={taken.getsockname()[1]}"]) == 1
    message = capsys.readouterr().err
    assert "Cannot listen on 127.0.0.1, port" in message  # which is the default host
    assert "already in use. Give another --port" in message
