import bz2
import gzip
import lzma
import os
import threading
import zipfile

import pytest

from tests.helpers import write_tar
from tf_introvnmt import UserError
from tf_introvnmt.data import streams
from tf_introvnmt.data.readers.pairs import read_pairs

TEXT, PAIRS = b"en,de\na,b\n", [("a", "b")]
PACKINGS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


def write_archive(path, members):
    if path.suffix != ".zip":
        return write_tar(path, members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_packed_file_has_the_format_of_its_inner_name(packing, tmp_path):
    path, packed = tmp_path / f"a.csv.{packing}", PACKINGS[packing](TEXT)
    path.write_bytes(packed)
    assert list(read_pairs(path)) == PAIRS
    for broken in packed[:-8], TEXT * 9:
        path.write_bytes(broken)
        with pytest.raises(UserError, match="damaged, or is not packed as its name says"):
            list(read_pairs(path))


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_a_member_is_named_as_far_as_it_must_be(name, tmp_path):
    one = write_archive(tmp_path / name, {"x/a.csv": TEXT, "__MACOSX/x/._a.csv": b""})
    assert list(read_pairs(one)) == PAIRS
    members = {"x/a.csv": TEXT, "y/a.csv": b"", "y/b.csv.gz": gzip.compress(TEXT)}
    several = write_archive(tmp_path / name, members)
    assert list(read_pairs(several / "x/a.csv")) == list(read_pairs(several / "b.csv.gz")) == PAIRS
    for member, message in ("", "3 files"), ("a.csv", "2 files named"), ("c", "no files named"):
        with pytest.raises(UserError, match=f"holds {message}.* x/a.csv, y/a.csv"):
            list(read_pairs(several / member))


@pytest.mark.parametrize("name", ["a.gz", "a.zip", "a.tgz"])
def test_what_unpacks_without_end_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "FREELY_UNPACKED_BYTES", 1000)
    content = b"a\tb\n" * 100_000
    (tmp_path / "a.gz").write_bytes(gzip.compress(content))
    path = tmp_path / name if name == "a.gz" else write_archive(tmp_path / name, {"a": content})
    with pytest.raises(UserError, match="over 100 times its size"):
        list(read_pairs(path))


def test_a_pipe_is_known_by_how_it_begins(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=['{"en": "a", "de": "b"}']).start()
    assert list(read_pairs(tmp_path / "pipe")) == PAIRS
