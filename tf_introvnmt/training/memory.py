"""Whether a model can be trained in the memory at hand, decided before any weight is made."""

import contextlib
import math
import os
import resource
from collections.abc import Iterator, Sequence
from pathlib import Path

import tensorflow as tf

from tf_introvnmt.config.schema import Config, ModelConfig
from tf_introvnmt.console import note
from tf_introvnmt.errors import UserError
from tf_introvnmt.models.model import TranslationModel

BYTES_PER_WEIGHT = 4  # weights are float32 under every precision
TRAINED_COPIES = 4  # the weights, Adam's two moments and the moving average
MANY_WEIGHTS = 50_000_000  # with more, drawing the first weights is a wait that needs a word

CONTROL_GROUPS = Path("/sys/fs/cgroup")
OWN_CONTROL_GROUPS = Path("/proc/self/cgroup")


def check_memory(config: Config, outline: TranslationModel) -> None:
    """Refuses a model whose weights alone, with the optimizer's state, cannot fit.

    What a batch needs comes on top. TensorFlow reports a lack of that, and of a GPU's memory.
    """
    weights = sum(math.prod(weight.shape) for weight in outline.weights)
    trained = sum(math.prod(weight.shape) for weight in outline.trainable_weights)
    trained_copies = TRAINED_COPIES + (config.training.accumulate > 1)  # the sum of the gradients
    copies = trained * _at_the_peak(trained_copies) + (weights - trained) * _at_the_peak(1)
    needed, limit = copies * BYTES_PER_WEIGHT, memory_limit()
    if needed > limit:
        sizes = _largest_sizes(config, outline.vocab_sizes)
        remedy = f"Lower {sizes}, or use a machine with more memory."
        raise UserError(
            f"The model has {weights / 1e6:,.0f} million weights. Training them takes at least "
            f"{needed / 1e9:,.1f} GB of memory, and there are {limit / 1e9:,.1f} GB. {remedy}"
        )
    if weights > MANY_WEIGHTS:
        note(f"Building a model of {weights / 1e6:,.0f} million weights, which can take minutes.")


def memory_limit() -> int:
    """The bytes that the machine has or, if fewer, that a container or `ulimit -v` allows."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    if address_space != resource.RLIM_INFINITY:
        limits.append(address_space)
    for path in _control_group_limit_files():
        with contextlib.suppress(OSError, ValueError):  # a group without a limit says "max"
            limits.append(int(path.read_text()))
    return min(limits)


def _control_group_limit_files() -> Iterator[Path]:
    """Where Linux may hold a limit for this process: in its own group, and in each above it."""
    if not OWN_CONTROL_GROUPS.exists():
        return
    for line in OWN_CONTROL_GROUPS.read_text().splitlines():
        _number, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in group, *group.parents:
            if not controllers:  # version 2 has one tree for all
                yield CONTROL_GROUPS / folder / "memory.max"
            elif "memory" in controllers.split(","):
                yield CONTROL_GROUPS / "memory" / folder / "memory.limit_in_bytes"


def _at_the_peak(copies: int) -> int:
    """How often main memory holds a weight while a checkpoint has copied everything for saving."""
    if tf.config.list_logical_devices("GPU"):
        return copies
    return 2 * copies + 1  # validation has a model of its own


def _largest_sizes(config: Config, vocab_sizes: Sequence[int]) -> str:
    """The keys that are furthest above their defaults, with their values."""
    usual = ModelConfig()
    sizes = {
        f"model.{key}": (value, getattr(usual, key))
        for key, value in config.model.model_dump().items()
        if key.endswith("_size") or key == "layers"
    }
    vocab_key = "vocab_size" if config.text.target_vocab_size is None else "target_vocab_size"
    larger_side = vocab_key if vocab_sizes[1] > vocab_sizes[0] else "vocab_size"
    sizes[f"text.{larger_side}"] = max(vocab_sizes), Config().text.vocab_size
    excess = {key: value / default for key, (value, default) in sizes.items()}
    largest = [key for key in excess if excess[key] >= max(excess.values()) / 4]
    return ", ".join(f"{key} (now {sizes[key][0]:,})" for key in largest)
