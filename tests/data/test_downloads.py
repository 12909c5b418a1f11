"""Downloads from a loopback server that fails as a script says."""

import gzip
import hashlib
import http.server
import io
import random
import sys
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tf_introvnmt import UserError
from tf_introvnmt.data.datasets import transfer
from tf_introvnmt.data.datasets.downloads import download

CUT = transfer.CHUNK_BYTES  # what a broken answer holds
CONTENT = gzip.compress(random.Random(0).randbytes(8 * CUT), mtime=0)
CHECKSUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
TRIES = len(transfer.RETRY_PAUSES) + 1


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Plays its `script` of statuses, bodies and cuts, and then serves CONTENT."""
    site = SimpleNamespace(script=[], starts=[], agents=set(), has_ranges=True)
    site.path = tmp_path / "corpus/archive.tgz"

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
            site.starts.append(start)
            site.agents.add(self.headers["User-Agent"])
            step = site.script.pop(0) if site.script else None
            start = start if site.has_ranges else 0
            if isinstance(step, int) or start >= len(CONTENT):
                self.send_error(step or 416)
                return
            body = step if isinstance(step, bytes) else CONTENT[start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:CUT] if step == "cut" else body)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("INTROVNMT_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer, "RETRY_PAUSES", [0] * (TRIES - 1))
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/archive.tgz"
        site.download = lambda checksum=CHECKSUM: download(url, site.path, checksum)
        site.files = lambda: {file.name: file.read_bytes() for file in site.path.parent.iterdir()}
        yield site
        server.shutdown()


def test_a_download_goes_on_from_each_cut_for_as_long_as_it_gets_further(site):
    site.script = [503, *["cut"] * 6]
    site.download()
    assert site.files() == {"archive.tgz": CONTENT}
    assert site.starts == [0, *range(0, 7 * CUT, CUT)]
    assert site.agents == {"Mozilla/5.0 (compatible; tf_introvnmt)"}


def test_a_later_call_goes_on_where_one_gave_up(site):
    site.script = ["cut", *[503] * TRIES]
    with pytest.raises(UserError, match=r"answered 503\). Try again"):
        site.download()
    assert not site.path.exists()
    site.download(f"md5:{hashlib.md5(CONTENT).hexdigest()}")
    assert site.files() == {"archive.tgz": CONTENT}
    assert site.starts[-1] == CUT


@pytest.mark.parametrize("part", [b"another file", CONTENT, CONTENT * 2], ids=len)
def test_whatever_part_was_left_the_right_file_comes(part, site):
    site.path.parent.mkdir()
    site.path.with_name("archive.tgz.part").write_bytes(part)
    site.download()
    assert site.files() == {"archive.tgz": CONTENT}


def test_a_server_without_ranges_is_read_from_the_start_but_not_for_ever(site):
    site.has_ranges, site.script = False, ["cut"] * (TRIES + 1)
    with pytest.raises(UserError, match="connection failed"):
        site.download()
    site.download()
    assert site.files() == {"archive.tgz": CONTENT}


def test_without_a_checksum_no_parts_are_joined_or_kept(site):
    site.script = ["cut"] * TRIES
    with pytest.raises(UserError, match="connection failed"):
        site.download(None)
    assert site.files() == {}
    site.download(None)
    assert (site.files(), set(site.starts)) == ({"archive.tgz": CONTENT}, {0})


def test_a_zip_archive_needs_no_checksum(site):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("deu.txt", "Go.\tGeh.")
    site.script = [packed.getvalue()]
    site.download(None)
    assert site.files() == {"archive.tgz": packed.getvalue()}


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"", CONTENT[:-9]], ids=len)
@pytest.mark.parametrize(("checksum", "cause"), [(CHECKSUM, "checksum"), (None, "whole archive")])
def test_a_wrong_file_is_never_kept(body, checksum, cause, site):
    site.script = [body]
    with pytest.raises(UserError, match=f"{cause}.*DIR/corpus and set INTROVNMT_DATA"):
        site.download(checksum)
    assert site.files() == {}


@pytest.mark.parametrize("status", [403, 406])
def test_a_host_that_refuses_programs_is_not_asked_again(status, site):
    site.script = [status]
    with pytest.raises(UserError, match=rf"answered {status}\). Download it in a browser"):
        site.download()
    assert (site.starts, site.files()) == ([0], {})


def test_a_folder_that_cannot_be_written_is_named(site):
    site.path.parent.write_text("a file")
    with pytest.raises(UserError, match=r"permissions and free space of .*corpus"):
        site.download()


def test_the_workers_of_a_job_download_a_file_once(site):
    with ThreadPoolExecutor(3) as workers:
        list(workers.map(site.download, [CHECKSUM] * 3))
    assert (site.starts, site.files()) == ([0], {"archive.tgz": CONTENT})


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_a_progress_bar(is_terminal, site, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    site.download()
    assert ("B/s" in capsys.readouterr().err) == is_terminal
