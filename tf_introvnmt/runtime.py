"""Living with TensorFlow in one process: its start, its memory and its errors."""

import contextlib
import ctypes
import functools
import gc
import logging
import os
import platform
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from tf_introvnmt.errors import UserError
from tf_introvnmt.keras_backend import check_backend

WIDE_MODEL = 512


@functools.cache
def start_tensorflow() -> None:
    """Imports TensorFlow and sets it up to run our models, once for the process."""
    check_backend()
    import_tensorflow()
    from tf_introvnmt import gpus

    gpus.configure_gpus()
    gpus.warn_of_unusable_gpus()


def import_tensorflow() -> None:
    """Imports TensorFlow, with threads that suit the machine and without its start-up chatter.

    Set TF_CPP_MIN_LOG_LEVEL=0 to see the chatter, for instance to learn why a GPU is not found.
    """
    if "tensorflow" in sys.modules:
        return
    if platform.machine() == "x86_64":
        # TensorFlow turns oneDNN on for AVX-512 only, but it is faster on AVX2 as well.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    choose_threads()
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
        return

    # Some lines come from C++ before any log level applies, so silence the descriptor itself.
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        with _collector_paused():
            import tensorflow as tf

        tf.config.list_physical_devices()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    for library in ("tensorflow", "absl"):
        logging.getLogger(library).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="tensorflow|keras|tf_keras")


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Looking for garbage among what it imports takes a sixth of TensorFlow's start."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def choose_threads(model_width: int = 0) -> None:
    """Suits TensorFlow's threads to a machine of two cores. The first call before its import holds.

    Sharing an op of a narrow model costs what it saves, so the cores are filled with whole ops.
    """
    cores = usable_cores()
    if cores > 2 or "tensorflow" in sys.modules:
        return
    threads_per_op = cores if model_width >= WIDE_MODEL else 1
    if os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads_per_op)) == "1":
        os.environ.setdefault("TF_ONEDNN_THREADPOOL_USE_CALLER_THREAD", "true")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def using_tensorflow() -> Iterator[None]:
    """Starts TensorFlow, and turns its reports of a full disk or memory into one message."""
    start_tensorflow()
    import tensorflow as tf

    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise UserError(
            "The disk or the memory is full. Free some space, stop other programs on the GPU or "
            "lower training.batch_tokens or training.batch_size in a new run. TensorFlow says: "
            + " ".join(error.message.split())[-300:]
        ) from None


def release_memory() -> None:
    """Gives back the hundreds of megabytes that building a graph, or dropping one, leaves idle."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
