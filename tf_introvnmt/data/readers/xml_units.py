"""Streams the units of a translator's XML file to the reader of TMX or of XLIFF."""

import io
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from tf_introvnmt.data.binary_files import check_is_text
from tf_introvnmt.data.readers.inline_codes import local_name
from tf_introvnmt.data.readers.reading import CorpusFile, Record
from tf_introvnmt.data.readers.tmx import tmx_records
from tf_introvnmt.data.readers.xliff import xliff_records
from tf_introvnmt.errors import UserError

UNITS = "{*}tu", "{*}trans-unit", "{*}unit"
BLOCK_CHARACTERS = 2**16
MAX_REFERENCE_CHARACTERS = 16  # of one such as &#x001F;

_DECLARED_ENCODING = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf))([\w.:-]+)""")
# XML 1.0 forbids control characters, but TMX made from Word documents is full of them.
_CONTROL = re.compile(
    r"[\0-\x08\x0b\x0c\x0e-\x1f]|&#x0*(1?[0-9A-Fa-f]);|&#0*([12]?[0-9]|3[01]);",
)
_WORDS_CONTROLS = {0x1E: "-", 0x1F: ""}  # its no-break hyphen and its optional hyphen


def xml_records(stream: io.BufferedReader, file: CorpusFile) -> Iterator[Record]:
    units = _units(stream, file.name)
    first = next(units, None)
    if first is None:
        raise UserError(
            f"{file.name} holds no unit of TMX or XLIFF. If it is one side of a test set, "
            "give it and the other with --source and --target."
        )
    read = tmx_records if local_name(first) == "tu" else xliff_records
    return read(itertools.chain([first], units), file)


def _units(stream: io.BufferedReader, name: str) -> Iterator[Any]:
    """Each unit, which is forgotten once it has been read."""
    parser = etree.XMLPullParser(
        tag=UNITS,
        encoding="utf-8",
        resolve_entities="internal",
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for block in _blocks(stream, name):
            parser.feed(_CONTROL.sub(_without_control, block).encode())
            for _, unit in parser.read_events():
                yield unit
                _forget(unit)
        parser.close()
        yield from (unit for _, unit in parser.read_events())
    except etree.XMLSyntaxError as error:
        raise UserError(
            f"{name} is not valid XML, or needs an outside entity ({' '.join(error.msg.split())}). "
            "Correct it, or export it again."
        ) from None


def _blocks(stream: io.BufferedReader, name: str) -> Iterator[str]:
    """The text, in the encoding that it declares, and cut nowhere inside a reference like &#31;."""
    beginning = stream.peek()
    check_is_text(beginning, name)
    declared = _DECLARED_ENCODING.match(beginning)
    # XML tells UTF-8, 16 and 32 apart by the same first bytes as JSON does.
    encoding = declared[1].decode() if declared else json.detect_encoding(beginning)
    try:
        with io.TextIOWrapper(stream, encoding) as text:
            held = ""
            while more := text.read(BLOCK_CHARACTERS):
                block = held + more
                start = block.rfind("&", -MAX_REFERENCE_CHARACTERS)
                block, held = (block, "") if start < 0 else (block[:start], block[start:])
                yield block
            yield held
    except (UnicodeError, LookupError):
        raise UserError(
            f"{name} cannot be read as {encoding}. Name its true encoding in its first line, as "
            'in <?xml version="1.0" encoding="windows-1252"?>.'
        ) from None


def _without_control(found: re.Match[str]) -> str:
    hexadecimal, decimal = found.groups()
    code = int(hexadecimal, 16) if hexadecimal else int(decimal) if decimal else ord(found[0])
    return _WORDS_CONTROLS.get(code, " ")


def _forget(unit: Any) -> None:
    """Frees a unit and all before it, except for the headers, which lie further up."""
    unit.clear()
    for element in unit, *unit.iterancestors("{*}group"):
        while element.getprevious() is not None:
            del element.getparent()[0]
