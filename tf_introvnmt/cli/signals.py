"""Ends a command in good order when a signal asks for it, so that its drafts are removed."""

import concurrent.futures
import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

Result = TypeVar("Result")

TERMINATING = signal.SIGTERM, signal.SIGHUP
# `timeout` and a closing terminal send their signal twice. The second must not stop the cleanup.
CLEANUP_SECONDS = 5


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP arrived. Libraries let a KeyboardInterrupt pass, so this is one."""

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number = number


@contextlib.contextmanager
def termination_as_exception() -> Iterator[None]:
    """Turns SIGTERM and SIGHUP into `Terminated`, where they would kill the process on the spot.

    A signal that is ignored, as under `nohup`, or that a calling program handles, is left alone.
    """
    is_main = threading.current_thread() is threading.main_thread()  # only it may handle signals
    handled = [n for n in TERMINATING if is_main and signal.getsignal(n) == signal.SIG_DFL]
    received: int | None = None
    received_at = 0.0

    def terminate(number: int, _frame: object) -> None:
        nonlocal received, received_at
        if received is None or time.monotonic() - received_at > CLEANUP_SECONDS:
            received = number
            received_at = time.monotonic()
            raise Terminated(number)

    for number in handled:
        signal.signal(number, terminate)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        # This holds even if a library swallowed the exception, or made another error of it.
        if received is not None:
            raise Terminated(received)


def interruptibly(work: Callable[[], Result]) -> Result:
    """Does `work` in another thread, which is abandoned if a signal ends the command.

    Python handles a signal only between the main thread's own instructions. In that thread, a long
    search or a silent server would put off Ctrl-C until it was over.
    """
    outcome: concurrent.futures.Future[Result] = concurrent.futures.Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # a pool's thread would be awaited at exit
    return outcome.result()
