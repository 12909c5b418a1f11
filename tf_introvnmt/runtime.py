"""Starting TensorFlow in a process of our own: quietly, and on its fast kernels."""

import logging
import os
import platform
import sys
import warnings
from pathlib import Path


def start_tensorflow() -> None:
    """Imports TensorFlow without its start-up chatter.

    Set TF_CPP_MIN_LOG_LEVEL=0 to see the chatter, for instance to learn why a GPU is not found.
    """
    if "tensorflow" in sys.modules:
        return
    if platform.machine() == "x86_64":
        # TensorFlow turns oneDNN on for AVX-512 only, but it is faster on AVX2 as well.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
        return

    # Some lines come from C++ before any log level applies, so silence the descriptor itself.
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf

        tf.config.list_physical_devices()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    for library in ("tensorflow", "absl"):
        logging.getLogger(library).setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="tensorflow|keras|tf_keras")
