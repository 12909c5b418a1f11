"""Folders that are written aside and renamed once they are whole: exports and averages."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import check_writable
from tf_introvnmt.storage.folders import is_export

DRAFT_PREFIX = ".partial-"
# With a prefix of its own, `train` can tell what it left behind from a running `export`'s draft.
TRAINING_DRAFT_PREFIX = ".introvnmt-train-"


def check_new_folder(folder: Path, models: Iterable[Path]) -> None:
    """Decides whether a command that reads `models` may make `folder`, and any missing above it.

    Raises:
        UserError: It exists, it lies inside one of the exports, or `check_writable` refuses it.
    """
    if os.path.lexists(folder):
        raise UserError(f"{folder} already exists. Give a new name.")
    models = list(models)
    parents = [parent for parent in Path(os.path.realpath(folder)).parents if parent.exists()]
    for export in filter(is_export, models):
        if any(parent.samefile(export) for parent in parents):
            raise UserError(
                f"{folder.parent} lies within the export {export}, which this command copies. "
                "Give a folder outside it."
            )
    first_to_make = next(path for path in (folder, *folder.parents) if os.path.lexists(path.parent))
    check_writable(first_to_make, inputs=models)


@contextlib.contextmanager
def draft_in(parent: Path, prefix: str = DRAFT_PREFIX) -> Iterator[Path]:
    """Gives a hidden path in `parent` for a new folder, which is removed unless it is renamed."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as scratch:
        yield parent / Path(scratch).name / "model"
