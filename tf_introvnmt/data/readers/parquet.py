"""Parquet: a column for each language, or one `translation` struct with a field for each."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from tf_introvnmt.data.readers.columns import named_columns, numbered_columns, which_columns
from tf_introvnmt.data.readers.json_records import sentence
from tf_introvnmt.data.readers.reading import CorpusFile, Layout, Record
from tf_introvnmt.data.streams import BUFFER_BYTES, too_large, unpacked_limit
from tf_introvnmt.errors import UserError

BATCH_ROWS = 1000
ROW_GROUP_ROWS = 50_000  # at most, in a file that is written


def parquet_records(stream: io.BufferedReader, file: CorpusFile) -> Iterator[Record]:
    if not stream.seekable() or isinstance(stream.name, int):  # standard input has a number
        raise UserError(
            f"{file.name} is Parquet, whose index is at its end, so it cannot be read from stdin, "
            "a pipe or a packed file. Give it as a file of its own."
        )
    try:
        table = _open(stream)
        _check_size(table.metadata, os.fstat(stream.fileno()).st_size, file.name)
        columns = _text_columns(table.schema_arrow, file)
        file.layout = Layout("parquet", width=len(table.schema))
        number = 0
        for batch in table.iter_batches(BATCH_ROWS, columns=columns, use_threads=False):
            flat = pa.Table.from_batches([batch]).flatten()
            for source, target in zip(*(flat[name].to_pylist() for name in columns), strict=True):
                where = f"Row {number + 1} of {file.name}"
                yield Record(sentence(source, where), sentence(target, where), number=number)
                number += 1
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise UserError(
            f"{file.name} is not a Parquet file that can be read ({cause}). Get it again."
        ) from None


def copy_parquet_rows(output: BinaryIO, path: Path, records: Iterable[Record]) -> None:
    """Writes the rows of `path` that `records` came from, with all their columns and types."""
    numbers = (record.number for record in records)
    wanted = next(numbers, None)
    with _open(path) as table, pq.ParquetWriter(output, table.schema_arrow) as writer:
        start = 0
        for batch in table.iter_batches(ROW_GROUP_ROWS, use_threads=False):
            rows = []
            while wanted is not None and wanted < start + len(batch):
                rows.append(wanted - start)
                wanted = next(numbers, None)
            start += len(batch)
            writer.write_batch(batch.take(pa.array(rows, pa.int64())))


def _open(source: object) -> Any:
    # With a buffer, a column is read in pieces. Without one, all of a row group's is read at once.
    return pq.ParquetFile(source, buffer_size=BUFFER_BYTES, pre_buffer=False)


def _check_size(metadata: Any, file_bytes: int, name: str) -> None:
    groups = (metadata.row_group(i) for i in range(metadata.num_row_groups))
    # Equal rows take next to no room even unpacked, so each counts as a byte at least.
    if metadata.num_rows + sum(g.total_byte_size for g in groups) > unpacked_limit(file_bytes):
        raise too_large(name)


def _text_columns(schema: Any, file: CorpusFile) -> list[str]:
    """The names of the source's and the target's column, as in `en` or `translation.en`."""
    prefix = ""
    names = schema.names
    for field in schema:
        if field.name.casefold() == "translation" and pa.types.is_struct(field.type):
            prefix = f"{field.name}."
            names = [part.name for part in field.type]
    if file.columns:
        columns = numbered_columns(file.columns, len(names), file.name)
    elif found := named_columns(names, file.langs, file.name):
        columns = found
    else:
        raise which_columns(names, file.name)
    file.note_source(names[columns[0]])
    return [prefix + names[i] for i in columns]
