"""How the preview bounds and shares its work. A stand-in model is held up by events, not time."""

import contextlib
import http.client
import json
import queue
import select
import socket
import threading

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from werkzeug.exceptions import ServiceUnavailable

from tests.serving.shouter import HELD, Shouter
from tf_introvnmt import Client
from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS
from tf_introvnmt.serving.preview import lanes, page, uploads
from tf_introvnmt.serving.preview.app import create_app, create_server
from tf_introvnmt.serving.preview.prediction import MAX_TEXT_BYTES, SLICE_BYTES
from tf_introvnmt.serving.protocol import MAX_ROWS, REFUSED
from tools.serving.latency_test import heavy_requests

PREDICT = "/v1/models/introvnmt:predict"
DOCUMENT = "/page/document?name=menu.json"
PATIENCE = 60  # seconds, which pass only if a test fails
LONG_ROW = HELD * (lanes.MEDIUM_BYTES + 1)
MEDIUM_ROW = HELD * (lanes.SHORT_BYTES + 1)


@pytest.fixture
def shouter():
    """A preview of the stand-in, at its `url`."""
    shouter = Shouter()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = create_server(shouter.servable, "introvnmt", listener)
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        shouter.host = f"127.0.0.1:{listener.getsockname()[1]}"
        shouter.url = f"http://{shouter.host}"
        yield shouter
        shouter.released.set()
        server.task_dispatcher.shutdown()
        with contextlib.suppress(OSError):  # a server that was awake has closed the trigger too
            server.trigger.pull_trigger(server.close)
        thread.join(timeout=0.1)  # so that its socket is not closed under it


@pytest.fixture
def send(shouter):
    """Sends a request, and gives its connection without waiting for the answer."""
    with contextlib.ExitStack() as connections:

        def send(body, path=PREDICT):
            connection = http.client.HTTPConnection(shouter.host, timeout=PATIENCE)
            connections.callback(connection.close)
            connection.request("POST", path, json.dumps(body))
            return connection

        yield send


@pytest.fixture
def refusals(monkeypatch):
    """Fills with the reason for each request that a lane gives up."""
    reasons, place = queue.Queue(), lanes.Lane.place

    @contextlib.contextmanager
    def watched_place(*arguments):
        try:
            with place(*arguments) as take_turn:
                yield take_turn
        except ServiceUnavailable as refusal:
            reasons.put(refusal.description)
            raise

    monkeypatch.setattr(lanes.Lane, "place", watched_place)
    return reasons


def answer(connection):
    response = connection.getresponse()
    return response.status, json.load(response)


@given(lengths=st.lists(st.integers(0, 2 * SLICE_BYTES) | st.integers(0, 99), max_size=30))
def test_rows_are_run_in_bounded_slices_and_come_back_in_order(lengths):
    shouter = Shouter()
    rows = [f"row{number}".ljust(length, "x") for number, length in enumerate(lengths)]
    app = create_app(shouter.servable, "introvnmt").test_client()
    found = app.post(PREDICT, json={"inputs": rows}).json["outputs"]
    assert found["translation"] == [row.upper() for row in rows]
    assert all(len(call) == 1 or len("".join(call)) <= SLICE_BYTES for call in shouter.calls)


