"""Copying a URL into a file over a network that may stall or drop the connection."""

import time
from http import HTTPStatus
from pathlib import Path

import requests
from tqdm import tqdm

HEADERS = {
    # Some hosts refuse the default agents of HTTP libraries.
    "User-Agent": "Mozilla/5.0 (compatible; tf_introvnmt)",
    # A range must count the bytes of the file, and not those of a compressed copy.
    "Accept-Encoding": "identity",
}
STALL_SECONDS = 30
RETRY_PAUSES = 0.5, 1, 2  # in seconds; they start again whenever a try gets further than before
CHUNK_BYTES = 2**16
TRANSIENT_STATUSES = 408, 429, 500, 502, 503, 504


class TransferError(Exception):
    """The message is the cause. `status` is the server's answer, if that was the cause."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status


def transfer(url: str, path: Path, *, resume: bool) -> None:
    """Fills the existing file `path` from `url`, and tries again after a fault that may pass.

    With `resume` each try goes on from the end of the file. Only a checksum can then tell whether
    the parts belong together.
    """
    pauses = iter(RETRY_PAUSES)
    furthest = path.stat().st_size
    while True:
        try:
            _try_once(url, path, start=path.stat().st_size if resume else 0)
            return
        except TransferError as error:
            if path.stat().st_size > furthest:
                pauses = iter(RETRY_PAUSES)
                furthest = path.stat().st_size
            pause = next(pauses, None)
            if pause is None or error.status not in (None, *TRANSIENT_STATUSES):
                raise
            time.sleep(pause)


def _try_once(url: str, path: Path, start: int) -> None:
    headers = HEADERS | {"Range": f"bytes={start}-"} if start else HEADERS
    try:
        with requests.get(url, headers=headers, stream=True, timeout=STALL_SECONDS) as response:
            status = response.status_code
            if status == HTTPStatus.PARTIAL_CONTENT:
                _write_body(response, path, start)
            elif status == HTTPStatus.OK:  # the whole file, even if a range was asked for
                _write_body(response, path, 0)
            elif start and status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return  # Nothing lies past `start`, so the file is already whole.
            else:
                raise TransferError(f"the server answered {status}", status)
    except requests.RequestException as error:
        raise TransferError(f"the connection failed with {type(error).__name__}") from None


def _write_body(response: requests.Response, path: Path, start: int) -> None:
    """Writes the body from the file's byte `start` on, with a progress bar on a terminal."""
    length = response.headers.get("Content-Length", "")
    total = start + int(length) if length.isdecimal() else None
    bar = tqdm(total=total, initial=start, unit="B", unit_scale=True, leave=False, disable=None)
    with bar, path.open("ab" if start else "wb") as file:
        for chunk in response.iter_content(CHUNK_BYTES):
            file.write(chunk)
            bar.update(len(chunk))
