"""Writing files safely: never over an input, and never leaving one half-written."""

import bz2
import contextlib
import fcntl
import gzip
import itertools
import json
import lzma
import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from tf_introvnmt.errors import UserError

StrPath = str | os.PathLike[str]

# For each ending of a packed output, what packs the bytes on their way into an open file.
PACKERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb"),  # noqa: SIM115 (the caller closes it)
}

# What a run, a stage and a SavedModel are made of. Any other file beside these is the user's.
MODEL_FILES = (
    *("run.json", "config.yaml", "results.json"),
    *("model.json", "source.model", "target.model", "*.npz", "checkpoints/*.npz"),
    "events.out.tfevents.*",
    *("*.pb", "variables/*", "assets/*", "assets.extra/*"),
)
# Where they lie in a folder given as a model: in it, in a stage or a version, or in a run's export.
MODEL_PLACES = "", "*/", "export/*/"

MAX_LINKS = 40  # the longest chain of symbolic links that Linux follows
_DESCRIPTOR_NAME = re.compile(
    r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d{1,9})"
)


class UnfinishedOutput(UserError):
    """Raised inside `open_output` when the work cannot go on, but what is written is worth keeping.

    `open_output` ends the message with the place of that work, so it should stop at "... are in".
    """


def user_path(path: StrPath) -> Path:
    """A path as a user wrote it. Shells leave the ~ in --flag=~/x for the program to expand."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on a name like ~draft.txt)


def check_writable(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Decides whether a command may write its results to `path`, which is - for stdout.

    Args:
        path: The output, as the user wrote it.
        inputs: All that the command reads: files, ARCHIVE/MEMBER paths, - for stdin, and the
            folders of models.

    Raises:
        UserError: The output is one of the inputs under any name, is write-protected, is a folder,
            or lies in a folder that is missing or cannot be written in.
    """
    if path == "-":
        _check_is_no_input("Standard output", _status_of_stream(sys.stdout), inputs)
        return
    output = user_path(path)
    if output.is_dir() or os.fspath(path).endswith("/"):
        raise UserError(f"The output '{path}' is a folder. Give the name of a file.")
    status = _status_of_path(output)
    _check_is_no_input(f"The output {path}", status, inputs)
    if (descriptor := _own_descriptor(output)) is not None:
        if not _is_open_for_writing(descriptor):
            raise UserError(f"The output {path} is not open for writing. Give a file, or -.")
        return
    # The mode's bits are asked too, since the system lets root write to any file.
    if status and not (status.st_mode & 0o222 and os.access(output, os.W_OK)):
        raise UserError(
            f"The output {path} is write-protected. Give another name, or allow it with chmod u+w."
        )
    if not is_written_in_place(output):
        _check_folder_of(output)


@contextlib.contextmanager
def open_output(name: StrPath, inputs: Iterable[StrPath] = ()) -> Iterator[BinaryIO]:
    """Opens what a user named for results, if `check_writable` allows it.

    A file takes its place only if the block ends without an error. Standard output, a descriptor
    such as /dev/stdout, a pipe and a device are written as they stand. A name that ends in .gz,
    .bz2 or .xz is packed so.
    """
    check_writable(name, inputs)
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(_open_destination(name))
        if pack := PACKERS.get(Path(name).suffix.lower()):
            file = stack.enter_context(pack(file))
        yield file


