"""Pairs from a file for each side, and the checks that the sides have not drifted apart."""

import itertools
from collections.abc import Iterable, Iterator

from tf_introvnmt.console import warn
from tf_introvnmt.data.lines import bare_carriage_return
from tf_introvnmt.data.readers.monolingual import Sentence, read_sentences
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath


def read_aligned(source: StrPath, target: StrPath, encoding: str = "utf-8") -> Iterator[Pair]:
    """Reads two files in which sentence n of one translates sentence n of the other."""
    if source == target == "-":
        raise UserError(
            "Both sides cannot come from stdin. Give them as one table, with --corpus=-."
        )
    return aligned(
        source, read_sentences(source, encoding), target, read_sentences(target, encoding)
    )


def aligned(
    source: StrPath, sources: Iterable[Sentence], target: StrPath, targets: Iterable[Sentence]
) -> Iterator[Pair]:
    """Pairs two sides' sentences. `source` and `target` are their names, for messages."""
    count = 0
    surplus = [0, 0]  # the lines of each side after the other has ended
    has_text = is_uneven = False
    first_return = ""  # the place of the first carriage return inside a line
    documents = _Documents(source, target)
    for x, y in itertools.zip_longest(sources, targets):
        if x is None or y is None:
            surplus[x is None] += 1
            is_uneven |= bool((x or y).text.strip())  # editors leave empty lines at the end
            continue
        count += 1
        if x.place and y.place and not (x.place == y.place and documents.agree(x, y)):
            raise UserError(
                f"Sentence {count:,} of {source} is {_place(x)}, but that of {target} is "
                f"{_place(y)}. Check that the files are two sides of one set, in the same order."
            )
        if not first_return and ("\r" in x.text or "\r" in y.text):
            name = source if "\r" in x.text else target
            first_return = f"Line {count:,} of {name}"
        has_text = has_text or bool(x.text.strip())
        yield x.text, y.text
    if count == 1 and first_return:
        raise bare_carriage_return(first_return)
    if is_uneven:
        hint = f" {bare_carriage_return(first_return)}" if first_return else ""
        raise UserError(
            f"{source} has {count + surplus[0]:,} lines but {target} has {count + surplus[1]:,}. "
            "Line n of one must translate line n of the other: look for a title, "
            f"an empty line or a broken sentence that only one of them has.{hint}"
        )
    if not has_text:
        raise UserError(f"{source} holds no text. Give a file with a sentence on each line.")


def _place(sentence: Sentence) -> str:
    document = f" ('{sentence.document}')" if sentence.document else ""
    return f"{sentence.place}{document}"


class _Documents:
    """The ids that the two sides of a test set give their documents, which need not be equal."""

    def __init__(self, source: StrPath, target: StrPath) -> None:
        self._source, self._target = source, target
        self._unequal = set[str](), set[str]()  # each side's ids that differed from the other's

    def agree(self, x: Sentence, y: Sentence) -> bool:
        """False once an id has been seen in two places, as the documents are then out of order."""
        if x.document == y.document:
            return True
        sources, targets = self._unequal
        if not sources:
            warn(
                f"The ids of the documents differ: {self._source} has {_place(x)} where "
                f"{self._target} has {_place(y)}. They are paired in their order."
            )
        sources.add(x.document)
        targets.add(y.document)
        return x.document not in targets and y.document not in sources
