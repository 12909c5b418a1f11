"""Sharing the model between requests, so that a long request never holds up a short one.

A call of the model cannot be interrupted. So requests of different sizes have separate lanes, each
with its own threads, and the requests of one lane take turns, a call at a time.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Protocol, TypeVar

import flask
from werkzeug.exceptions import ServiceUnavailable

SHORT_BYTES = 256  # a sentence
MEDIUM_BYTES = 4096  # a paragraph, or a batch of short sentences
# Even a short text can take seconds, so short calls share the cores and seldom wait for each other.
SHORT_CALLS_AT_ONCE = 8
MAX_LONGER_REQUESTS = 48  # in each of the two longer lanes, at work or waiting

# A request holds one of the web server's threads while it waits. The longer lanes cannot fill them.
SERVER_THREADS = 2 * MAX_LONGER_REQUESTS + 32

# TensorFlow has one thread per core by default, and a long call could keep all of those busy.
TENSORFLOW_THREADS = 2 * (SHORT_CALLS_AT_ONCE + 2)  # two for each call that can be in progress

CLIENT_CHECK_SECONDS = 0.1

Result = TypeVar("Result")


class TakeTurn(Protocol):
    """Makes one `call` of the model when its turn comes, or stops once the client has left."""

    def __call__(self, call: Callable[[], Result], /) -> Result: ...


class Lane:
    """Makes the calls of up to `max_requests` requests, first come, first served."""

    def __init__(self, calls_at_once: int, max_requests: int) -> None:
        self._workers = ThreadPoolExecutor(calls_at_once)
        self._places = threading.Semaphore(max_requests)
        self._max_requests = max_requests

    @contextlib.contextmanager
    def place(self, client_has_left: Callable[[], bool]) -> Iterator[TakeTurn]:
        """Holds a place for one request, which can then make any number of calls."""
        if not self._places.acquire(blocking=False):
            raise ServiceUnavailable(
                f"The server already has {self._max_requests} requests of this size. "
                "Try again later, or send fewer at once."
            )
        try:
            yield functools.partial(self._take_turn, client_has_left=client_has_left)
        finally:
            self._places.release()

    def _take_turn(self, call: Callable[[], Result], client_has_left: Callable[[], bool]) -> Result:
        if not client_has_left():
            turn = self._workers.submit(call)
            while not client_has_left():
                if wait([turn], CLIENT_CHECK_SECONDS).done:
                    return turn.result()
            turn.cancel()  # A call that has begun runs to its end.
        raise ServiceUnavailable("The client has closed its connection.")


class Lanes:
    """The lanes of one server."""

    def __init__(self) -> None:
        self._short = Lane(SHORT_CALLS_AT_ONCE, SERVER_THREADS)
        self._medium = Lane(1, MAX_LONGER_REQUESTS)
        self._long = Lane(1, MAX_LONGER_REQUESTS)

    def run(self, size: int, calls: Sequence[Callable[[], Result]]) -> list[Result]:
        """Makes the `calls` of the current request, which works on `size` bytes of text in all."""
        with self.place(size) as take_turn:
            return [take_turn(call) for call in calls]

    def place(self, size: int) -> contextlib.AbstractContextManager[TakeTurn]:
        """Holds a place for the current request, in the lane for `size` bytes of text."""
        if size <= SHORT_BYTES:
            lane = self._short
        elif size <= MEDIUM_BYTES:
            lane = self._medium
        else:
            lane = self._long
        client_has_left = flask.request.environ.get("waitress.client_disconnected", lambda: False)
        return lane.place(client_has_left)
