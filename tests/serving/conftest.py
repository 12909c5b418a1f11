import contextlib
import socket
import threading
from unittest import mock

import pytest

from tf_introvnmt.serving.preview.app import create_server
from tf_introvnmt.serving.preview.model import load_servable


@pytest.fixture(scope="session")
def servable(export, exported_translator):
    """What the preview makes of the export, which is loaded only once."""
    loaded = exported_translator._graph, exported_translator.manifest
    with mock.patch("tf_introvnmt.serving.preview.model.load_graph", return_value=loaded):
        return load_servable(export)


@pytest.fixture(scope="session")
def preview(servable):
    """The URL of a preview server on that export."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = create_server(servable, "introvnmt", listener)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        with contextlib.suppress(OSError):  # a server that was awake has closed the trigger too
            server.trigger.pull_trigger(server.close)  # in the server's own thread
