"""Files of named arrays. They hold no pickles, so loading runs no code."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tf_introvnmt.files import replacing
from tf_introvnmt.models.manifest import damaged


def save_arrays(path: Path, arrays: Mapping[str, Any], old_to: Path | None = None) -> None:
    """Once the new file is written, any old one is moved to `old_to`."""
    with replacing(path) as file:
        np.savez(file, allow_pickle=False, **arrays)
        file.flush()
        if old_to and path.exists():
            path.replace(old_to)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            return dict(arrays)
    # A flipped bit in a zip's header can read as a password or an unknown compression.
    except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile) as error:
        raise damaged(path, error) from None
