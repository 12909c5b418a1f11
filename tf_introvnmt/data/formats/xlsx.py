"""Excel workbooks."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from tf_introvnmt.data.formats.reading import Pair, Reading
from tf_introvnmt.data.formats.tables import Row, find_header, split_head, table_pairs
from tf_introvnmt.data.streams import too_large, unpacked_limit
from tf_introvnmt.errors import UserError


def xlsx_pairs(content: bytes, reading: Reading) -> Iterator[Pair]:
    """The pairs of the only sheet with text, or of every sheet that has a header."""
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(member.file_size for member in members) > unpacked_limit(len(content)):
            raise too_large(reading.name)
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        yield from _pairs(book, reading)
    # SyntaxError is what both XML parsers derive theirs from.
    except (zipfile.BadZipFile, OSError, LookupError, SyntaxError, TypeError, ValueError):
        raise UserError(
            f"{reading.name} is not a workbook that can be read. Save it again as .xlsx, "
            "without a password, or as CSV."
        ) from None


def _pairs(book: Any, reading: Reading) -> Iterator[Pair]:
    headed, bare, langs = [], [], reading.langs
    for sheet in book.worksheets:
        name = f"{reading.name}, sheet '{sheet.title}',"
        own = Reading(name, langs, reading.columns, reading.skipped)
        head, rest = split_head(_rows(sheet), own)
        if header := find_header(head, own):
            headed.append((head, rest, own))
            index, (source, target) = header  # the first header gives later sheets their direction
            langs = langs or (head[index].cells[source].strip(), head[index].cells[target].strip())
        elif head:
            bare.append((head, rest, own))
    if len(bare) > 1 and not headed:
        raise UserError(
            f"{reading.name} has {len(bare)} sheets, and none with a header that names the "
            "languages. Give --langs its headings, or save the one sheet alone."
        )
    for head, rest, _ in bare if headed else ():
        reading.skipped["rows of sheets without the header"] += len(head) + sum(1 for _ in rest)
    for table in headed or bare:
        yield from table_pairs(*table)


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record too few rows, and the rest would be lost
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield Row(number, list(map(_text, values)))


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    text: str = "" if value is None else unescape(str(value))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # escaped in halves
