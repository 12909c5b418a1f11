"""The translations that a document has asked for, each made once and in batches."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tf_introvnmt.console import printable

_QUOTED_WORD = re.compile(r'(?<= ")[^" ]+(?=")')


class Translation(NamedTuple):
    text: str
    remarks: tuple[str, ...] = ()  # sentences for the reviewer

    def quoting(self, spellings: Mapping[str, str]) -> "Translation":
        """The same, but its remarks quote what the file has for each of these stand-ins."""

        def spelling(quoted: re.Match[str]) -> str:
            return one_line(spellings.get(quoted[0], quoted[0]))

        remarks = tuple(_QUOTED_WORD.sub(spelling, remark) for remark in self.remarks)
        return self._replace(remarks=remarks)


class TranslationMemory:
    """Answers at once, so that a format can be written as if it translated a text at a time.

    A text that it does not know is its own translation for now, and is listed in `missing`. The
    document is written again when those have been translated, until none is missing.

    Attributes:
        source_language: The model's, or "" if it is not known.
        target_language: Likewise.
    """

    def __init__(self, languages: tuple[str, str] | None = None) -> None:
        self.source_language, self.target_language = languages or ("", "")
        self.missing: dict[str, None] = {}  # a set that keeps its order
        self._known: dict[str, Translation] = {}

    def look_up(self, text: str) -> Translation:
        if text in self._known:
            return self._known[text]
        self.missing[text] = None
        return Translation(text)

    def add(self, text: str, translation: Translation) -> None:
        self._known[text] = translation
        del self.missing[text]


def one_line(remark: str) -> str:
    """A remark may quote any text, and must stay one line of a comment."""
    return printable(" ".join(remark.split()))


def all_remarks(translations: Iterable[Translation]) -> tuple[str, ...]:
    """The remarks of several translations, each once."""
    return tuple(dict.fromkeys(remark for each in translations for remark in each.remarks))
