"""What the reader of a file with both sides is told, and what it reports besides the pairs."""

import collections
import dataclasses

Pair = tuple[str, str]


@dataclasses.dataclass
class Reading:
    name: str  # of the file, for messages
    langs: tuple[str, str] | None = None
    columns: tuple[int, int] | None = None  # from 1; for a table without a header
    # What the file holds that is not a pair, by a plural such as "empty rows".
    skipped: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