def test_text_is_taken_up_to_the_limit_and_refused_past_it_before_any_work(shouter, send):
    rows = ["ä" * (MAX_TEXT_BYTES // MAX_ROWS // 2)] * MAX_ROWS
    status, refusal = answer(send({"inputs": [rows[0] + "a", *rows[1:]]}))
    assert (status, shouter.calls) == (413, [])
    assert "262,145 bytes of text. Send at most 262,144" in refusal["error"]
    assert answer(send({"inputs": rows}))[0] == 200


def test_a_row_that_is_over_the_limit_by_itself_is_marked_and_spoils_no_other(send):
    _, found = answer(send({"inputs": ["a" * (MAX_TEXT_BYTES + 1), "b"]}))
    assert found["outputs"] == {"translation": ["", "B"], "score": [REFUSED, -1]}


@pytest.mark.parametrize("path", [PREDICT, "/page/translate"])
@pytest.mark.parametrize("value", [[], "", 0])
def test_a_flood_of_json_values_is_refused_unparsed(path, value, send):
    status, refusal = answer(send({"inputs": ["a"], "text": "a", "more": [value] * 200_000}, path))
    assert status == 413
    assert "too many JSON values" in refusal["error"]


def test_what_looks_like_json_inside_a_string_is_text(send):
    row = '[{",\\' * (MAX_TEXT_BYTES // 5)
    assert answer(send({"inputs": [row], "ignored": row}))[1]["outputs"]["translation"] == [row]


@pytest.mark.slow
def test_the_client_gets_any_batch_and_the_longest_line_through(shouter):
    with Client(shouter.url) as client:
        lines = [f"{number} {'x' * 999}" for number in range(600)]
        assert client.translate(lines, batch_size=10**6) == [line.upper() for line in lines]
        line = " ".join(["a dog barks."] * (MAX_LINE_CHARACTERS // 13))
        assert client.translate([line]) == [line.upper()]


def test_short_requests_are_answered_while_longer_ones_fill_their_lanes(shouter, send, refusals):
    waiting = []
    for row in LONG_ROW, MEDIUM_ROW:
        waiting += [send({"inputs": [row]}) for _ in range(lanes.MAX_LONGER_REQUESTS + 1)]
        assert "Try again later" in refusals.get(timeout=PATIENCE)
        assert shouter.held.get(timeout=PATIENCE) == [row]

    assert Client(shouter.url, retries=0).translate(["a dog"]) == ["A DOG"]
    assert answer(send({"text": "a dog"}, "/page/translate"))[1]["translation"] == "A DOG"
    assert requests.get(shouter.url, timeout=PATIENCE).ok
    assert shouter.held.empty()  # Each longer lane makes one call at a time.

    shouter.released.set()
    statuses = sorted(answer(connection)[0] for connection in waiting)
    assert statuses == [200] * 2 * lanes.MAX_LONGER_REQUESTS + [503] * 2


@pytest.mark.parametrize(
    ("path", "names"), [("/page/alternatives", ["text"]), ("/page/score", ["source", "target"])]
)
def test_the_pages_long_requests_wait_in_the_long_lane(path, names, shouter, send, refusals):
    body = dict.fromkeys(names, HELD.ljust(page.MAX_CHARACTERS, "ä"))
    for _ in range(lanes.MAX_LONGER_REQUESTS):
        send(body, path)
    send({"inputs": [LONG_ROW]})
    assert "Try again later" in refusals.get(timeout=PATIENCE)
    assert answer(send({"inputs": ["a" * lanes.MEDIUM_BYTES]}))[0] == 200


def test_work_stops_when_its_client_has_left(shouter, send, refusals):
    connection = send({"inputs": [LONG_ROW] * 10})
    shouter.held.get(timeout=PATIENCE)
    connection.close()
    assert "closed its connection" in refusals.get(timeout=PATIENCE)
    shouter.released.set()
    assert answer(send({"inputs": ["a" * len(LONG_ROW)]}))[0] == 200
    assert [call[0][0] for call in shouter.calls] == [HELD, "a"]


def test_a_waiting_call_is_dropped_with_its_client_and_another_goes_between_two_calls():
    lane, shouter = lanes.Lane(calls_at_once=1, max_requests=2), Shouter()

    def run(calls, client_has_left):
        with lane.place(client_has_left) as take_turn:
            for call in calls:
                take_turn(call)

    calls = [lambda: shouter.shout([HELD]), lambda: shouter.shout(["second call"])]
    first = threading.Thread(target=run, args=(calls, lambda: False), daemon=True)
    first.start()
    shouter.held.get(timeout=PATIENCE)

    has_left = iter([False, True])  # before its call is queued, and after
    with pytest.raises(ServiceUnavailable, match="closed its connection"):
        run([lambda: shouter.shout(["dropped"])], has_left.__next__)

    def release_once_queued():
        yield False
        shouter.released.set()
        while True:
            yield False

    run([lambda: shouter.shout(["between"])], release_once_queued().__next__)
    first.join()
    assert shouter.calls == [[HELD], ["between"], ["second call"]]


def test_documents_hold_up_no_short_request_and_only_a_few_are_taken(shouter, send):
    menu = {"title": f"a dog {HELD}"}
    waiting = [send(menu, DOCUMENT) for _ in range(uploads.MAX_DOCUMENTS_AT_ONCE + 1)]
    shouter.held.get(timeout=PATIENCE)
    (refused,), _, _ = select.select([each.sock for each in waiting], [], [], PATIENCE)
    assert b" 503 " in refused.recv(100, socket.MSG_PEEK)
    assert answer(send({"text": "a dog"}, "/page/translate"))[1]["translation"] == "A DOG"
    assert shouter.held.empty()  # The documents take turns.

    shouter.released.set()
    assert sorted(answer(connection)[0] for connection in waiting) == [200, 200, 503]
    assert answer(send(menu, DOCUMENT))[0] == 200


def test_a_document_is_dropped_when_its_client_has_left(shouter, send, refusals):
    connection = send({number: f"dog {number} {HELD}" for number in range(99)}, DOCUMENT)
    shouter.held.get(timeout=PATIENCE)
    connection.close()
    assert "closed its connection" in refusals.get(timeout=PATIENCE)
    shouter.released.set()
    assert answer(send({"title": "a cat"}, DOCUMENT))[0] == 200
    assert shouter.calls[1:] == [["a cat"]]


def test_the_latency_tool_sends_requests_that_the_preview_allows(shouter, send):
    for name, request in heavy_requests().items():
        if name != "long_pairs":  # The stand-in has no such signature.
            assert answer(send(request.body, request.path))[0] == 200, name
