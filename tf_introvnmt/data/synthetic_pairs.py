"""The file of the pairs that a model makes for a run to train on."""

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pydantic

from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_json

PAIRS_FILE = "pairs.jsonl"
PROGRESS_FILE = "progress.json"


class SyntheticPair(NamedTuple):
    """A model wrote one of its sides."""

    source: str
    target: str
    quality: float | None  # None if it could not be judged


class Progress(pydantic.BaseModel):
    checksum: str  # of all that the pairs are made from
    lines: int = 0
    size: int = 0  # in bytes, of the pairs that those lines have given
    run_seconds: float = 0.0
    finished: bool = False


class SyntheticPairs:
    """A file that grows by whole chunks. Whatever a killed run wrote of a chunk is cut off again.

    Args:
        folder: It lies within a run.
        checksum: Of all that the pairs are made from.
        origin: What a message calls that.

    Attributes:
        progress: How far the file has come.
    """

    def __init__(self, folder: Path, checksum: str, origin: str) -> None:
        self.path = folder / PAIRS_FILE
        self._progress_path = folder / PROGRESS_FILE
        self.progress = checked_progress(folder, checksum, origin)
        if self.progress.size > (self.path.stat().st_size if self.path.exists() else 0):
            raise _damaged(self.path)

    def check_finished(self) -> None:
        """Once a model has been trained on the pairs, others cannot take their place."""
        if not self.progress.finished:
            raise _damaged(self._progress_path)

    def append(self, chunk: Sequence[SyntheticPair], run_seconds: float) -> None:
        rows = "".join(json.dumps(each._asdict(), ensure_ascii=False) + "\n" for each in chunk)
        with self.path.open("ab") as file:
            file.truncate(self.progress.size)
            size = self.progress.size + file.write(rows.encode())
            file.flush()
            os.fsync(file.fileno())
        self._record(lines=self.progress.lines + len(chunk), size=size, run_seconds=run_seconds)

    def finish(self) -> None:
        os.truncate(self.path, self.progress.size)
        self._record(finished=True)

    def sound_pairs(self, threshold: float) -> Iterator[Pair]:
        """Those whose quality reaches the `threshold`, or is not known."""
        row_type = pydantic.TypeAdapter(SyntheticPair)
        with self.path.open("rb") as file:
            try:
                for source, target, quality in map(row_type.validate_json, file):
                    if quality is None or quality >= threshold:
                        yield source, target
            except pydantic.ValidationError:
                raise _damaged(self.path) from None

    def _record(self, **changes: object) -> None:
        self.progress = self.progress.model_copy(update=changes)
        write_json(self._progress_path, self.progress.model_dump())


def checked_progress(folder: Path, checksum: str, origin: str) -> Progress:
    """How far the pairs have come. The arguments are those of `SyntheticPairs`."""
    path = folder / PROGRESS_FILE
    if not path.exists():
        return Progress(checksum=checksum)
    try:
        progress = Progress.model_validate_json(path.read_bytes())
    except pydantic.ValidationError:
        raise _damaged(path) from None
    if progress.checksum != checksum:
        raise UserError(
            f"Cannot resume the run in {folder.parent}: its {origin} has changed. Undo the "
            "change, or give a new --run_dir."
        )
    return progress


def _damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is missing or damaged. Restore it from a copy, or give a new --run_dir."
    )
