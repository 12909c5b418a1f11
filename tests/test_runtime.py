import os
import sys

import pytest

from tf_introvnmt import runtime


@pytest.mark.parametrize(
    ("cores", "width", "users", "wanted"),
    [(2, 128, None, "1"), (2, 512, None, "2"), (8, 128, None, None), (2, 512, "1", "1")],
)
def test_threads_follow_the_cores_and_the_first_model(cores, width, users, wanted, monkeypatch):
    monkeypatch.setattr(os, "environ", {"TF_NUM_INTRAOP_THREADS": users} if users else {})
    monkeypatch.setattr(runtime, "usable_cores", lambda: cores)
    monkeypatch.delitem(sys.modules, "tensorflow", raising=False)
    runtime.choose_threads(width)
    runtime.choose_threads()
    assert os.environ.get("TF_NUM_INTRAOP_THREADS") == wanted
    assert ("TF_ONEDNN_THREADPOOL_USE_CALLER_THREAD" in os.environ) == (wanted == "1")
