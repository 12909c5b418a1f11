"""Rows whose cells may be quoted, as CSV and a spreadsheet's tab-separated text have them."""

import csv
import itertools
from collections.abc import Iterable, Iterator

from tf_introvnmt.data.lines import without_ending
from tf_introvnmt.data.readers.reading import CorpusFile
from tf_introvnmt.data.readers.tables import Row
from tf_introvnmt.errors import UserError


def csv_rows(
    lines: Iterable[str], separator: str, file: CorpusFile, first_number: int = 1
) -> Iterator[Row]:
    to_parse, to_keep = itertools.tee(lines)
    # Python's parser would end the row at a stray \r.
    without_returns = (without_ending(line).replace("\r", " ") + "\n" for line in to_parse)
    reader = csv.reader(without_returns, delimiter=separator, skipinitialspace=True, strict=True)
    number = first_number
    try:
        for cells in reader:
            line_count = first_number + reader.line_num - number
            yield Row(number, cells, "".join(itertools.islice(to_keep, line_count)))
            number += line_count
    except csv.Error as error:
        raise UserError(
            f"{file.line(number)} is not valid CSV ({error}). Put a cell that begins with a "
            'quote in quotes, with "" for each of its own, or save the table as TSV with no '
            "quoted cells."
        ) from None
