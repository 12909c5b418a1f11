"""When Ctrl-C and SIGTERM take effect: in training, only once the loop has saved its work."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def deferred_interruption() -> Iterator[threading.Event]:
    """Gives an event that the first signal sets. A second signal acts at once."""
    requested = threading.Event()
    handlers = _current_handlers(signal.SIGINT, signal.SIGTERM)

    def restore() -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def request(*_: object) -> None:
        requested.set()
        restore()

    for number in handlers:
        signal.signal(number, request)
    try:
        yield requested
    finally:
        restore()


@contextlib.contextmanager
def immediate_interruption() -> Iterator[None]:
    """Lets Ctrl-C or a hang-up kill the process, during a wait in which no handler could run.

    The block must leave nothing to clean up.
    """
    current = _current_handlers(signal.SIGINT, signal.SIGHUP)
    # A signal that is ignored, as under `nohup`, has no function for a handler and stays ignored.
    handlers = {number: handler for number, handler in current.items() if callable(handler)}
    for number in handlers:
        signal.signal(number, signal.SIG_DFL)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _current_handlers(*numbers: signal.Signals) -> dict[signal.Signals, Any]:
    """The handlers of these signals. Off the main thread there are none that may be replaced."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    return {number: signal.getsignal(number) for number in numbers}
