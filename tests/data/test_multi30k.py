import functools
import hashlib
import http.server
import os
import threading
from pathlib import Path

import pytest

from tf_introvnmt import UserError
from tf_introvnmt.data.datasets import multi30k

PUBLISHED = Path(os.environ.get("INTROVNMT_DATA", "")) / "multi30k" / "tok"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A loopback server of made-up files under Multi30k's names, and the requests it has had."""
    folder, requests, checksums = tmp_path / "site", [], {}
    folder.mkdir()
    for name in multi30k.SHA256:
        (folder / name).write_text(f"{name}\n")
        checksums[name] = hashlib.sha256((folder / name).read_bytes()).hexdigest()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(multi30k, "BASE_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(multi30k, "SHA256", checksums)
        monkeypatch.setattr(multi30k.pooch, "os_cache", lambda _: tmp_path / "cache")
        monkeypatch.delenv("INTROVNMT_DATA", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder, requests
        server.shutdown()


def test_the_files_are_downloaded_once(site):
    splits = multi30k.multi30k_splits()
    assert list(splits.dev.pairs()) == [("val.lc.norm.tok.en", "val.lc.norm.tok.de")]
    assert multi30k.multi30k_splits() == splits
    assert len(site[1]) == 6


@pytest.mark.parametrize("fault", ["checksum is wrong", "answered 404"])
def test_a_failed_download_leaves_no_file(fault, site, tmp_path):
    served = site[0] / "train.lc.norm.tok.en"
    served.unlink() if fault == "answered 404" else served.write_text("something else\n")
    with pytest.raises(UserError, match=f"{fault}.*INTROVNMT_DATA"):
        multi30k.multi30k_splits()
    assert list((tmp_path / "cache/multi30k/tok").iterdir()) == []


def test_a_users_changed_file_is_refused_and_kept(site, tmp_path, monkeypatch):
    mine = tmp_path / "mine/multi30k/tok/train.lc.norm.tok.en"
    mine.parent.mkdir(parents=True)
    mine.write_text("edited\n")
    monkeypatch.setenv("INTROVNMT_DATA", str(tmp_path / "mine"))
    with pytest.raises(UserError, match="checksum differs"):
        multi30k.multi30k_splits()
    assert (mine.read_text(), site[1]) == ("edited\n", [])


@pytest.mark.skipif(
    not all((PUBLISHED / name).exists() for name in multi30k.SHA256),
    reason="INTROVNMT_DATA does not name a folder that holds multi30k/tok",
)
def test_the_published_files_have_our_checksums():
    assert [len(split) for split in multi30k.multi30k_splits()] == [29_000, 1014, 1000]
