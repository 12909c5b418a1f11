"""Tables in text: TSV, and CSV with any of the usual separators."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator

from tf_introvnmt.data.readers.csv_rows import csv_rows
from tf_introvnmt.data.readers.reading import CorpusFile, Record
from tf_introvnmt.data.readers.tables import HEAD_ROWS, Row, find_header, split_head, table_records
from tf_introvnmt.data.readers.tsv import tsv_rows
from tf_introvnmt.errors import UserError

SEPARATORS = "\t,;|"
SAMPLED_LINES = 200


def delimited_records(lines: Iterator[str], file: CorpusFile, is_csv: bool) -> Iterator[Record]:
    sample = list(itertools.islice(lines, SAMPLED_LINES))
    separator = _separator(sample, file, is_csv)
    lines = itertools.chain(sample, lines)
    format = "csv" if is_csv or separator != "\t" else "tsv"
    rows = csv_rows(lines, separator, file) if format == "csv" else tsv_rows(lines, file)
    layout, records = table_records(*split_head(rows, file), file)
    file.layout = dataclasses.replace(layout, format=format, separator=separator)
    return records


def _separator(sample: list[str], file: CorpusFile, is_csv: bool) -> str:
    """The one that gives a header. Failing that, a tab; or in a CSV the one that fits every row."""
    has_tab = ["\t" in line for line in sample if line.strip()]
    if not is_csv and 2 * sum(has_tab) >= len(has_tab):
        return "\t"
    widths = {}  # for each separator, those of the rows that it splits
    for separator in SEPARATORS:
        rows: list[Row] = []
        with contextlib.suppress(UserError):  # a wrong separator, or the sample ends in a quote
            rows += (row for row in csv_rows(sample, separator, file) if row.width())
        if find_header(rows[:HEAD_ROWS], file):
            return separator
        widths[separator] = [len(row.cells) for row in rows if len(row.cells) > 1]
        if len(widths[separator]) * 2 < len(rows):  # it is punctuation in a few sentences
            widths[separator] = []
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
