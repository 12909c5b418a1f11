"""Reading lines of text."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import TypeVar

from tf_introvnmt.data.streams import Stream, open_stream
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath

Row = TypeVar("Row")

MAX_LINE_CHARACTERS = 1_000_000

_UNDECODED = re.compile("[\udc80-\udcff]")  # what errors="surrogateescape" makes of a bad byte


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of whatever `open_stream` takes, without a BOM or line endings."""
    with open_stream(path) as stream:
        yield from lines_of(stream, encoding)


def lines_of(stream: Stream, encoding: str) -> Iterator[str]:
    """Only \\n ends a line. If \\r or U+2028 did too, the sides of a corpus would drift apart."""
    name, number = stream.name, 0
    errors = "surrogateescape"  # a strict decoder fails a buffer at a time, which hides the line
    try:
        with io.TextIOWrapper(stream.file, encoding, errors, newline="\n") as file:
            # Two more than the limit leaves room for the line ending.
            while line := file.readline(MAX_LINE_CHARACTERS + 2):
                number += 1
                line = line.removesuffix("\n").removesuffix("\r")
                if len(line) > MAX_LINE_CHARACTERS:
                    raise too_long(f"Line {number} of {name}")
                # UTF-16 with no BOM can be valid UTF-8, with a NUL beside each letter.
                if _UNDECODED.search(line) or (number == 1 and 3 * line.count("\0") > len(line)):
                    raise _undecodable(name, number, encoding)
                yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise _undecodable(name, number + 1, encoding) from None
    except LookupError:
        raise UserError(
            f"'{encoding}' is not a text encoding. Give --encoding one such as utf-8 or cp1252."
        ) from None


def check_line_endings(name: StrPath, lines: list[str]) -> None:
    """Takes all of a file's lines, or at least its first two."""
    if len(lines) == 1 and "\r" in lines[0]:
        raise UserError(
            f"The lines of {name} end in a bare carriage return, as on an old Mac, so it "
            "reads as one line. Save it with Unix or Windows line endings."
        )


def too_long(where: str) -> UserError:
    return UserError(
        f"{where} is over {MAX_LINE_CHARACTERS:,} characters. "
        "Put each sentence on a line of its own."
    )


def _undecodable(name: str, number: int, encoding: str) -> UserError:
    return UserError(
        f"Line {number} of {name} is not valid {encoding}. "
        "Name the file's encoding with --encoding, for example --encoding=cp1252 or utf-16."
    )


def begun(rows: Iterator[Row]) -> Iterator[Row]:
    """Reads the first row now, so that a bad file is reported before a model is loaded."""
    return itertools.chain(list(itertools.islice(rows, 1)), rows)
