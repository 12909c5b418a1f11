"""Reading lines of text."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import TypeVar

from tf_introvnmt.data.binary_files import check_is_text
from tf_introvnmt.data.streams import Stream, open_stream
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath

Row = TypeVar("Row")

MAX_LINE_CHARACTERS = 1_000_000
MAX_WHOLE_FILE_BYTES = 200_000_000  # of a format that is parsed in memory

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
    """Each line with its ending, and the first without its BOM."""
    beginning = stream.file.peek()
    check_is_text(beginning, stream.name)
    number = 0
    errors = "surrogateescape"  # a strict decoder fails a buffer at a time, which hides the line
    try:
        newline = _newline(beginning.decode(encoding, "ignore"), stream.name)
        with io.TextIOWrapper(stream.file, encoding, errors, newline) as file:
            # Three more than the limit leaves room for a BOM and the line ending.
            while line := file.readline(MAX_LINE_CHARACTERS + 3):
                number += 1
                # UTF-16 with no BOM can be valid UTF-8, with a NUL beside each letter.
                if _UNDECODED.search(line) or (number == 1 and 3 * line.count("\0") > len(line)):
                    raise _undecodable(stream.name, number, encoding)
                if number == 1:
                    line = line.removeprefix("\ufeff")
                    if not line.endswith("\n") and _BARE_RETURN.search(line):
                        raise bare_carriage_return(f"Line 1 of {stream.name}")
                if len(without_ending(line)) > MAX_LINE_CHARACTERS:
                    raise too_long(f"Line {number} of {stream.name}")
                yield line
    except UnicodeError:
        raise _undecodable(stream.name, number + 1, encoding) from None
    except LookupError:
        raise UserError(
            f"'{encoding}' is not a text encoding. Give --encoding one such as utf-8 or cp1252."
        ) from None


def _newline(beginning: str, name: str) -> str | None:
    """What ends a line, as `open` takes it: \\n alone, or None for an old Mac's \\r as well.

    If a stray \\r or a U+2028 ended a line of any file, the sides of a corpus would drift apart.
    """
    returns = len(_BARE_RETURN.findall(beginning))
    newlines = _QUOTED.sub("", beginning).count("\n")  # a Mac's spreadsheet has them in cells
    if returns <= newlines:
        return "\n"
    if newlines <= 1:  # an editor may have added one at the end
        return None
    raise UserError(
        f"{name} has newlines, and even more bare carriage returns, so it is not clear where its "
        "lines end. Save it with Unix or Windows line endings alone."
    )


def whole_text(stream: Stream, encoding: str, where_to_name_it: str = "with --encoding") -> str:
    """All the text at once, without its BOM."""
    check_is_text(stream.file.peek(), stream.name)
    content = stream.file.read(MAX_WHOLE_FILE_BYTES + 1)
    if len(content) > MAX_WHOLE_FILE_BYTES:
        raise UserError(
            f"{stream.name} is over {MAX_WHOLE_FILE_BYTES:,} bytes, and its format is read in "
            "memory. Give its pairs as JSON Lines, TSV or TMX, which may have any size."
        )
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise UserError(
            f"{stream.name} cannot be read as {encoding}. "
            f"Name its true encoding {where_to_name_it}."
        ) from None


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


def peeked(rows: Iterator[Row]) -> Iterator[Row]:
    """Gives the same rows, but reads the first at once, so that a bad file is reported early."""
    first = list(itertools.islice(rows, 1))
    return itertools.chain(first, rows)
