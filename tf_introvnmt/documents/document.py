"""A document's text on its way in, and its bytes on their way out."""

import codecs
import io
import re
import statistics
from typing import NamedTuple

from tf_introvnmt.data.binary_files import check_is_text
from tf_introvnmt.data.streams import BUFFER_BYTES
from tf_introvnmt.errors import UserError

MAX_DOCUMENT_BYTES = 20_000_000
NOTE_AUTHOR = "introvnmt"  # signs a note that is put into a document

_ENCODINGS_BY_BOM = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class TranslatedDocument(NamedTuple):
    """A document with its translations in place.

    Attributes:
        content: The bytes of the file.
        translated: How many units got a translation. A unit is an entry, a segment, a string or
            a cue.
        kept: How many stayed as they were, such as those that are translated already or locked.
        notes: What a person should check. Each note names its line.
    """

    content: bytes
    translated: int
    kept: int
    notes: list[str]


class Document(NamedTuple):
    """A file as it was given."""

    content: bytes
    name: str
    encoding: str  # of a file that names none itself

    def text(self, declared_encoding: str | None = None) -> str:
        """The text without its BOM, and with a newline at the end of each line."""
        check_is_text(self.content[:BUFFER_BYTES], self.name)
        encoding = self._encoding_by_bom() or declared_encoding or self.encoding
        try:
            text = self.content.decode(encoding)
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            remedy = "in its header" if declared_encoding else "with --encoding"
            raise UserError(
                f"Line {line} of {self.name} is not valid {encoding}. "
                f"Save the file as UTF-8, or name its true encoding {remedy}."
            ) from None
        except (LookupError, ValueError):
            raise UserError(
                f"{self.name} cannot be read as '{encoding}', which is not a text encoding. "
                "Name one such as utf-8 or cp1252."
            ) from None
        return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()

    def encoded(self, text: str) -> bytes:
        """`text` with this file's BOM and line ends. It is UTF-8 unless the BOM says otherwise."""
        encoding = self._encoding_by_bom()
        original = self.content.decode(encoding or self.encoding, "replace")
        newline = statistics.mode(re.findall(r"\r\n|\r|\n", original) or ["\n"])
        bom = "\ufeff" if encoding else ""
        # Only JSON can hold half of a surrogate pair, and it spells one as Python does.
        return (bom + text.replace("\n", newline)).encode(encoding or "utf-8", "backslashreplace")

    def damaged(self, line: int, kind: str, cause: str, remedy: str) -> UserError:
        return UserError(f"Line {line} of {self.name} is not valid {kind} ({cause}). {remedy}")

    def _encoding_by_bom(self) -> str | None:
        found = (name for bom, name in _ENCODINGS_BY_BOM.items() if self.content.startswith(bom))
        return next(found, None)


class Tally:
    """What has become of a document's units so far."""

    def __init__(self) -> None:
        self.translated = 0
        self.kept = 0
        self.notes: list[str] = []

    def note(self, line: int, remarks: tuple[str, ...], unit: str = "") -> None:
        place = f"Line {line} ({unit:.80})" if unit else f"Line {line}"
        if remarks:
            self.notes.append(" ".join(f"{place}: {' '.join(remarks)}".split()))

    def result(self, document: Document, text: str) -> TranslatedDocument:
        """The document with its new `text`, or byte for byte the same if nothing was translated."""
        content = document.encoded(text) if self.translated else document.content
        return TranslatedDocument(content, self.translated, self.kept, self.notes)
