"""Writing files so that an interruption leaves the old contents or the new, never a mix."""

import contextlib
import gzip
import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

StrPath = str | os.PathLike[str]


def user_path(path: StrPath) -> Path:
    """A path as a user wrote it. Shells leave the ~ in --flag=~/x for the program to expand."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on a name like ~draft.txt)


def is_gzip(path: StrPath) -> bool:
    return str(path).lower().endswith(".gz")


@contextlib.contextmanager
def open_output(name: StrPath) -> Iterator[BinaryIO]:
    """Opens what a user named for results: a file, a .gz, a pipe, a device, or - for stdout."""
    if name == "-":
        yield sys.stdout.buffer
        return
    path = user_path(name)
    with path.open("wb") if path.exists() and not path.is_file() else replacing(path) as file:
        if is_gzip(path):
            with gzip.GzipFile(path.name, "wb", fileobj=file) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield file


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a file beside `path`, which takes its place if the block ends without an error."""
    path = path.resolve()  # a link stays a link
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        file = draft.open("wb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode())
