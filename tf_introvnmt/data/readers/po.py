"""gettext's PO catalogs."""

import email
import gettext
import io
import re
from collections.abc import Iterator
from typing import Any

from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, PoFileParser

from tf_introvnmt.data.lines import MAX_LINE_CHARACTERS, too_long, whole_text
from tf_introvnmt.data.readers.columns import is_reversed
from tf_introvnmt.data.readers.reading import CorpusFile, Record
from tf_introvnmt.data.streams import Stream
from tf_introvnmt.errors import UserError

MAX_PLURAL_FORMS = 10  # no language has more than six

_CHARSET = re.compile(rb"^[^#\n]*Content-Type:.*charset=(?!CHARSET)([\w.:-]+)", re.MULTILINE)
_PLACEHOLDER = re.compile("[%{]")
_LINE = re.compile(r'\s*+(#.*|(msg\w+(\[\d\])?\s*)?"(?:[^"\\]|\\.)*+")?\s*')


class _Entries(Catalog):
    """Takes the entries as they come. A `Catalog` would merge them, and refuse an odd date."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Message] = []

    @property
    def num_plurals(self) -> int:
        return MAX_PLURAL_FORMS

    def __setitem__(self, id: Any, message: Message) -> None:
        self.entries.append(message)


def po_records(stream: Stream, file: CorpusFile, encoding: str) -> Iterator[Record]:
    catalog = _parse(_decode(stream, encoding), file)
    file.skipped["obsolete entries"] += len(catalog.obsolete)
    header_text = next((str(entry.string) for entry in catalog.entries if not entry.id), "")
    header = email.message_from_string(header_text)
    declared = header.get("X-Source-Language", "").strip(), header.get("Language", "").strip()
    is_turned = file.langs and is_reversed(declared, file.langs, file.name)
    singular, plurals = _plural_forms(header.get("Plural-Forms", ""))
    for entry in catalog.entries:
        if not entry.id:
            continue
        pairs = [pair for pair in _pairs(entry, singular, plurals) if pair[1].strip()]
        if not pairs:
            file.skipped["untranslated entries"] += 1
        elif entry.fuzzy:
            file.skipped["fuzzy entries"] += 1
        else:
            for source, target in pairs:
                if max(len(source), len(target)) > MAX_LINE_CHARACTERS:
                    raise too_long(file.line(entry.lineno or 1))
                yield Record(target, source) if is_turned else Record(source, target)


def _decode(stream: Stream, encoding: str) -> str:
    """The text, in the charset that its header names, or else in `encoding`."""
    if declared := _CHARSET.search(stream.file.peek()):
        return whole_text(stream, declared[1].decode(), "in its header's Content-Type")
    return whole_text(stream, encoding)


def _parse(text: str, file: CorpusFile) -> _Entries:
    lines = list(io.StringIO(text, newline=None))
    catalog = _Entries()
    try:
        for index, line in enumerate(lines):
            if not _LINE.fullmatch(line):  # Babel would cut a letter off for the missing quote
                raise PoFileError("A string must be in quotes", catalog, line, index)
        # Babel refuses some comments that gettext writes. Only flags and obsolete entries matter.
        entries = ("" if re.match(r"\s*#(?![,~])|#~\|", line) else line for line in lines)
        PoFileParser(catalog, abort_invalid=True).parse(entries)
    except PoFileError as error:
        cause = str(error).rpartition(" on ")[0]
        raise UserError(
            f"{file.line(error.lineno + 1)} is not valid PO ({cause}). Correct it; "
            "'msgfmt --check' shows every such fault."
        ) from None
    return catalog


def _plural_forms(header: str) -> tuple[int, set[int]]:
    """Which form translates the singular, and which the plural. In Arabic, form 0 is for none."""
    rule = re.search(r"\bplural\s*=([^;]+)", header)
    try:
        form_for = gettext.c2py(rule[1].strip() if rule else "n != 1")
        singular = form_for(1)
        has_one_form = all(form_for(count) == singular for count in range(10))
    except (ValueError, ArithmeticError):  # such as a template's "plural=EXPRESSION"
        singular = 0
        has_one_form = False
    return singular, {singular} if has_one_form else set(range(MAX_PLURAL_FORMS)) - {singular}


def _pairs(entry: Message, singular: int, plurals: set[int]) -> list[tuple[str, str]]:
    if isinstance(entry.id, str):
        return [(entry.id, str(entry.string))]
    pairs = []
    for form, translation in enumerate(entry.string or ()):
        # Where this form serves other counts too, it may hold a count that "a file" lacks.
        adds_count = bool(_PLACEHOLDER.search(translation)) > bool(_PLACEHOLDER.search(entry.id[0]))
        if form == singular and not adds_count:
            pairs.append((entry.id[0], translation))
        if form in plurals:
            pairs.append((entry.id[1], translation))
    return list(dict.fromkeys(pairs))  # forms are often spelt alike
