"""HTML pages. The model keeps their tags, so it only has to be given each of those whole."""

from collections.abc import Iterator

import regex

from tf_introvnmt.documents.document import Document, Tally, TranslatedDocument
from tf_introvnmt.documents.memory import Translation, TranslationMemory
from tf_introvnmt.documents.texts import MAX_TEXT_CHARACTERS, TOO_LONG
from tf_introvnmt.text import spans

# A line break inside a script, a comment or a tag is a part of it, and ends no row.
_SPAN_OR_BREAK = regex.compile(f"{spans.BLOCK_TAG}|{spans.COMMENT}|{spans.ANY_TAG}|(?P<break>\n)")


def translate_html(document: Document, memory: TranslationMemory) -> TranslatedDocument:
    tally = Tally()
    translated_rows = []
    line = 1
    for row in _rows(document.text()):
        translation = _translate(row, memory)
        tally.note(line, translation.remarks)
        if translation.text == row:
            tally.kept += 1
        else:
            tally.translated += 1
        translated_rows.append(translation.text)
        line += row.count("\n") + 1
    return tally.result(document, "\n".join(translated_rows))


def _rows(text: str) -> Iterator[str]:
    start = 0
    for found in _SPAN_OR_BREAK.finditer(text):
        if found["break"]:
            yield text[start : found.start()]
            start = found.end()
    yield text[start:]


def _translate(row: str, memory: TranslationMemory) -> Translation:
    if not _SPAN_OR_BREAK.sub("", row).strip():
        return Translation(row)
    if len(row) > MAX_TEXT_CHARACTERS:
        return Translation(row, (TOO_LONG,))
    return memory.look_up(row)
