"""Puts off Ctrl-C and SIGTERM until the training loop has saved its work."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def deferred_interruption() -> Iterator[threading.Event]:
    """Gives an event that the first signal sets. A second signal acts at once."""
    requested = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()  # only it may handle signals
    handlers = {s: signal.getsignal(s) for s in (signal.SIGINT, signal.SIGTERM) if is_main}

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
