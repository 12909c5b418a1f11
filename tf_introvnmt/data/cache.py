"""Folders named by a digest of what went into them, so work is done once and is never stale.

They hold the user's text, so only that user can read them, and they are removed when long unused.
The cache's folder itself may be shared with other people and hold other things.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import re
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import pooch

from tf_introvnmt.data.streams import file_behind
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath, user_path

VERSION = 2  # raise it when a reader, the cleaning or an entry's layout gives another result
MAX_UNUSED_DAYS = 30
MAX_HELD_ENTRIES = 64  # each takes an open file; a run uses about three

# This file lists an entry's others. Its date is that of the entry's last use, and a process that
# uses the entry has a shared lock on it.
SIZES = "sizes.json"

_ENTRY_NAME = re.compile(r"[a-z]+-[0-9a-f]{32}")
_SCRATCH_PREFIX = ".partial-"
_SCRATCH_NAME = re.compile(r"\.partial-[a-z0-9_]{8}")  # as `tempfile` completes the prefix

_held_entries: dict[Path, BinaryIO] = {}  # those that this process has used, the latest last


def cache_root() -> Path:
    """$INTROVNMT_CACHE, or the user's cache. With no home to write in, the temporary folder."""
    if chosen := os.environ.get("INTROVNMT_CACHE"):
        return user_path(chosen)
    usual: Path = pooch.os_cache("tf_introvnmt") / "prepared"
    nearest_existing = next(p for p in (usual, *usual.parents) if os.access(p, os.F_OK))
    return usual if os.access(nearest_existing, os.W_OK) else _temporary_root()


def cached(kind: str, key: object, build: Callable[[Path], object]) -> Path:
    """The folder that `build` fills, unless a whole one with this `key` is there already."""
    root = _made_root()
    # People who share a folder cannot read one another's entries, so each has names of their own.
    digest = hashlib.sha256(repr((VERSION, os.geteuid(), key)).encode()).hexdigest()
    entry = root / f"{kind}-{digest[:32]}"
    if os.path.lexists(entry) and not _is_own_folder(entry):
        raise _not_own(entry)
    _hold(entry)  # before the check, so that nobody removes the entry after it
    if _is_whole(entry):
        _tidy_entries(root)
    else:
        _build_entry(entry, build)
        _hold(entry)
    return entry


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder in the cache, which is removed when the block ends."""
    root = _made_root()
    _tidy_entries(root)
    # Every builder shares this lock. Whoever can have it alone finds only drafts of the killed.
    with _open_scratch_lock(root) as lock:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for draft in _own_folders(root, _SCRATCH_NAME):
                shutil.rmtree(draft, ignore_errors=True)
        fcntl.flock(lock, fcntl.LOCK_SH)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=root) as scratch:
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


def _temporary_root() -> Path:
    return Path(tempfile.gettempdir()) / f"tf_introvnmt-{os.geteuid()}"


def _made_root() -> Path:
    root = cache_root()
    root.mkdir(0o700, parents=True, exist_ok=True)
    # Anybody can foresee that name, and so make the folder first.
    if root == _temporary_root() and not _is_own_folder(root):
        raise _not_own(root)
    return root


def _is_own_folder(path: Path) -> bool:
    """Whether `path` is a folder of this user's, and no link to one."""
    try:
        status = path.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()


def _not_own(path: Path) -> UserError:
    return UserError(
        f"The cache needs {path}, but that is a link or belongs to another user, so your text "
        "would not be safe in it. Set INTROVNMT_CACHE to a folder of your own."
    )


def _own_folders(root: Path, name: re.Pattern[str]) -> list[Path]:
    return [path for path in root.iterdir() if name.fullmatch(path.name) and _is_own_folder(path)]


def _open_scratch_lock(root: Path) -> BinaryIO:
    path = root / ".lock"
    if os.path.lexists(path) and path.lstat().st_uid != os.geteuid():
        path = root / f".lock-{os.geteuid()}"
    return os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "r+b")


def _build_entry(entry: Path, build: Callable[[Path], object]) -> None:
    shutil.rmtree(entry, ignore_errors=True)
    with scratch_folder() as scratch:
        draft = scratch / entry.name
        draft.mkdir()
        build(draft)
        (draft / SIZES).write_text(json.dumps(_sizes(draft)))
        _make_private(draft)
        for path in draft.iterdir():
            with path.open("rb") as file:
                os.fsync(file.fileno())
        try:
            draft.rename(entry)
        except OSError:
            if not _is_whole(entry):  # if it is, another process has just made the same
                raise


def _hold(entry: Path) -> None:
    """Marks the entry, if it exists, as used today and as in use while this process lives."""
    try:
        sizes = (entry / SIZES).open("rb")
    except FileNotFoundError:
        return
    fcntl.flock(sizes, fcntl.LOCK_SH)
    with contextlib.suppress(OSError):  # a cache on a read-only disk can still be read
        os.utime(sizes.fileno())
    if earlier := _held_entries.pop(entry, None):
        earlier.close()
    _held_entries[entry] = sizes
    if len(_held_entries) > MAX_HELD_ENTRIES:
        _held_entries.pop(next(iter(_held_entries))).close()


def _tidy_entries(root: Path) -> None:
    """Makes each of this user's entries private, and removes those that are long unused."""
    for entry in _own_folders(root, _ENTRY_NAME):
        # A folder with no list of sizes is no entry, and one that is locked is in use.
        with contextlib.suppress(OSError, ValueError), (entry / SIZES).open("r+b") as sizes:
            listed = json.load(sizes)
            if isinstance(listed, dict):
                _make_private(entry)
                if _is_long_unused(entry):
                    fcntl.flock(sizes, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove_entry(entry, listed)


def _make_private(entry: Path) -> None:
    with contextlib.suppress(PermissionError):  # some file systems have no modes
        entry.chmod(0o700)
        for path in entry.iterdir():
            if stat.S_ISREG(path.lstat().st_mode):
                path.chmod(0o600)


def _is_long_unused(entry: Path) -> bool:
    unused_seconds = time.time() - (entry / SIZES).stat().st_mtime
    return unused_seconds > MAX_UNUSED_DAYS * 24 * 60 * 60


def _remove_entry(entry: Path, listed: dict[str, int]) -> None:
    """A file that somebody has added stays, and its folder with it."""
    for path in entry.iterdir():
        if path.name in listed:
            path.unlink()
    (entry / SIZES).unlink()  # last, so that an interrupted removal is taken up again
    entry.rmdir()


def _sizes(entry: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in entry.iterdir() if path.name != SIZES}


def _is_whole(entry: Path) -> bool:
    try:
        return bool(json.loads((entry / SIZES).read_bytes()) == _sizes(entry))
    except (OSError, ValueError):
        return False
