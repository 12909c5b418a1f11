import bz2
import gzip
import lzma
import os
import sys

import pytest

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import check_writable, open_output, replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")

    def fail_halfway():
        with replacing(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def write(name):
    with open_output(name) as file:
        file.write(b"new")


def test_output_through_a_link_keeps_the_link_and_the_files_mode(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write(link)
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_output_goes_into_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(tmp_path / "pipe")
        assert reader.read() == b"new"


@pytest.mark.parametrize(("name", "packing"), [("a.gz", gzip), ("a.BZ2", bz2), ("a.xz", lzma)])
def test_output_is_packed_as_its_name_says(name, packing, tmp_path):
    write(tmp_path / name)
    assert packing.decompress((tmp_path / name).read_bytes()) == b"new"


def test_the_longest_name_can_be_written(tmp_path):
    write(tmp_path / ("a" * 255))
    assert (tmp_path / ("a" * 255)).read_text() == "new"


def test_a_draft_is_no_more_readable_than_its_file(tmp_path):
    (tmp_path / "out").touch(0o600)
    with open_output(tmp_path / "out"):
        assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600, 0o600]


def test_a_replaced_file_keeps_its_owner_and_group(tmp_path):
    path = tmp_path / "out"
    path.touch(0o640)
    try:
        os.chown(path, 1234, 5678)
    except OSError:
        pytest.skip("only root can give a file away, and not in Bazel's sandbox")
    write(path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (
        1234,
        5678,
        0o640,
    )


@pytest.mark.parametrize("output", ["in.zip", "./folder/../in.zip", "~/in.zip", "soft", "hard"])
@pytest.mark.parametrize("read", ["in.zip", "soft", "in.zip/folder/member.en", "-"])
def test_an_input_is_refused_under_any_name(output, read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "folder").mkdir()
    (tmp_path / "in.zip").write_text("text")
    (tmp_path / "copy").write_text("text")
    (tmp_path / "soft").symlink_to("in.zip")
    (tmp_path / "hard").hardlink_to("in.zip")
    with (tmp_path / "in.zip").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        check_writable("copy", [read])
        with pytest.raises(UserError, match="is the same file as"):
            check_writable(output, ["absent", read])


def test_every_file_of_a_model_is_refused_and_others_beside_them_are_not(run_copy):
    stored = [path for path in run_copy.rglob("*") if path.is_file()]
    assert {"best.npz", "saved_model.pb", "run.json"} <= {path.name for path in stored}
    for path in stored:
        with pytest.raises(UserError, match="the model's"):
            check_writable(path, [run_copy])
    for name in "report.html", "introvnmt/out.de", "export/1/out.de":
        (run_copy / name).write_text("from an earlier command")
        check_writable(run_copy / name, [run_copy])


def test_a_device_may_be_both_read_and_written():
    with open_output(os.devnull, [os.devnull]) as file:
        assert file.write(b"new") == 3


@pytest.mark.parametrize("folder", ["/dev/fd", "/proc/self/fd", "link"])
@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_a_descriptor_is_written_where_it_stands(folder, mode, tmp_path):
    if folder.startswith("/proc") and sys.platform != "linux":
        pytest.skip("only Linux has /proc")
    (tmp_path / "link").symlink_to("/dev/fd")
    with (tmp_path / "log").open(mode, buffering=0) as log:
        log.write(b"before ")
        write(tmp_path / folder / str(log.fileno()))
        log.write(b" after")
    assert (tmp_path / "log").read_text() == "before new after"


def test_standard_output_by_name_is_not_wiped(capfd):
    os.write(1, b"before ")
    write("/dev/stdout")
    assert capfd.readouterr().out == "before new"


def test_a_descriptor_that_is_open_for_reading_is_refused(tmp_path):
    (tmp_path / "in").write_text("old")
    with (tmp_path / "in").open() as file, pytest.raises(UserError, match="not open for writing"):
        write(f"/dev/fd/{file.fileno()}")


def test_a_write_protected_file_is_refused_even_to_root(tmp_path):
    (tmp_path / "out").touch(0o444)
    with pytest.raises(UserError, match="write-protected"):
        write(tmp_path / "out")
    assert (tmp_path / "out").read_text() == ""


def test_a_link_to_itself_is_refused(tmp_path):
    (tmp_path / "out").symlink_to("out")
    with pytest.raises(UserError, match="circle"):
        write(tmp_path / "out")
