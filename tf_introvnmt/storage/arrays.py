"""Files of named arrays. They hold no pickles, so loading runs no code."""

import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tf_introvnmt.files import replacing
from tf_introvnmt.storage.formats import damaged


def save_arrays(path: Path, arrays: Mapping[str, Any], old_to: Path | None = None) -> None:
    """Writes the file whole or not at all. Once it is written, an old one moves to `old_to`."""
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)
        file.flush()
        if old_to and path.exists():
            path.replace(old_to)


def load_arrays(path: Path, only: Iterable[str] | None = None) -> dict[str, np.ndarray]:
    """Reads every array of the file or, if `only` is given, just those of these names."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            names = arrays.keys() if only is None else arrays.keys() & only
            return {name: arrays[name] for name in names}
    # A flipped bit in a zip's header can read as a password or an unknown compression.
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise damaged(path, error) from None
