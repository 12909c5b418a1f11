import gzip
import os
import sys

import pytest

from tf_introvnmt import UserError
from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS, read_lines

LINES = ["Grüße", "", "a\rb\u2028c\x85d\x0ce", "last"]
TEXT = "\n".join(LINES)


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("plain", f"{TEXT}\n".encode(), "utf-8"),
        ("no_last_newline", TEXT.encode(), "utf-8"),
        ("windows", f"{TEXT}\n".replace("\n", "\r\n").encode("utf-8-sig"), "utf-8"),
        ("wide", TEXT.encode("utf-16"), "utf-16"),
        ("packed.GZ", gzip.compress(TEXT.encode(), mtime=0), "utf-8"),
    ],
)
def test_a_line_ends_at_a_newline_and_nowhere_else(name, content, encoding, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert list(read_lines(tmp_path / name, encoding)) == LINES


@pytest.mark.parametrize("ending", ["\r", "\n", ""])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_old_macs_lines_end_at_a_carriage_return(ending, encoding, save):
    lines = ["上上上上", "", "two", "last"]  # in UTF-16, 上 holds the byte of a newline
    path = save("mac", ("\r".join(lines) + ending).encode(encoding))
    assert list(read_lines(path, encoding)) == lines


@pytest.mark.parametrize("lines", [["a\rb\rc\rd", "e", "f"], ["a\r\tb\r\tc"], ["a\rb", "c\rd"]])
def test_a_stray_carriage_return_ends_no_line(lines, save):
    assert list(read_lines(save("unix", "\n".join(lines) + "\n"))) == lines


@pytest.fixture
def pipe_to_stdin(monkeypatch):
    reading_end, writing_end = os.pipe()
    # A read that would have waited gives nothing instead, and so fails the test.
    os.set_blocking(reading_end, False)
    with os.fdopen(reading_end) as stdin, os.fdopen(writing_end, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield pipe


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_line_of_an_open_pipe_is_given_once_it_has_arrived(ending, pipe_to_stdin):
    lines = read_lines("-")
    for line in "a\rb", "", "c":
        pipe_to_stdin.write(line.encode() + ending)
        assert next(lines) == line


def test_a_pipe_may_have_an_old_macs_lines(pipe_to_stdin):
    pipe_to_stdin.write(b"a\rb\rc\r")
    pipe_to_stdin.close()
    assert list(read_lines("-")) == ["a", "b", "c"]


def test_a_bad_byte_is_found_by_its_line(tmp_path):
    (tmp_path / "de").write_bytes(b"gut\n" * 5000 + "schön\n".encode("cp1252"))
    with pytest.raises(UserError, match=r"Line 5001 of .*de is not valid utf-8.*--encoding"):
        list(read_lines(tmp_path / "de"))
    assert list(read_lines(tmp_path / "de", "cp1252"))[-1] == "schön"


@pytest.mark.parametrize(
    ("name", "content", "encoding", "message"),
    [
        ("cut.gz", gzip.compress(b"text\n" * 100)[:-12], "utf-8", "is damaged"),
        ("long", b"a" * (MAX_LINE_CHARACTERS + 1), "utf-8", "over 1,000,000 characters"),
        ("text", b"text", "utf-9", "not a text encoding"),
        ("missing", None, "utf-8", "No such file"),
        ("wide", "A dog.\n".encode("utf-16-le"), "utf-8", "Line 1 .* not valid utf-8"),
        ("mac", b"a" * 70_000 + b"\rb\r", "utf-8", "bare carriage return"),
        ("mixed", b"a\rb\rc\rd\ne\n", "utf-8", "not clear where its lines end"),
        ("a.pdf", b"%PDF-1.7\n", "utf-8", "is a PDF document"),
    ],
    ids=["truncated", "long", "encoding", "missing", "utf-16", "late return", "mixed", "binary"],
)
def test_an_unreadable_file_gets_its_cause(name, content, encoding, message, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(read_lines(tmp_path / name, encoding))
