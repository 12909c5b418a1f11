"""Downloading, with the real client and a Hub of our own on this machine."""

import hashlib
import http.server
import json
import re
import threading
import urllib.parse

import pytest
from huggingface_hub import constants, hf_api

from tf_introvnmt import UserError
from tf_introvnmt.pretrained.locating import locate_model
from tf_introvnmt.storage.manifest import Manifest, Origin

COMMIT = "a" * 40
ROUTE = re.compile(r"(/api/models)?/ours/(?P<name>[\w-]+)(/(?P<verb>\w+)/(?P<revision>\w+))?/?(.*)")


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves each folder of `server.root` as the model ours/NAME, and notes what is fetched."""

    def do_GET(self):
        route = ROUTE.fullmatch(urllib.parse.urlsplit(self.path).path)
        folder = self.server.root / route["name"] if route else None
        if route and route["name"] == "gated":
            self.answer(403, b"", {"X-Error-Code": "GatedRepo"})
        elif route and route["name"] == "busy":
            self.answer(402, b"")
        elif not (folder and folder.exists()):
            self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        elif route["revision"] not in (None, "main", "v1", COMMIT):
            self.answer(404, b"", {"X-Error-Code": "RevisionNotFound"})
        elif route["verb"] == "resolve":
            self.server.fetched.add(route[6])
            content = (folder / route[6]).read_bytes()
            self.answer(200, content, {"X-Repo-Commit": COMMIT, "ETag": digest(content)})
        elif route["verb"] == "tree":
            self.answer(200, json.dumps([entry(path) for path in folder.iterdir()]).encode())
        else:
            self.answer(200, json.dumps({"id": f"ours/{route['name']}", "sha": COMMIT}).encode())

    do_HEAD = do_GET

    def answer(self, status, content, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


def digest(content):
    return hashlib.sha1(content).hexdigest()


def entry(path):
    content = path.read_bytes()
    return {"type": "file", "path": path.name, "size": len(content), "oid": digest(content)}


@pytest.fixture
def hub(copy_of, tmp_path, monkeypatch):
    for layout in "t5", "marian-keras":
        (copy_of(layout) / "pytorch_model.bin").write_bytes(b"a pickle")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.root, server.fetched = tmp_path, set()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(hf_api.api, "endpoint", address)
    yield server
    stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("name", "weights"), [("t5", "model.safetensors"), ("marian-keras", "tf_model.h5")]
)
def test_a_model_is_fetched_without_its_pickle_and_then_needs_no_network(name, weights, hub):
    stage = locate_model(f"hf://ours/{name}@v1")
    origin = Origin(name=f"hf://ours/{name}", revision=COMMIT, licence="mit")
    assert Manifest.load(stage).origin == origin
    assert weights in hub.fetched
    assert not {"pytorch_model.bin", "logits.npz"} & hub.fetched
    stop(hub)
    assert locate_model(f"hf://ours/{name}@v1") == stage


def test_no_weights_are_fetched_for_a_direction_that_is_refused(hub):
    with pytest.raises(UserError, match="cannot translate"):
        locate_model("hf://ours/t5", "ja,en")
    assert "config.json" in hub.fetched
    assert "model.safetensors" not in hub.fetched


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("hf://t5-small", "Write hf://ORG/NAME"),
        ("hf://ours/t6", "no such model. Check the name"),
        ("hf://ours/../t5", "Write hf://ORG/NAME"),
        ("hf://ours/t5@v2", "no such revision"),
        ("hf://ours/gated", "gated. Accept its terms at .*/ours/gated"),
        ("hf://ours/busy", "status 402"),
    ],
)
def test_a_model_that_cannot_be_had_gets_the_cause_and_the_remedy(address, message, hub):
    with pytest.raises(UserError, match=message):
        locate_model(address)


def test_without_a_network_the_message_says_so(hub):
    stop(hub)
    with pytest.raises(UserError, match="Hub cannot be reached"):
        locate_model("hf://ours/t5")


def test_offline_mode_uses_the_cache_and_asks_for_nothing(hub, monkeypatch):
    stage = locate_model("hf://ours/t5")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert locate_model("hf://ours/t5") == stage
    with pytest.raises(UserError, match="HF_HUB_OFFLINE forbids"):
        locate_model("hf://ours/marian-keras")
