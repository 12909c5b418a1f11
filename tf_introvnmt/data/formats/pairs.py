"""A file with both sides of a corpus, handed to the reader of its format."""

import re
from collections.abc import Iterator

from tf_introvnmt.console import note
from tf_introvnmt.data.formats.delimited import delimited_pairs
from tf_introvnmt.data.formats.jsonl import jsonl_pairs
from tf_introvnmt.data.formats.reading import Pair, Reading
from tf_introvnmt.data.lines import lines_of
from tf_introvnmt.data.streams import Stream, open_stream
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath

SUFFIXES = {
    ".csv": "csv",
    ".json": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".tmx": "xml",
    ".tsv": "tsv",
    ".xlf": "xml",
    ".xliff": "xml",
    ".xlsx": "xlsx",
}
# For a pipe, or any other name. UTF-16 has a NUL beside each of these letters.
BEGINNINGS = {
    "xml": re.compile(rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*<(\?xml|tmx|xliff|refset|srcset)"),
    "jsonl": re.compile(rb'(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*\{\s*"'),
    "xlsx": re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
}


def read_pairs(
    path: StrPath,
    langs: tuple[str, str] | None = None,
    columns: tuple[int, int] | None = None,
    encoding: str = "utf-8",
) -> Iterator[Pair]:
    """Each pair, with single spaces between its words. What is skipped is noted at the end."""
    count = 0
    with open_stream(path) as stream:
        reading = Reading(stream.name, langs, columns)
        for source, target in _pairs(stream, reading, encoding):
            count += 1
            yield " ".join(source.split()), " ".join(target.split())
    if not count:
        raise UserError(f"{reading.name} holds no pairs. Give a file with one in each row.")
    if skipped := ", ".join(f"{what}: {n:,}" for what, n in (+reading.skipped).items()):
        note(f"Skipped in {reading.name}: {skipped}.")


def _pairs(stream: Stream, reading: Reading, encoding: str) -> Iterator[Pair]:
    start = stream.file.peek().replace(b"\0", b"")
    seen = next((kind for kind, pattern in BEGINNINGS.items() if pattern.match(start)), "tsv")
    match SUFFIXES.get(stream.suffix, seen):
        case "xml":  # these two libraries are slow to import, and few runs need them
            from tf_introvnmt.data.formats.memories import memory_pairs

            return memory_pairs(stream.file, reading)
        case "xlsx":
            from tf_introvnmt.data.formats.xlsx import xlsx_pairs

            return xlsx_pairs(stream.file.read(), reading)
        case "jsonl":
            return jsonl_pairs(lines_of(stream, encoding), reading)
        case kind:
            return delimited_pairs(lines_of(stream, encoding), reading, is_csv=kind == "csv")
