"""Reading a glossary: a table of terms with a column for each language."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

import regex

from tf_introvnmt.console import note
from tf_introvnmt.data.readers.pairs import read_for_model
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath
from tf_introvnmt.text.cleaning import clean_pair

MAX_TERMS = 200_000
MAX_TERM_CHARACTERS = 200
MAX_NAMED_CONFLICTS = 5

Glossary: TypeAlias = StrPath | Mapping[str, str]

_WORD = regex.compile(r"[\p{L}\p{M}]+|\p{N}+|\S")


class _Entry(NamedTuple):
    place: str  # for messages, as "row 3"
    source: str
    target: str


def read_glossary(glossary: Glossary, languages: tuple[str, str] | None) -> dict[str, str]:
    """The clean translation of each clean term. No two terms differ only by their case.

    Args:
        glossary: A file in any format of a corpus, or a mapping from terms to their translations.
        languages: The model's, which choose the columns.
    """
    if isinstance(glossary, Mapping):
        return _terms(_mapping_entries(glossary), "the glossary")
    return _terms(_file_entries(glossary, languages), str(glossary))


def _mapping_entries(glossary: Mapping[str, str]) -> Iterator[_Entry]:
    for number, pair in enumerate(glossary.items(), 1):
        if not all(isinstance(side, str) for side in pair):
            raise UserError(f"Entry {number} of the glossary is not text. Give strings only.")
        source, target = (side.encode(errors="replace").decode() for side in pair)
        yield _Entry(f"entry {number}", *clean_pair((source, target)))


def _file_entries(path: StrPath, languages: tuple[str, str] | None) -> Iterator[_Entry]:
    for number, record in enumerate(read_for_model(path, languages, "a glossary"), 1):
        place = f"row {record.line}" if record.line else f"entry {number}"
        yield _Entry(place, *clean_pair((record.source, record.target)))


def _terms(entries: Iterable[_Entry], name: str) -> dict[str, str]:
    by_words: dict[tuple[str, ...], _Entry] = {}
    conflicts = []
    half_filled = 0
    for number, entry in enumerate(entries, 1):
        _check_size(entry, number, name)
        if not (entry.source and entry.target):  # as in a table of many languages
            half_filled += 1
            continue
        first = by_words.setdefault(_words(entry.source), entry)
        if _words(first.target) != _words(entry.target):
            conflicts.append(
                f"{first.source!r} is {first.target!r} in {first.place}, and {entry.target!r} in "
                f"{entry.place}"
            )
    if conflicts:
        others = len(conflicts) - MAX_NAMED_CONFLICTS
        listed = "; ".join(conflicts[:MAX_NAMED_CONFLICTS])
        more = f"; and {others:,} more" if others > 0 else ""
        raise UserError(
            f"Entries of {name} contradict each other: {listed}{more}. A term is matched whatever "
            "its case, so keep one translation of each."
        )
    if half_filled and not by_words:
        raise UserError(f"No term of {name} has a translation. Fill in both languages' columns.")
    if half_filled:
        note(f"Skipped in {name}: terms with an empty side: {half_filled:,}.")
    return {entry.source: entry.target for entry in by_words.values()}


def _check_size(entry: _Entry, number: int, name: str) -> None:
    if number > MAX_TERMS:
        raise UserError(f"There are over {MAX_TERMS:,} terms in {name}. Keep those that you need.")
    if max(len(entry.source), len(entry.target)) > MAX_TERM_CHARACTERS:
        raise UserError(
            f"The term in {entry.place} of {name} is over {MAX_TERM_CHARACTERS} characters. A "
            "glossary is for words and phrases; to teach whole sentences, tune the model on them."
        )


def _words(term: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(term.lower().replace("\u2019", "'").replace("&amp;", "&")))
