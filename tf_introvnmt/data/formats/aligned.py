"""Pairs from a file for each side, and the checks that the sides have not drifted apart."""

import itertools
from collections.abc import Iterable, Iterator

from tf_introvnmt.data.formats.reading import Pair
from tf_introvnmt.data.formats.sides import Sentence, read_side
from tf_introvnmt.data.lines import check_line_endings
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath


def read_aligned(source: StrPath, target: StrPath, encoding: str = "utf-8") -> Iterator[Pair]:
    """Reads two files in which sentence n of one translates sentence n of the other."""
    if source == target == "-":
        raise UserError(
            "Both sides cannot come from stdin. Give them as one table, with --corpus=-."
        )
    return aligned(source, read_side(source, encoding), target, read_side(target, encoding))


def aligned(
    source: StrPath, sources: Iterable[Sentence], target: StrPath, targets: Iterable[Sentence]
) -> Iterator[Pair]:
    count, surplus, has_text, is_uneven = 0, [0, 0], False, False
    for x, y in itertools.zip_longest(_checked(source, sources), _checked(target, targets)):
        if x is None or y is None:
            surplus[x is None] += 1
            is_uneven |= bool((x or y).text.strip())  # editors leave empty lines at the end
        elif x.place != y.place and x.place and y.place:
            raise UserError(
                f"Sentence {count + 1:,} of {source} is {x.place}, but that of {target} is "
                f"{y.place}. Check that the files are two sides of one set, in the same order."
            )
        else:
            count, has_text = count + 1, has_text or bool(x.text.strip())
            yield x.text, y.text
    if is_uneven:
        raise UserError(
            f"{source} has {count + surplus[0]:,} lines but {target} has {count + surplus[1]:,}. "
            "Line n of one must translate line n of the other: look for a title, "
            "an empty line or a broken sentence that only one of them has."
        )
    if not has_text:
        raise UserError(f"{source} holds no text. Give a file with a sentence on each line.")


def _checked(name: StrPath, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    rest = iter(sentences)
    head = list(itertools.islice(rest, 2))
    check_line_endings(name, [sentence.text for sentence in head])
    return itertools.chain(head, rest)
