"""What a transport makes of a server's refusals."""

import json
from unittest import mock

import grpc
import pytest
import requests

from tf_introvnmt import Client, UserError

# As batching/batching_session.cc of TF Serving has it.
EXPIRED = "Run() timeout exceeded while waiting in batching queue"
URL = "127.0.0.1:1"  # The calls are replaced, so nothing is sent.


def answering(monkeypatch, status, error):
    response = requests.Response()
    response.status_code, response._content = status, json.dumps({"error": error}).encode()
    post = mock.Mock(return_value=response)
    monkeypatch.setattr(requests.Session, "post", post)
    return post


def test_a_timeout_in_the_queue_is_not_retried_over_rest(monkeypatch):
    post = answering(monkeypatch, 429, EXPIRED)
    with pytest.raises(UserError, match=r"in time.*--rest_api_timeout_in_ms"):
        Client(f"http://{URL}").translate(["a"])
    assert post.call_count == 1


def test_a_timeout_in_the_queue_is_not_retried_over_grpc(monkeypatch):
    error = grpc.RpcError()
    error.code, error.details = lambda: grpc.StatusCode.RESOURCE_EXHAUSTED, lambda: EXPIRED
    call = mock.Mock(side_effect=error)
    monkeypatch.setattr(
        grpc, "insecure_channel", lambda *_: mock.Mock(unary_unary=lambda *_, **__: call)
    )
    with pytest.raises(UserError, match="in time"):
        Client(f"grpc://{URL}").translate(["a"])
    assert call.call_count == 1


def test_halving_a_batch_ends_at_a_row_that_is_still_too_large(monkeypatch):
    post = answering(monkeypatch, 413, "too large for the proxy")
    with pytest.raises(UserError, match=r"refused .*too large for the proxy"):
        Client(f"http://{URL}").translate(list("abcd"))
    assert [len(json.loads(c.args[1])["inputs"]["text"]) for c in post.call_args_list] == [4, 2, 1]
