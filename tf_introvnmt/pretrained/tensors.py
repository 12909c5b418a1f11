"""A checkpoint's weights under their PyTorch names. Each must be taken, and exactly once."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tf_introvnmt.pretrained.checkpoint import KERAS_WEIGHTS, Checkpoint

# A Keras name is a path of scopes, of which the first few differ from one release to another.
_KERAS_NAME = re.compile(r".*?\b(?P<layer>(?:encoder|decoder)\..*|shared)\b.*?\.(?P<kind>\w+):0")
_PYTORCH_KINDS = {"kernel": "weight", "embeddings": "weight", "gamma": "weight", "beta": "bias"}


class Tensors:
    """Gives out float32 arrays. A kernel is stored as PyTorch has it: [out, in]."""

    def __init__(self, checkpoint: Checkpoint, files: Sequence[Path]) -> None:
        self._checkpoint = checkpoint
        self._arrays: dict[str, np.ndarray] = {}
        for file in files:
            read = _read_keras if file.name == KERAS_WEIGHTS else _read_safetensors
            try:
                self._arrays |= read(file)
            except (OSError, ValueError, TypeError) as error:
                raise checkpoint.damaged(f"its {file.name} cannot be read ({error})") from None

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def take(self, name: str, *shape: int) -> np.ndarray:
        """The weight of that name, which must have the `shape` that config.json implies."""
        if name not in self._arrays:
            raise self._checkpoint.damaged(f"it lacks the weight {name}")
        array = self._arrays.pop(name)
        if array.shape != shape:
            raise self._checkpoint.damaged(
                f"its weight {name} has the shape {array.shape}, and config.json asks for {shape}"
            )
        array = array.astype(np.float32, copy=False)
        if not np.isfinite(array).all():
            raise self._checkpoint.damaged(f"its weight {name} holds numbers that are not finite")
        return array

    def kernel(self, name: str, input_size: int, units: int) -> np.ndarray:
        """The kernel [input_size, units] of the linear layer `name`."""
        return self.take(f"{name}.weight", units, input_size).T

    def take_tied(self, names: Sequence[str], *shape: int) -> np.ndarray:
        """A weight that a file may hold under any of these `names`, or under several."""
        present = [name for name in names if name in self] or names[:1]
        first, *copies = (self.take(name, *shape) for name in present)
        if not all(np.array_equal(first, copy) for copy in copies):
            raise self._checkpoint.unsupported(f"its weights {' and '.join(present)} differ")
        return first

    def drop(self, name: str) -> None:
        """Passes over a weight that some files hold, and that the model is known not to use."""
        self._arrays.pop(name, None)

    def check_all_taken(self) -> None:
        if self._arrays:
            first, *others = sorted(self._arrays)
            more = f" and {len(others)} more" if others else ""
            raise self._checkpoint.unsupported(f"its model has no place for {first}{more}")


def _read_safetensors(path: Path) -> dict[str, np.ndarray]:
    import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16)
    import safetensors.numpy

    try:
        return safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise ValueError(error) from None


def _read_keras(path: Path) -> dict[str, np.ndarray]:
    """The weights of a TFMarianMTModel. Only arrays are read, and no layer is made from it."""
    import h5py

    arrays = {}

    def read(keras_name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset):
            return
        if item.external or item.is_virtual:
            raise ValueError(f"{keras_name} points into another file")
        array = item[()]
        arrays[_pytorch_name(keras_name)] = array.T if keras_name.endswith("kernel:0") else array

    with h5py.File(path, "r") as file:
        file.visititems(read)
    return arrays


def _pytorch_name(keras_name: str) -> str:
    """As from `model/tf_marian_mt_model/model/encoder/layers.0/fc1/kernel:0`."""
    if keras_name.endswith("final_logits_bias:0"):
        return "final_logits_bias"
    parts = _KERAS_NAME.fullmatch(keras_name.replace("/", "."))
    if parts is None:
        return keras_name
    return f"model.{parts['layer']}.{_PYTORCH_KINDS.get(parts['kind'], parts['kind'])}"
