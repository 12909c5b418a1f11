"""Where the named corpora are kept, and fetching a file that is not there yet."""

import contextlib
import fcntl
import gzip
import os
import zipfile
import zlib
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path

import pooch

from tf_introvnmt.console import note
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import user_path

BROWSERS_ONLY = HTTPStatus.FORBIDDEN, HTTPStatus.NOT_ACCEPTABLE  # answers that a retry won't change


def data_root() -> Path:
    """Gives $INTROVNMT_DATA if that variable is set, and the user's cache if not."""
    return user_path(os.environ.get("INTROVNMT_DATA") or pooch.os_cache("tf_introvnmt"))


def download(url: str, path: Path, checksum: str | None) -> None:
    """Fetches `url` to `path`, which is under `data_root()`, whole and right or not at all.

    Args:
        checksum: As "sha256:HEX" or "md5:HEX". With one, a broken download is resumed, by a later
            call too. Without one, the file must be a sound zip or gzip archive.
    """
    # Imported here, since `requests` would slow the start of every command.
    from tf_introvnmt.data.datasets.transfer import TransferError, transfer

    note(f"Downloading {path.name} to {path.parent}")
    try:
        with _locked_draft(path, keep_part=checksum is not None) as draft:
            if path.exists():  # Another worker fetched it while this one waited for the lock.
                return
            has_earlier_part = draft.stat().st_size > 0
            transfer(url, draft, resume=checksum is not None)
            fault = _fault(draft, checksum)
            if fault and has_earlier_part:  # That part may be what is wrong.
                os.truncate(draft, 0)
                transfer(url, draft, resume=checksum is not None)
                fault = _fault(draft, checksum)
            if fault:
                os.truncate(draft, 0)
                raise _failed(url, path, fault, "Try again, or download it in a browser")
            draft.replace(path)
    except TransferError as error:
        if error.status in BROWSERS_ONLY:
            raise _failed(url, path, error, "Download it in a browser") from None
        raise _failed(url, path, error, "Try again, or download it in a browser") from None
    except OSError as error:
        remedy = f"Check the permissions and free space of {path.parent}, or download it yourself"
        raise _failed(url, path, error.strerror or error, remedy) from None


@contextlib.contextmanager
def _locked_draft(path: Path, keep_part: bool) -> Iterator[Path]:
    """Gives the file that is to become `path`. The workers of a job take turns with it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.part")
    with draft.open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        draft.touch()  # The last holder of the lock may have removed it.
        try:
            yield draft
        finally:
            if draft.exists() and not (keep_part and draft.stat().st_size):
                draft.unlink()


def _fault(path: Path, checksum: str | None) -> str | None:
    """Says what is wrong with a downloaded file, which may be a proxy's page, for instance."""
    if checksum is None:
        return None if _is_sound_archive(path) else "what came is not a whole archive"
    algorithm, digest = checksum.split(":")
    return None if pooch.file_hash(path, algorithm) == digest else "its checksum is wrong"


def _is_sound_archive(path: Path) -> bool:
    if zipfile.is_zipfile(path):  # That finds the directory, which is at the archive's end.
        return True
    try:
        with gzip.open(path) as archive:
            return archive.seek(0, os.SEEK_END) > 0  # That reads it all, and checks its CRC.
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False


def _failed(url: str, path: Path, cause: object, remedy: str) -> UserError:
    return UserError(
        f"Could not download {url} ({cause}). {remedy}, put it in a folder "
        f"DIR/{path.parent.relative_to(data_root())} and set INTROVNMT_DATA to DIR."
    )