def is_written_in_place(path: Path) -> bool:
    """Whether `path` is a descriptor, a pipe or a device, whose place no new file may take."""
    return _descriptor_name(path) is not None or (path.exists() and not path.is_file())


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a file beside `path`, which takes its place if the block ends without an error."""
    path = _without_links(path)  # a link stays a link
    # A long name is cut, so that the draft's name is within the system's limit too.
    draft = path.with_name(f".{path.name[:50]}.{os.getpid()}.partial")
    try:
        with _create_draft(draft, path) as file:
            try:
                yield file
            except UnfinishedOutput as error:
                file.flush()
                raise UserError(f"{error} {_keep_unfinished(draft, path)}.") from None
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):  # it must not hide the error that brought us here
            draft.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode())


def _check_is_no_input(
    output: str, status: os.stat_result | None, inputs: Iterable[StrPath]
) -> None:
    # A terminal, a socket or /dev/null may well be both read and written.
    if status is None or not (stat.S_ISREG(status.st_mode) or stat.S_ISFIFO(status.st_mode)):
        return
    for name in inputs:
        for description, read in _files_read(name):
            if read and os.path.samestat(read, status):
                raise UserError(
                    f"{output} is the same file as {description}, which this command reads. "
                    "Write to another file."
                )


def _files_read(name: StrPath) -> Iterator[tuple[str, os.stat_result | None]]:
    """The description and the status of each file that the input `name` stands for."""
    if name == "-":
        yield "standard input", _status_of_stream(sys.stdin)
        return
    path = user_path(name)
    if path.is_dir():
        for place, pattern in itertools.product(MODEL_PLACES, MODEL_FILES):
            for file in path.glob(place + pattern):
                yield f"the model's {file}", _status_of_path(file)
    else:
        # Of ARCHIVE/MEMBER, it is the archive that exists. The folders above match no file.
        for file in (path, *path.parents):
            yield f"the input {file}", _status_of_path(file)


def _status_of_path(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None


def _status_of_stream(stream: Any) -> os.stat_result | None:
    """None for a stream that is closed, or that a program has replaced with one in memory."""
    try:
        return os.fstat(stream.fileno())
    except (AttributeError, OSError, ValueError):
        return None


def _check_folder_of(output: Path) -> None:
    target = _without_links(output)
    if target.is_symlink():
        raise UserError(f"The output {output} is a link that leads in a circle. Give another name.")
    if not target.parent.is_dir():
        raise UserError(
            f"The output {output} cannot be written, as there is no folder {target.parent}. "
            "Make that folder first, or give another name."
        )
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise UserError(
            f"The output {output} cannot be written, as its folder is write-protected. "
            "Give a name in another folder."
        )


def _without_links(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises a RuntimeError for a circle


def _descriptor_name(path: Path) -> re.Match[str] | None:
    """The name /proc/PROCESS/fd/NUMBER or /dev/fd/NUMBER that `path` leads to, as /dev/stdout does.

    Links are followed one at a time, since the last of them leads on to the open file itself.
    """
    for _ in range(MAX_LINKS):
        path = _without_links(path.parent) / path.name
        if match := _DESCRIPTOR_NAME.fullmatch(str(path)):
            return match
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _own_descriptor(path: Path) -> int | None:
    match = _descriptor_name(path)
    if match and match["process"] in (None, str(os.getpid())):
        return int(match["number"])
    return None


def _is_open_for_writing(descriptor: int) -> bool:
    try:
        return fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY
    except OSError:
        return False


@contextlib.contextmanager
def _open_destination(name: StrPath) -> Iterator[BinaryIO]:
    path = user_path(name)
    try:
        if name == "-":
            yield sys.stdout.buffer
        elif (descriptor := _own_descriptor(path)) is not None:
            # Opened by its name, the file would lose the position at which the shell left it.
            with open(descriptor, "wb", closefd=False) as file:
                yield file
        elif is_written_in_place(path):
            with path.open("ab") as file:
                yield file
        else:
            with replacing(path) as file:
                yield file
    except UnfinishedOutput as error:
        raise UserError(f"{error} {'standard output' if name == '-' else name}.") from None


def _create_draft(draft: Path, final: Path) -> BinaryIO:
    """Opens a new file that is at no moment more readable than `final` is, or will be."""
    old = _status_of_path(final)
    try:
        draft.unlink(missing_ok=True)  # a killed process may have had the same number
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(final)) from None
    if old:
        _copy_permissions(old, descriptor)
    return os.fdopen(descriptor, "wb")


def _copy_permissions(old: os.stat_result, descriptor: int) -> None:
    with contextlib.suppress(
        OSError
    ):  # only a member may choose the group, and only root the owner
        os.fchown(descriptor, -1, old.st_gid)
        os.fchown(descriptor, old.st_uid, -1)
    mode = old.st_mode & 0o777
    if os.fstat(descriptor).st_gid != old.st_gid:
        mode &= ~0o070 | (mode & 0o007) << 3  # another group gets only what everybody had
    with contextlib.suppress(PermissionError):  # some file systems have no modes
        os.fchmod(descriptor, mode)


def _keep_unfinished(draft: Path, final: Path) -> Path:
    """Gives the draft a visible name that no file has, such as unfinished-out.de."""
    kept = final.with_name(f"unfinished-{final.name}")
    number = 1
    while os.path.lexists(kept):
        number += 1
        kept = final.with_name(f"unfinished-{number}-{final.name}")
    return draft.rename(kept)
