"""Tables in text: TSV, and CSV with any of the usual separators."""

import contextlib
import csv
import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from tf_introvnmt.data.formats.reading import CorpusFile, Record
from tf_introvnmt.data.formats.tables import HEAD_ROWS, Row, find_header, split_head, table_records
from tf_introvnmt.data.formats.tsv import for_csv_module, tsv_rows
from tf_introvnmt.errors import UserError

SEPARATORS = "\t,;|"
SAMPLED_LINES = 200


def delimited_records(lines: Iterator[str], file: CorpusFile, is_csv: bool) -> Iterator[Record]:
    sample = list(itertools.islice(lines, SAMPLED_LINES))
    separator = _separator(sample, file, is_csv)
    rows = _rows(itertools.chain(sample, lines), separator, is_csv, file)
    layout, records = table_records(*split_head(rows, file), file)
    name = "csv" if is_csv or separator != "\t" else "tsv"
    file.layout = dataclasses.replace(layout, format=name, separator=separator)
    return records


def _rows(lines: Iterable[str], separator: str, is_csv: bool, file: CorpusFile) -> Iterator[Row]:
    if separator == "\t" and not is_csv:
        return tsv_rows(lines, file)
    return _csv_rows(lines, separator, file)


def _csv_rows(lines: Iterable[str], separator: str, file: CorpusFile) -> Iterator[Row]:
    to_parse, to_keep = itertools.tee(lines)
    reader = csv.reader(
        map(for_csv_module, to_parse), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = 1
    try:
        for cells in reader:
            line_count = reader.line_num + 1 - number
            yield Row(number, cells, "".join(itertools.islice(to_keep, line_count)))
            number += line_count
    except csv.Error as error:
        raise UserError(
            f"{file.line(number)} is not valid CSV ({error}). Put a cell that begins with a "
            'quote in quotes, with "" for each of its own, or save the table as TSV.'
        ) from None


def _separator(sample: list[str], file: CorpusFile, is_csv: bool) -> str:
    """The one that gives a header. Failing that, a tab; or in a CSV the one that fits every row."""
    trial = file.on_trial()
    widths = {}  # for each separator, those of the rows that it splits
    for separator in SEPARATORS:
        rows: list[Row] = []
        with contextlib.suppress(UserError):  # a wrong separator, or the sample ends in a quote
            rows += (row for row in _rows(sample, separator, is_csv, trial) if row.width())
        if find_header(rows[:HEAD_ROWS], trial):
            return separator
        widths[separator] = [len(row.cells) for row in rows if len(row.cells) > 1]
        if len(widths[separator]) * 2 < len(rows):  # it is punctuation in a few sentences
            widths[separator] = []
        if widths["\t"] and not is_csv:
            return "\t"
    if not is_csv:
        return "\t"
    most = max(map(len, widths.values()))
    common = [separator for separator, counts in widths.items() if len(counts) == most]
    steady = [separator for separator in common if len(set(widths[separator])) == 1] or common
    if most and len(steady) > 1:
        choices = " or ".join(map(repr, steady))
        raise UserError(
            f"The columns of {file.name} could be separated by {choices}. "
            "Give it a header that names the languages, or save it as TSV."
        )
    return steady[0]
