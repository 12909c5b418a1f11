"""Which of a file's headings, keys or languages are the source and the target."""

import itertools
from collections.abc import Iterable, Sequence

from tf_introvnmt.data.readers.languages import FILLERS, matches, parse_label
from tf_introvnmt.errors import UserError


def named_columns(
    labels: Sequence[str], langs: tuple[str, str] | None, where: str
) -> tuple[int, int] | None:
    """Where the source and the target are under these headings or keys, if they say."""
    parsed = [parse_label(label) for label in labels]
    by_language = [matches(wanted, labels) for wanted in langs or ()]
    by_side = [[i for i, label in enumerate(parsed) if label.side == side] for side in (0, 1)]
    if by_language and all(by_language) and by_language[0] != by_language[1]:
        found = by_language
    elif all(by_side):
        found = by_side
        # Beside a "text", a "source" is where that came from.
        has_text = not FILLERS.isdisjoint(label.strip().casefold() for label in labels)
        has_other_languages = langs and any(parsed[i].language for side in by_side for i in side)
        if has_text or has_other_languages or any(by_language):
            raise which_columns(labels, where)
    else:
        # "id" and "no" are the codes of two languages, and more often head a row's number.
        languages = [
            i
            for i, label in enumerate(parsed)
            if label.language and labels[i].strip().casefold() not in ("id", "no")
        ]
        if langs or len({parsed[i] for i in languages}) < 2:
            return None
        found = [languages[:1], languages[1:]]
    if len(found[0]) > 1 or len(found[1]) > 1:
        raise which_columns([labels[i] for i in sorted(found[0] + found[1])], where)
    return found[0][0], found[1][0]


def numbered_columns(columns: tuple[int, int], width: int, where: str) -> tuple[int, int]:
    """The indices of the columns that the user has counted from 1."""
    if max(columns) > width:
        raise UserError(f"{where} has {width} columns. Lower --columns.")
    return columns[0] - 1, columns[1] - 1


def is_reversed(declared: tuple[str, str], langs: tuple[str, str], where: str) -> bool:
    """Whether a file's own source and target are wanted the other way round.

    A language that the file does not declare is empty, and fits any.
    """

    def fits(language: str, side: int) -> bool:
        return not declared[side] or side in matches(language, declared)

    if fits(langs[0], 0) and fits(langs[1], 1):
        return False
    if fits(langs[0], 1) and fits(langs[1], 0):
        return True
    raise which_columns(filter(None, declared), where)


def which_columns(labels: Iterable[str], where: str) -> UserError:
    listed = ", ".join(f"'{label.strip():.30}'" for label in itertools.islice(labels, 12))
    return UserError(
        f"{where} has {listed}, and it is not clear which are the source and the "
        "target. Name those two with --langs, as the file spells them, or number a table's with "
        "--columns."
    )
