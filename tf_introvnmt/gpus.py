"""Setting TensorFlow up for GPUs, and explaining why one cannot be used."""

import importlib.metadata
import os
from pathlib import Path

import tensorflow as tf

from tf_introvnmt.console import warn

NVIDIA_DRIVER = Path("/dev/nvidiactl")

# Compute capabilities.
TURING = 7, 5  # the oldest that cuDNN 9.11 and later run on
AMPERE = 8, 0  # the oldest with bfloat16 instructions

CUDNN_PACKAGE = "nvidia-cudnn-cu12"
CUDNN_FOR_OLD_GPUS = "9.10.2.21"  # the oldest that TensorFlow 2.22 allows


def configure_gpus() -> None:
    """Must come before TensorFlow's first op. A variable that the user has set is left alone."""
    # Otherwise even the smallest model takes all of a GPU's memory from every other process.
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    # cuDNN would time its algorithms on every new shape, and most batches give the adversary one.
    os.environ.setdefault("TF_CUDNN_USE_AUTOTUNE", "0")
    # From Ampere on, a float32 product would otherwise keep only 10 bits of each factor.
    tf.config.experimental.enable_tensor_float_32_execution(False)


def warn_of_unusable_gpus() -> None:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if NVIDIA_DRIVER.exists() and not is_hidden and not tf.config.list_physical_devices("GPU"):
        warn(
            "This machine has an NVIDIA driver, but TensorFlow finds no GPU and uses the CPU. "
            "Install the package's 'gpu' extra: pip install '.[gpu]'. Set TF_CPP_MIN_LOG_LEVEL=0 "
            "to see TensorFlow's reason, or CUDA_VISIBLE_DEVICES=-1 to choose the CPU."
        )
    if has_gpu_older_than(TURING) and not _has_cudnn_for_old_gpus():
        warn(
            "A GPU here has a compute capability below 7.5, on which cuDNN 9.11 and later do not "
            f"run. To train on it, run: pip install {CUDNN_PACKAGE}=={CUDNN_FOR_OLD_GPUS}"
        )


def compute_capabilities() -> list[tuple[int, int] | None]:
    """Gives that of each visible GPU, or None for one that is not NVIDIA's."""
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return [gpu.get("compute_capability") for gpu in details]


def has_gpu_older_than(capability: tuple[int, int]) -> bool:
    return any(each is not None and each < capability for each in compute_capabilities())


def _has_cudnn_for_old_gpus() -> bool:
    try:
        major, minor, *_ = importlib.metadata.version(CUDNN_PACKAGE).split(".")
    except importlib.metadata.PackageNotFoundError:
        return False
    return (int(major), int(minor)) < (9, 11)
