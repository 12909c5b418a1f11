"""Writes pairs as a TSV that reads back as the same pairs."""

from collections.abc import Iterable
from pathlib import PurePath
from typing import BinaryIO

from tf_introvnmt.data.formats.pairs import BEGINNINGS, SUFFIXES
from tf_introvnmt.data.formats.reading import Pair
from tf_introvnmt.data.formats.tables import passes_for_header
from tf_introvnmt.data.streams import ARCHIVES, PACKINGS
from tf_introvnmt.errors import UserError

MISLEADING = {*SUFFIXES, *PACKINGS, *ARCHIVES} - {".tsv", ".gz"}


def check_tsv_name(name: str) -> None:
    if (suffix := PurePath(name.lower().removesuffix(".gz")).suffix) in MISLEADING:
        raise UserError(
            f"The output is TSV, and no {suffix} file. End its name in .tsv or .tsv.gz."
        )


def write_tsv(file: BinaryIO, pairs: Iterable[Pair]) -> None:
    """The pairs must be clean. A header is written only if the first of them would be misread."""
    for number, pair in enumerate(pairs):
        row = f"{pair[0]}\t{pair[1]}\n".encode()
        if number == 0 and (
            passes_for_header(pair) or any(start.match(row) for start in BEGINNINGS.values())
        ):
            file.write(b"source\ttarget\n")
        file.write(row)
