"""The bytes behind a name: a file, a pipe, a packed file or a member of an archive."""

import bz2
import contextlib
import gzip
import io
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, cast

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath, user_path

# Text packs to a third or a quarter, so only a file made to fill the memory passes this.
FREELY_UNPACKED_BYTES = 10**9
MAX_UNPACKED_RATIO = 100
# A format is told by what `peek` shows of a file, which is at most this much.
BUFFER_BYTES = 2**16

PACKINGS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ARCHIVES = ".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"
_UNPACKING_ERRORS = EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError


class Stream(NamedTuple):
    file: io.BufferedReader
    name: str  # for messages
    suffix: str  # of the file inside any archive and packing, in lower case


@contextlib.contextmanager
def open_stream(name: StrPath) -> Iterator[Stream]:
    """Opens `-` for stdin, a path, or ARCHIVE/MEMBER. An archive of one file stands for that file.

    An error while the stream is read becomes a `UserError` too.
    """
    shown = "standard input" if name == "-" else str(name)
    try:
        with contextlib.ExitStack() as stack:
            if name == "-":
                with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
                    yield Stream(io.BufferedReader(stdin, BUFFER_BYTES), shown, "")
            else:
                yield _open(user_path(name), shown, stack)
    except (OSError, *_UNPACKING_ERRORS) as error:
        if isinstance(error, OSError) and error.errno:  # gzip's and bz2's own errors have none
            raise UserError(f"Cannot read {shown}: {error.strerror}. Check the path.") from None
        cause = str(error).partition("\n")[0].rstrip(":") or "it ends early"
        raise UserError(
            f"{shown} is damaged, or is not packed as its name says ({cause}). Get it again."
        ) from None


def file_behind(name: StrPath) -> Path | None:
    """The file that `open_stream` would read: the archive of a member, and None for a pipe."""
    path = user_path(name)
    return None if name == "-" else _archive_of(path) or (path if path.is_file() else None)


def _archive_of(path: Path) -> Path | None:
    archives = (p for p in (path, *path.parents) if p.name.lower().endswith(ARCHIVES))
    return next((p for p in archives if p.is_file()), None)


def unpacked_limit(packed_bytes: int) -> int:
    return FREELY_UNPACKED_BYTES + MAX_UNPACKED_RATIO * packed_bytes


def too_large(name: str) -> UserError:
    return UserError(
        f"{name} unpacks to over {MAX_UNPACKED_RATIO} times its size, which no ordinary text does. "
        "If it is a corpus all the same, unpack it first."
    )


def _open(path: Path, shown: str, stack: contextlib.ExitStack) -> Stream:
    archive = _archive_of(path)
    unbuffered = (archive or path).open("rb", buffering=0)
    outer = stack.enter_context(io.BufferedReader(unbuffered, BUFFER_BYTES))
    file: Any = outer
    inner = path.name
    limit = unpacked_limit((archive or path).stat().st_size)
    if archive:
        file, inner = _member(outer, archive, path.relative_to(archive).as_posix(), limit, stack)
    name = PurePosixPath(inner.lower())
    if name.suffix in PACKINGS:
        file = stack.enter_context(PACKINGS[name.suffix](file))
        name = name.with_suffix("")
    if file is not outer:
        file = io.BufferedReader(_Limited(file, limit, shown), BUFFER_BYTES)
    return Stream(file, shown, name.suffix)


def _member(
    file: IO[bytes], archive: Path, wanted: str, limit: int, stack: contextlib.ExitStack
) -> tuple[Any, str]:
    """The member `wanted`, which may leave out its folders, and its name. "." is any."""
    members: dict[str, Any] = {}
    if archive.suffix.lower() == ".zip":
        zipped = stack.enter_context(zipfile.ZipFile(file))
        members = {m.filename: m for m in zipped.infolist() if not m.is_dir()}
        open_member = cast(Any, zipped.open)
    else:
        tar = stack.enter_context(tarfile.open(fileobj=file))  # noqa: SIM115
        open_member = cast(Any, tar.extractfile)
        for member in tar:  # listing a tar unpacks it
            if member.offset_data + member.size > limit:
                raise too_large(str(archive))
            if member.isfile():
                members[member.name.removeprefix("./")] = member
    # A Mac adds hidden files to every archive.
    names = [name for name in members if not PurePosixPath(name).name.startswith(".")]
    found = [name for name in names if wanted == "." or name.endswith(f"/{wanted}")]
    found = [wanted] if wanted in members else found
    if len(found) != 1:
        choices = found or names
        count = f"{len(found) or 'no'} files" + ("" if wanted == "." else f" named {wanted}")
        listed = ", ".join(choices[:10]) + ", ..." * (len(choices) > 10)
        raise UserError(f"{archive} holds {count}. Give {archive}/NAME, with one of: {listed}.")
    try:
        return stack.enter_context(open_member(members[found[0]])), found[0]
    except RuntimeError:  # zipfile's word for a password or an unknown compression
        raise UserError(f"{archive} has a password or a rare packing. Unpack it first.") from None


class _Limited(io.RawIOBase):
    def __init__(self, file: Any, limit: int, name: str) -> None:
        self._file = file
        self._left = limit
        self._name = name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._file.readinto(buffer)
        self._left -= count
        if self._left < 0:
            raise too_large(self._name)
        return count
