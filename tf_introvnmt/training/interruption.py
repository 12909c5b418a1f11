"""When Ctrl-C and SIGTERM take effect: in training, only once the loop has saved its work."""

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


@contextlib.contextmanager
def immediate_interruption() -> Iterator[None]:
    """Lets Ctrl-C or a hang-up kill the process, during a wait in which no handler could run.

    The block must leave nothing to clean up.
    """
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGHUP) if is_main else ()
    # A signal that is ignored, as under `nohup`, has no function for a handler and stays ignored.
    handlers = {n: handler for n in numbers if callable(handler := signal.getsignal(n))}
    for number in handlers:
        signal.signal(number, signal.SIG_DFL)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
