"""Folders named by a digest of what went into them, so work is done once and is never stale."""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pooch

from tf_introvnmt.data.streams import file_behind
from tf_introvnmt.files import StrPath, user_path

VERSION = 1  # raise it when a reader, the cleaning or an entry's layout gives another result
SIZES = "sizes.json"


def cache_root() -> Path:
    """$INTROVNMT_CACHE, or the user's cache. With no home to write in, the temporary folder."""
    if chosen := os.environ.get("INTROVNMT_CACHE"):
        return user_path(chosen)
    usual: Path = pooch.os_cache("tf_introvnmt") / "prepared"
    is_writable = os.access(next(p for p in (usual, *usual.parents) if p.exists()), os.W_OK)
    return usual if is_writable else Path(tempfile.gettempdir()) / f"tf_introvnmt-{os.getuid()}"


def cached(kind: str, key: object, build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills, unless a whole one with this `key` is there already."""
    folder = (
        cache_root() / f"{kind}-{hashlib.sha256(repr((VERSION, key)).encode()).hexdigest()[:32]}"
    )
    if _is_whole(folder):
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    with scratch_folder() as scratch:
        draft = scratch / kind
        draft.mkdir()
        build(draft)
        (draft / SIZES).write_text(json.dumps(_sizes(draft)))
        for path in draft.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        try:
            draft.rename(folder)
        except OSError:
            if not _is_whole(folder):  # if it is, another process has just made the same
                raise
    return folder


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    cache_root().mkdir(0o700, parents=True, exist_ok=True)  # it holds the user's text
    # Every builder shares this lock. Whoever can have it alone finds only drafts of the killed.
    with (cache_root() / ".lock").open("a+") as lock:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for draft in cache_root().glob(".partial-*"):
                shutil.rmtree(draft, ignore_errors=True)
        fcntl.flock(lock, fcntl.LOCK_SH)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=cache_root()) as scratch:
            yield Path(scratch)


def content_key(names: Iterable[StrPath]) -> list[tuple[str, str]] | None:
    """The digest of each file, with its name, which tells its format. None if one is a pipe."""
    key = []
    for name in names:
        path = file_behind(name)
        if path is None or not os.access(path, os.R_OK):  # the reader has a message for that
            return None
        with path.open("rb") as file:
            inside = user_path(name).relative_to(path.parent).as_posix()
            key.append((inside, hashlib.file_digest(file, "sha256").hexdigest()))
    return key


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.iterdir() if path.name != SIZES}


def _is_whole(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / SIZES).read_bytes()) == _sizes(folder))
    except (OSError, ValueError):
        return False
