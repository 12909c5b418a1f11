"""Excel workbooks."""

import dataclasses
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.escape import unescape

from tf_introvnmt.data.binary_files import check_is_text
from tf_introvnmt.data.readers.reading import CorpusFile, Layout, Record
from tf_introvnmt.data.readers.tables import Row, find_header, split_head, table_records
from tf_introvnmt.data.streams import too_large, unpacked_limit
from tf_introvnmt.errors import UserError

# Excel's own limits.
MAX_ROWS = 1_048_576
MAX_CELL_CHARACTERS = 32_767

# What a workbook spells as _xHHHH_: characters that XML forbids, and the _ of such a spelling.
_ESCAPED = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def xlsx_records(stream: io.BufferedReader, file: CorpusFile) -> Iterator[Record]:
    """The pairs of the only sheet with text, or of every sheet that has a header."""
    content = stream.read()
    if not content.startswith(b"PK"):
        check_is_text(content, file.name)  # it names an .xls, and a workbook with a password
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(member.file_size for member in members) > unpacked_limit(len(content)):
            raise too_large(file.name)
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        yield from _records(book, file)
    # SyntaxError is what both XML parsers derive theirs from.
    except (zipfile.BadZipFile, OSError, LookupError, SyntaxError, TypeError, ValueError):
        raise UserError(
            f"{file.name} is not a workbook that can be read. Save it again as .xlsx or as CSV "
            "or, if it is an archive, end its name in .zip."
        ) from None


def _records(book: Any, file: CorpusFile) -> Iterator[Record]:
    headed = []
    bare = []
    langs = file.langs
    for sheet in book.worksheets:
        part = dataclasses.replace(file, name=f"{file.name}, sheet '{sheet.title}',", langs=langs)
        head, rest = split_head(_rows(sheet), part)
        if header := find_header(head, part):
            headed.append((head, rest, part))
            # The first header gives later sheets their direction.
            source, target = (head[header.position].cells[i].strip() for i in header.columns)
            langs = langs or (source, target)
        elif head:
            bare.append((head, rest, part))
    if len(bare) > 1 and not headed:
        raise UserError(
            f"{file.name} has {len(bare)} sheets, and none with a header that names the "
            "languages. Give --langs its headings, or save the one sheet alone."
        )
    for head, rest, _ in bare if headed else ():
        file.skipped["rows of sheets without the header"] += len(head) + sum(1 for _ in rest)

    tables = [table_records(*table) for table in headed or bare]
    layouts = [layout for layout, _ in tables]
    if layouts and all(layout == layouts[0] for layout in layouts):
        file.layout = dataclasses.replace(layouts[0], format="xlsx")
    elif layouts:  # their rows do not fit under one header
        file.layout = Layout(width=max(layout.width for layout in layouts))
    for _, records in tables:
        yield from records


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record too few rows, and the rest would be lost
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = list(map(_text, values))
        numbers_or_text = [
            value if isinstance(value, int | float) else text
            for value, text in zip(values, cells, strict=True)
        ]
        yield Row(number, cells, values=numbers_or_text)


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    text: str = "" if value is None else unescape(str(value))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # escaped in halves


def write_xlsx(output: BinaryIO, rows: Iterable[Sequence[object]]) -> None:
    """Writes one sheet. Its rows wait in a temporary file, and not in memory."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Pairs")
    try:
        for number, values in enumerate(rows, 1):
            if number > MAX_ROWS:
                raise UserError(f"A sheet holds {MAX_ROWS:,} rows at most. Write TSV instead.")
            sheet.append([_cell(sheet, value) for value in values])
    finally:
        book.save(output)  # nothing else closes and removes the temporary file


def _cell(sheet: Any, value: object) -> object:
    if not isinstance(value, str):
        return value
    text = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
    if len(text) > MAX_CELL_CHARACTERS:
        raise UserError(
            f"A cell holds {MAX_CELL_CHARACTERS:,} characters at most. Write TSV instead."
        )
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # or else =1+1 would be a formula
    return cell
