import fcntl
import gc
import json
import os
import shutil
import tarfile
from pathlib import Path

import hypothesis
import pytest

import tf_introvnmt
from tf_introvnmt.runtime import start_tensorflow

STORED = Path(__file__).parent / "stored"
CURRENT_FORMAT = 4

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, database=None
)
hypothesis.settings.load_profile("seeded")
os.environ["CUDA_VISIBLE_DEVICES"] = ""  # or the workers and their subprocesses would share a GPU
start_tensorflow()  # before any folder's own conftest imports it


def pytest_configure():
    import tensorflow as tf

    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


def pytest_collection_finish():
    # Tracing makes millions of objects, and each collection would also scan all of TensorFlow's.
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_collection_modifyitems(items):
    # The longest files go first, or one worker would be left to run one alone at the end.
    longest = "demo", "contract", "workers", "stored_runs", "trainer", "extending", "stage"
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in longest)


def pytest_runtest_logfinish():
    # A run collects garbage after each stage, and would scan all that earlier tests have left.
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INTROVNMT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def eagerly():
    """For a few lines, running a graph's functions eagerly is quicker than tracing them."""
    import tensorflow as tf

    tf.config.run_functions_eagerly(True)
    yield
    tf.config.run_functions_eagerly(False)


@pytest.fixture
def with_loops(monkeypatch):
    """An untrained model writes loops. A graph that is run eagerly, or traced now, keeps them."""
    from tf_introvnmt.inference import graph

    monkeypatch.setattr(graph, "without_loops", lambda ids, *_: (ids, ids.row_lengths() < 0))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=chromium, args=[no_lookups])


def unpack_stored_run(folder, version=CURRENT_FORMAT):
    """Unpacks the run that was stored in that format, and gives its folder."""
    with tarfile.open(STORED / f"format_{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "run"


def stored_results(version=CURRENT_FORMAT):
    """What the run that was stored in that format gave when it was made."""
    return json.loads((STORED / f"format_{version}.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def stored_run(tmp_path_factory):
    """A tiny, calibrated IntroVNMT run on the demo corpus. Tests must not change it.

    It has the contrastive objective, was stopped at step 150 of 160, and was then exported.
    """
    return unpack_stored_run(tmp_path_factory.mktemp("stored"))


@pytest.fixture
def run_copy(tmp_path):
    """The stored run, for a test to change."""
    return unpack_stored_run(tmp_path)


@pytest.fixture(scope="session")
def expected():
    return stored_results()


@pytest.fixture(scope="session")
def translator(stored_run):
    return tf_introvnmt.load(stored_run)


@pytest.fixture(scope="session")
def translator_without_z(stored_run):
    return tf_introvnmt.load(stored_run / "rnnsearch")


@pytest.fixture(scope="session")
def judged_run(tmp_path_factory):
    """A tiny VNMT run of both directions, with a judge. Tests must not change it."""
    return unpack_stored_run(tmp_path_factory.mktemp("judged"), "4_judged")


@pytest.fixture(scope="session")
def judged(judged_run):
    return tf_introvnmt.load(judged_run)


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    """A new export of the stored run, moved, with that run deleted. Tests must not change it.

    Exporting is slow, so the workers share one. It has a glossary of one term.
    """
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent
    with (root / "export.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "models").exists():
            run = unpack_stored_run(tmp_path_factory.mktemp("exported"))
            version = tf_introvnmt.export(run, run / "export", glossary={"zebra": "Streifenpferd"})
            (root / "models").mkdir()
            version.rename(root / "models/3")
            shutil.rmtree(run)
    return root / "models/3"


@pytest.fixture(scope="session")
def exported_translator(export):
    return tf_introvnmt.load(export)
