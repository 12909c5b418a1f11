"""The text for `translate`, in chunks: full ones from a file, and what has arrived from a pipe."""

import collections
import contextlib
import itertools
import os
import queue
import stat
import sys
import threading
import time
from collections.abc import Generator, Iterator

from tf_introvnmt.data.lines import read_lines
from tf_introvnmt.data.readers.monolingual import read_sentences
from tf_introvnmt.data.streams import file_behind
from tf_introvnmt.files import user_path

# How long a chunk waits for more lines from a pipe. A fast writer does not depend on it, since its
# lines gather while the last chunk is being translated.
PIPE_WAIT_SECONDS = 0.01

Chunks = Generator[list[str], None, None]
# What the reading thread hands over: a line, the error that stopped it, or None at the end.
_Arrival = str | Exception | None


def source_chunks(name: str, encoding: str, first_size: int, size: int) -> Chunks:
    """The lines of `name`, at most `first_size` in the first chunk and `size` in the others.

    A file is read through once by this call, so that a bad line costs no work. A pipe can be read
    only once: all its good lines are given, and then the error is raised.
    """
    lines = _source_lines(name, encoding)
    if _is_pipe(name):
        return _as_they_arrive(lines, first_size, size)
    _read_through(name, encoding)
    return _in_full(lines, first_size, size)


def _source_lines(name: str, encoding: str) -> Iterator[str]:
    if name == "-":  # line for line, whatever it holds
        return read_lines(name, encoding)
    return (sentence.text for sentence in read_sentences(name, encoding))


def _is_pipe(name: str) -> bool:
    """Whether `name` can be read only once, which holds for a terminal and a socket too."""
    try:
        status = os.fstat(sys.stdin.fileno()) if name == "-" else user_path(name).stat()
    except OSError:  # a member of an archive, or a mistake for which the reader has a message
        return name == "-"
    return not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode))


def _read_through(name: str, encoding: str) -> None:
    """Raises whatever error reading the file's lines will give, and leaves the file unread."""
    with contextlib.ExitStack() as stack:
        # Standard input keeps its position from one reading to the next. On a Mac, so does a file
        # that is named as /dev/stdin.
        if name == "-":
            descriptor = sys.stdin.fileno()
        elif (path := file_behind(name)) and os.access(path, os.R_OK):
            descriptor = stack.enter_context(path.open("rb")).fileno()
        else:
            descriptor = None
        if descriptor is not None:
            position = os.lseek(descriptor, 0, os.SEEK_CUR)
            stack.callback(os.lseek, descriptor, position, os.SEEK_SET)
        collections.deque(read_lines(name, encoding), maxlen=0)


def _in_full(lines: Iterator[str], first_size: int, size: int) -> Chunks:
    wanted = first_size
    while chunk := list(itertools.islice(lines, wanted)):
        yield chunk
        wanted = size


def _as_they_arrive(lines: Iterator[str], first_size: int, size: int) -> Chunks:
    with _reading_ahead(lines, size) as arrivals:
        wanted = first_size
        while True:
            gathered = _gather(arrivals, wanted)
            if chunk := [arrival for arrival in gathered if isinstance(arrival, str)]:
                yield chunk
            if isinstance(last := gathered[-1], Exception):
                raise last
            if last is None:
                return
            wanted = size


@contextlib.contextmanager
def _reading_ahead(lines: Iterator[str], most: int) -> Iterator[queue.Queue[_Arrival]]:
    """Gives a queue that another thread keeps filled with up to `most` of the `lines`."""
    arrivals: queue.Queue[_Arrival] = queue.Queue(most)
    abandoned = threading.Event()

    def read() -> None:
        try:
            for line in lines:
                arrivals.put(line)
                if abandoned.is_set():
                    return
            arrivals.put(None)
        except Exception as error:
            arrivals.put(error)

    # As a daemon, it does not keep the process alive while it waits on a silent pipe.
    threading.Thread(target=read, daemon=True).start()
    try:
        yield arrivals
    finally:
        abandoned.set()
        with contextlib.suppress(queue.Empty):
            arrivals.get_nowait()  # the thread may be waiting for room


def _gather(arrivals: queue.Queue[_Arrival], most: int) -> list[_Arrival]:
    """Waits for one arrival, and adds those that are already there or follow at once."""
    gathered = [arrivals.get()]
    deadline = time.monotonic() + PIPE_WAIT_SECONDS
    with contextlib.suppress(queue.Empty):
        while len(gathered) < most and isinstance(gathered[-1], str):
            gathered.append(arrivals.get(timeout=max(0, deadline - time.monotonic())))
    return gathered
