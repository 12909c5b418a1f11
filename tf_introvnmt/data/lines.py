"""Reading lines of text from plain files, gzipped files and standard input."""

import gzip
import re
import sys
import zlib
from collections.abc import Iterator
from typing import TextIO

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath, is_gzip, user_path

MAX_LINE_CHARACTERS = 1_000_000

_UNDECODED = re.compile("[\udc80-\udcff]")  # what errors="surrogateescape" makes of a bad byte


def read_lines(path: StrPath, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of `path`, or of stdin if it is "-", without a BOM or line endings.

    Only \\n ends a line. If \\r or U+2028 did too, the sides of a corpus would drift apart.
    """
    name, number = "standard input" if path == "-" else str(path), 0
    try:
        with _open(path, encoding) as file:
            # Two more than the limit leaves room for the line ending.
            while line := file.readline(MAX_LINE_CHARACTERS + 2):
                number += 1
                line = line.removesuffix("\n").removesuffix("\r")
                if len(line) > MAX_LINE_CHARACTERS:
                    raise UserError(
                        f"Line {number} of {name} is over {MAX_LINE_CHARACTERS:,} characters. "
                        "Put each sentence on a line of its own."
                    )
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
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{name} is not a whole gzip file ({error}). Get it again.") from None
    except OSError as error:
        raise UserError(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def _open(path: StrPath, encoding: str) -> TextIO:
    errors = "surrogateescape"  # a strict decoder fails a buffer at a time, which hides the line
    if is_gzip(path):
        return gzip.open(user_path(path), "rt", encoding=encoding, errors=errors, newline="\n")
    file = sys.stdin.fileno() if path == "-" else user_path(path)
    return open(file, encoding=encoding, errors=errors, newline="\n", closefd=path != "-")


def _undecodable(name: str, number: int, encoding: str) -> UserError:
    return UserError(
        f"Line {number} of {name} is not valid {encoding}. "
        "Name the file's encoding with --encoding, for example --encoding=cp1252 or utf-16."
    )
