"""A short request's latency while the preview works on the heaviest requests that it allows.

introvnmt serve --model=runs/demo
python -m tools.serving.latency_test --server=http://localhost:8501
"""

import contextlib
import http.client
import json
import random
import statistics
import string
import time
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from absl import app, flags

from tf_introvnmt import Client
from tf_introvnmt.inference.checks import MAX_SCORED_PIECES
from tf_introvnmt.serving.preview import lanes, page
from tf_introvnmt.serving.preview.prediction import MAX_TEXT_BYTES
from tf_introvnmt.serving.protocol import (
    BYTES_PER_PIECE,
    BYTES_PER_SENTENCE,
    MAX_ROW_BYTES,
    MAX_ROWS,
    MODEL_NAME,
)

SHORT_REQUEST = "The dog sees the cat."
PREDICT = f"/v1/models/{MODEL_NAME}:predict"
PAUSE_SECONDS = 0.2  # before each short request


class Request(NamedTuple):
    path: str
    body: dict[str, Any]


def noise(size: int) -> str:
    """Text with nearly a piece per byte, on which a search tends to run to its length limit."""
    return "".join(random.Random(size).choices(string.ascii_letters, k=size))


def heavy_requests() -> dict[str, Request]:
    """The most work of each kind that one request may hold, by name."""

    def filled_with(row: str, limit: int = MAX_TEXT_BYTES) -> Request:
        return Request(PREDICT, {"inputs": [row] * (limit // len(row))})

    longest_row = MAX_ROW_BYTES // BYTES_PER_PIECE - 1  # even if every byte is a piece
    sentence_numbers = range(MAX_ROW_BYTES // BYTES_PER_SENTENCE)  # repeats would be searched once
    sides = [noise(MAX_SCORED_PIECES - 1)] * (MAX_TEXT_BYTES // (2 * MAX_SCORED_PIECES))
    pairs = {"signature_name": "score", "inputs": {"source": sides, "target": sides}}
    return {
        "short_noise": filled_with(noise(lanes.SHORT_BYTES), lanes.SHORT_BYTES),
        "medium_noise": filled_with(noise(lanes.MEDIUM_BYTES), lanes.MEDIUM_BYTES),
        "many_rows": filled_with(noise(MAX_TEXT_BYTES // MAX_ROWS)),
        "long_pairs": Request(PREDICT, pairs),
        "page": Request("/page/alternatives", {"text": noise(page.MAX_CHARACTERS)}),
        "long_noise": filled_with(noise(longest_row)),
        "tiny_sentences": filled_with(" ".join(f"a{number}!" for number in sentence_numbers)),
    }


@contextlib.contextmanager
def pending(server: str, requests: list[Request]) -> Iterator[None]:
    """Sends the `requests` without awaiting their answers, and hangs up when the block ends."""
    with contextlib.ExitStack() as connections:
        for request in requests:
            connection = http.client.HTTPConnection(urlsplit(server).netloc)
            connections.callback(connection.close)
            connection.request("POST", request.path, json.dumps(request.body))
        yield


def latencies(server: str, seconds: float) -> dict[str, int]:
    """Sends short requests one after another for so many `seconds`."""
    waits: list[float] = []
    end = time.perf_counter() + seconds
    with Client(server, retries=0) as client:
        while not waits or time.perf_counter() < end:
            time.sleep(PAUSE_SECONDS)
            sent = time.perf_counter()
            client.translate([SHORT_REQUEST])
            waits.append(time.perf_counter() - sent)
    return {
        "requests": len(waits),
        "median_ms": round(1000 * statistics.median(waits)),
        "worst_ms": round(1000 * max(waits)),
    }


def wait_until_idle(server: str) -> None:
    """Sends a request through each longer lane, where a call may have outlived its client."""
    with Client(server, timeout=600) as client:
        for size in lanes.SHORT_BYTES, lanes.MEDIUM_BYTES:
            client.translate([SHORT_REQUEST + " " * size])


def main(_: list[str]) -> None:
    values = flags.FLAGS
    heavy = heavy_requests()
    loads = {"nothing": [], **{name: [request] for name, request in heavy.items()}}
    loads["all"] = list(reversed(heavy.values()))
    for name in values.beside or loads:
        with pending(values.server, loads[name] * values.copies):
            found = latencies(values.server, values.seconds)
        print(json.dumps({"beside": name, **found}), flush=True)
        wait_until_idle(values.server)


if __name__ == "__main__":
    flags.DEFINE_string("server", None, "The root URL of `introvnmt serve`.", required=True)
    flags.DEFINE_integer("copies", 4, "How many of each heavy request are sent.", lower_bound=1)
    flags.DEFINE_float("seconds", 8, "How long each kind is measured.", lower_bound=0)
    kinds = ["nothing", *heavy_requests(), "all"]
    flags.DEFINE_multi_enum("beside", None, kinds, "A kind of load. By default, each in turn.")
    app.run(main)
