"""Reading the example pairs whose style a translator is to follow."""

import itertools
import os
from collections.abc import Iterable
from typing import TypeAlias

from tf_introvnmt.data.readers.pairs import read_for_model
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath

MAX_EXAMPLES = 1000

Examples: TypeAlias = StrPath | Iterable[tuple[str, str]]


def read_examples(examples: Examples, languages: tuple[str, str] | None) -> list[Pair]:
    """Lists the pairs, but no more than it takes to tell that they are over `MAX_EXAMPLES`.

    Args:
        examples: A file in any format of a corpus, or the pairs themselves.
        languages: The model's, which choose the columns.
    """
    if isinstance(examples, str | os.PathLike):
        records = read_for_model(examples, languages, "examples")
        examples = ((record.source, record.target) for record in records)
    if not isinstance(examples, Iterable):
        kind = type(examples).__name__
        raise UserError(f"The examples are a {kind}. Give a file, or a list of (source, target).")
    return list(itertools.islice(examples, MAX_EXAMPLES + 1))
