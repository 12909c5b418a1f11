import fcntl
import os
import shutil
import socket
import threading

import pytest

import tf_introvnmt
from tests.conftest import unpack_stored_run
from tf_introvnmt.serving.preview.app import create_server
from tf_introvnmt.serving.preview.model import load_servable


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    """A new export of the stored run, moved, with that run deleted. The workers share one."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    with (root / "export.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "models").exists():
            run = unpack_stored_run(tmp_path_factory.mktemp("exported"))
            version = tf_introvnmt.export(run, run / "export")
            (root / "models").mkdir()
            version.rename(root / "models/3")
            shutil.rmtree(run)
    return root / "models/3"


@pytest.fixture(scope="session")
def servable(export):
    return load_servable(export)


@pytest.fixture(scope="session")
def preview(servable):
    """The URL of a preview server on that export."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = create_server(servable, "introvnmt", listener)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.trigger.pull_trigger(server.close)  # in the server's own thread
