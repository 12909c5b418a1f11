"""Reading lines of text."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import TypeVar

from tf_introvnmt.data.signatures import check_is_text
from tf_introvnmt.data.streams import Stream, open_stream
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath

Row = TypeVar("Row")

MAX_LINE_CHARACTERS = 1_000_000
MAX_STRAY_RETURNS = 10  # per line, on average, of a file whose lines seem to end in \n

_UNDECODED = re.compile("[\udc80-\udcff]")  # what errors="surrogateescape" makes of a bad byte
# One before a tab is no line's end: `paste` leaves it there when it joins two Windows files.
_BARE_RETURN = re.compile(r"\r[^\r\n\t]")
_QUOTED = re.compile(r'"[^"\r]*"')


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of whatever `open_stream` takes, without a BOM or line endings.

    A line of a pipe is given as soon as it has arrived.
    """
    with open_stream(path) as stream:
        yield from map(without_ending, lines_of(stream, encoding))


def without_ending(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


def lines_of(stream: Stream, encoding: str) -> Iterator[str]:
    """Each line with its ending."""
    for number, line in enumerate(text_of(stream, encoding), 1):
        if number == 1 and not line.endswith("\n") and _BARE_RETURN.search(line):
            raise bare_carriage_return(f"Line 1 of {stream.name}")
        if len(line) > MAX_LINE_CHARACTERS and len(without_ending(line)) > MAX_LINE_CHARACTERS:
            raise too_long(f"Line {number} of {stream.name}")
        yield line


def text_of(stream: Stream, encoding: str) -> Iterator[str]:
    """The text without its BOM, a line at a time. A line that is too long comes in parts."""
    beginning = stream.file.peek()
    check_is_text(beginning, stream.name)
    number = 1
    errors = "surrogateescape"  # a strict decoder fails a buffer at a time, which hides the line
    try:
        newline = None if _has_old_mac_endings(beginning.decode(encoding, "ignore")) else "\n"
        with io.TextIOWrapper(stream.file, encoding, errors, newline) as file:
            # Three more than the limit leaves room for a BOM and the line ending.
            while line := file.readline(MAX_LINE_CHARACTERS + 3):
                # UTF-16 with no BOM can be valid UTF-8, with a NUL beside each letter.
                if _UNDECODED.search(line) or (number == 1 and 3 * line.count("\0") > len(line)):
                    raise _undecodable(stream.name, number, encoding)
                yield line.removeprefix("\ufeff") if number == 1 else line
                number += line.endswith("\n")
    except UnicodeError:
        raise _undecodable(stream.name, number, encoding) from None
    except LookupError:
        raise UserError(
            f"'{encoding}' is not a text encoding. Give --encoding one such as utf-8 or cp1252."
        ) from None


def _has_old_mac_endings(beginning: str) -> bool:
    """Whether most lines end in a bare \\r, though a cell or the file itself may end in a \\n.

    In any other file only \\n ends a line. If a stray \\r or a U+2028 did too, the sides of a
    corpus would drift apart.
    """
    returns = len(_BARE_RETURN.findall(beginning))
    has_unix_lines = beginning.endswith("\n") and "\n" in beginning.rstrip("\n")
    if has_unix_lines or beginning.endswith("\r\n"):
        return returns > MAX_STRAY_RETURNS * beginning.count("\n")
    return returns > _QUOTED.sub("", beginning).count("\n")


def bare_carriage_return(where: str) -> UserError:
    return UserError(
        f"{where} has a bare carriage return in it, which ends a line on an old Mac, so it may be "
        "several lines. Save the file with Unix or Windows line endings alone."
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
