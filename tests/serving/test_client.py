"""The client against scripted servers, which stand in for what a real one does under strain."""

import contextlib
import http.server
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import hypothesis
import hypothesis.strategies as st
import pytest
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from tests.helpers import write_lines
from tf_introvnmt import Client, UserError
from tf_introvnmt.cli.main import run
from tf_introvnmt.inference.translator import Hypothesis
from tf_introvnmt.serving.client import client as client_module
from tf_introvnmt.serving.client.address import Address
from tf_introvnmt.serving.client.halves import halves, rejoined
from tf_introvnmt.serving.protocol import REFUSED

CODES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 500: "INTERNAL", 503: "UNAVAILABLE"}


class Shouter:
    """Translates into capitals, once it has played the statuses and outputs in its `script`."""

    def __init__(self):
        self.script, self.requests, self.released = [], [], threading.Event()

    def answer(self, model, inputs):
        self.requests.append((model, inputs))
        step = self.script.pop(0) if self.script else None
        if step == "hang":
            self.released.wait()
        elif step is not None:
            return step
        rows = [("", REFUSED) if len(x) > 40 else (x.strip().upper(), -1.0) for x in inputs["text"]]
        return {"translation": [text for text, _ in rows], "score": [score for _, score in rows]}


@contextlib.contextmanager
def rest_server(shouter):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            model = self.path.removeprefix("/v1/models/").removesuffix(":predict")
            found = shouter.answer(model, request["inputs"])
            failed = isinstance(found, int)
            with contextlib.suppress(ConnectionError):  # the client may have given up
                self.send_response(found if failed else 200)
                self.end_headers()
                body = {"error": "its\nreason"} if failed else {"outputs": found}
                self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextlib.contextmanager
def grpc_server(shouter):
    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            spec = request.model_spec
            model = spec.name + spec.HasField("version") * f"/versions/{spec.version.value}"
            model += spec.HasField("version_label") * f"/labels/{spec.version_label}"
            inputs = {name: tf.make_ndarray(x).tolist() for name, x in request.inputs.items()}
            found = shouter.answer(model, inputs | {"text": [x.decode() for x in inputs["text"]]})
            if isinstance(found, int):
                context.abort(grpc.StatusCode[CODES[found]], "its\nreason")
            outputs = {name: tf.make_tensor_proto(column) for name, column in found.items()}
            return predict_pb2.PredictResponse(outputs=outputs)

    server = grpc.server(ThreadPoolExecutor(4))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    yield f"grpc://127.0.0.1:{port}"
    server.stop(None)


@pytest.fixture(params=[rest_server, grpc_server])
def server(request):
    shouter = Shouter()
    with request.param(shouter) as shouter.url:
        yield shouter
        shouter.released.set()


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client_module, "FIRST_PAUSE", 0.001)


def test_lines_go_in_batches_and_come_back_in_order(server, tmp_path, capsys):
    lines = [f"über {i} " * (i % 4) + '"\\' * (i % 2) for i in range(50)]
    flags = f"--server={server.url}", f"--input={write_lines(tmp_path / 'in', lines)}"
    assert run(["translate", *flags, "--batch_size=8"]) == 0
    assert capsys.readouterr().out.splitlines() == [line.strip().upper() for line in lines]
    assert sorted(len(inputs["text"]) for _, inputs in server.requests) == [2, *[8] * 6]


@pytest.mark.parametrize("model", ["en-de", "en-de/versions/0", "en-de/labels/stable"])
def test_the_url_chooses_the_model_and_seeds_arrive_whole(model, server):
    Client(f"{server.url}/v1/models/{model}").sample(["a"], 2, seed=5)
    assert server.requests == [(model, {"text": ["a", "a"], "seed": [5, 5 + 2**31]})]


def test_a_line_over_the_servers_limit_is_translated_in_parts(server):
    lines = ["short", "one two three. " * 20 + "four", "x" * 80, " " * 99, "end"]
    wanted = ["SHORT", lines[1].upper(), f"{'X' * 40} {'X' * 40}", "", "END"]
    assert Client(server.url).n_best(lines, 1) == [[(text, -1)] for text in wanted]


@hypothesis.given(st.text("a. ", min_size=2))
def test_halves_lose_nothing_and_are_both_shorter(line):
    first, second = halves(line)
    assert first + second == line
    assert first
    assert second


@pytest.mark.parametrize(
    "row",
    ["One here.\n\n  Two here. ", "  Ask Dr. Lee first. Then come.", "你好。再见。", "\n\n", "a\n"],
)
def test_the_halves_of_a_row_are_joined_as_they_stood(row):
    sources = halves(row)
    assert not sources[0].endswith("Dr.")
    assert rejoined(sources, *(Hypothesis(half, -1) for half in sources)) == (row, -1)


def test_a_busy_server_is_retried_but_not_for_ever(server):
    server.script = [503, 503]
    assert Client(server.url, retries=2).translate(["a"]) == ["A"]
    server.script = [503] * 9
    with pytest.raises(UserError, match="down or busy"):
        Client(server.url, retries=2).translate(["a"])
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (404, r"no such model or version of 'introvnmt' \(its reason\)"),
        (400, r"refused the request \(its reason\)"),
        (500, r"failed \(its reason\)"),
        ("hang", "did not answer in time"),
        ({"logits": [0.5]}, "does not answer as TF Serving"),
        ({"translation": ["a", "b"], "score": [0.0, 0.0]}, "does not answer as TF Serving"),
    ],
)
def test_any_other_failure_is_one_message_and_no_retry(step, message, server):
    server.script = [step]
    with pytest.raises(UserError, match=message):
        Client(server.url, timeout=1 if step == "hang" else 60).translate(["a"])
    assert len(server.requests) == 1


def test_tls_to_a_plain_port_is_named():
    with rest_server(Shouter()) as url, pytest.raises(UserError, match="Use http if it has no TLS"):
        Client(url.replace("http", "https")).translate(["a"])


@pytest.mark.parametrize("scheme", ["http", "grpc"])
def test_a_dead_server_is_one_line_and_writes_nothing(scheme, tmp_path, capsys):
    with socket.socket() as reserved:  # ours, and not listening
        reserved.bind(("127.0.0.1", 0))
        url = f"{scheme}://ann:secret@127.0.0.1:{reserved.getsockname()[1]}"
        files = f"--input={write_lines(tmp_path / 'in', ['a'])}", f"--output={tmp_path / 'out'}"
        assert run(["translate", f"--server={url}", *files]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "down or busy" in line
    assert "secret" not in line
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        ("HTTP://h:1/", ("http", "h:1", "", "introvnmt", None, None)),
        ("grpc://[::1]:1/en-de/versions/2", ("grpc", "[::1]:1", "", "en-de", 2, None)),
        ("https://h/mt/v1/models/a%20b:predict", ("https", "h", "/mt", "a b", None, None)),
        ("grpcs://h/v1/models/m/labels/new/", ("grpcs", "h", "", "m", None, "new")),
    ],
)
def test_a_url_as_people_write_it(url, wanted):
    assert Address.parse(url) == wanted


@pytest.mark.parametrize(
    "url",
    [
        "",
        "h:8501",
        "ftp://h",
        "http://",
        "http://h:x",
        "http://[",
        "http://a..b",
        "http://h/m/versions/x",
    ],
)
def test_what_is_not_a_url_is_refused_with_examples(url):
    with pytest.raises(UserError, match="grpc://HOST:8500/NAME"):
        Client(url)
