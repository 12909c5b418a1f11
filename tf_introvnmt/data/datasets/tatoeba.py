"""Tatoeba English-German (tatoeba.org contributors, CC BY 2.0), which holds real alternatives."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from tf_introvnmt.data.corpus import Corpus, Splits
from tf_introvnmt.data.datasets.downloads import data_root, download
from tf_introvnmt.errors import UserError

URL = "https://www.manythings.org/anki/deu-eng.zip"  # it grows, so it has no fixed checksum
ARCHIVE = "deu-eng.zip"
MEMBER = "deu.txt"
MAX_UNPACKED_BYTES = 10**9

# Each source is hashed into a bucket. All but two of the buckets are trained on.
BUCKETS = 64
DEV_BUCKET = 0
TEST_BUCKET = 1


def tatoeba_splits() -> Splits:
    """Reads the corpus. A dev or test sentence appears once, with all its translations."""
    path = _find_or_download()
    train = []
    dev = []
    test = []
    for source, target in _pairs(path):
        bucket = _bucket(source)
        if bucket == DEV_BUCKET:
            dev.append((source, target))
        elif bucket == TEST_BUCKET:
            test.append((source, target))
        else:
            train.append((source, target))
    if not (train and dev and test):
        raise _not_the_archive(path, "it holds too few pairs")
    return Splits(Corpus.from_pairs(train), Corpus.grouped(dev), Corpus.grouped(test))


def _find_or_download() -> Path:
    """Gives the archive, or the text that a browser has unpacked from it."""
    folder = data_root() / "tatoeba"
    for path in folder / ARCHIVE, folder / MEMBER, folder / "deu-eng" / MEMBER:
        if path.exists():
            return path
    download(URL, folder / ARCHIVE, checksum=None)
    return folder / ARCHIVE


def _bucket(source: str) -> int:
    # By its letters alone, so that "Go." is not trained on while "Go!" is tested, and so that a
    # sentence stays in its split when the archive grows.
    letters = re.sub(r"\W", "", source.casefold())
    return zlib.crc32(letters.encode()) % BUCKETS


def _pairs(path: Path) -> Iterator[tuple[str, str]]:
    try:
        with _open(path) as file:
            for number, line in enumerate(io.TextIOWrapper(file, "utf-8-sig", newline="\n"), 1):
                if not line.strip():
                    continue
                columns = line.rstrip("\r\n").split("\t")
                if len(columns) < 2:
                    raise _not_the_archive(path, f"line {number} of {MEMBER} has no tab")
                yield columns[0], columns[1]  # a third column gives credit
    # RuntimeError is zipfile's word for a password or an unknown compression.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError) as error:
        raise _not_the_archive(path, error) from None


def _open(path: Path) -> IO[bytes]:
    if path.name == MEMBER:
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:  # an open member outlives it
        found = [m for m in archive.infolist() if PurePosixPath(m.filename).name == MEMBER]
        if len(found) != 1:
            raise _not_the_archive(path, f"it holds {len(found)} files named {MEMBER}")
        if found[0].file_size > MAX_UNPACKED_BYTES:
            raise _not_the_archive(path, f"it unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
        return archive.open(found[0])


def _not_the_archive(path: Path, cause: object) -> UserError:
    return UserError(f"{path} is not Tatoeba's archive ({cause}). Delete it to download it again.")
