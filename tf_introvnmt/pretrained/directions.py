"""Which of a model's directions `--langs` asks for."""

from collections.abc import Sequence
from typing import NamedTuple

from tf_introvnmt.data.readers.languages import matches, parse_label

MAX_LISTED = 12

Languages = tuple[str, str]  # of the source and the target


class Direction(NamedTuple):
    source: str | None  # None if the model reads many languages, or does not say which
    target: str | None
    prefix: str = ""  # what the model must read before each sentence

    def __str__(self) -> str:
        return f"{self.source or 'any'},{self.target or 'any'}"


def direction_for(languages: Languages, directions: Sequence[Direction]) -> Direction | None:
    """The one of `directions` that fits best, with the user's `languages` where it names none."""
    source, target = languages
    fitting = [each for each in directions if each.source is None or matches(source, [each.source])]
    best = matches(target, [each.target or target for each in fitting])
    if not best:
        return None
    chosen = fitting[best[0]]
    return Direction(chosen.source or source, chosen.target or target, chosen.prefix)


def single_language(label: str | None) -> str | None:
    """`label`, if it names one language and not a group, as `mul`, `ROMANCE` or `de+nl` do."""
    language = parse_label(label or "").language
    return None if language in (None, "mul") else label


def listed(directions: Sequence[Direction]) -> str:
    """The directions as `--langs` takes them."""
    names = "; ".join(map(str, directions[:MAX_LISTED]))
    more = len(directions) - MAX_LISTED
    return f"{names}; and {more} more" if more > 0 else names
