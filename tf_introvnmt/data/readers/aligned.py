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
    sources = read_sentences(source, encoding)
    targets = read_sentences(target, encoding)
    return aligned(source, sources, target, targets)


def aligned(
    source_name: StrPath,
    sources: Iterable[Sentence],
    target_name: StrPath,
    targets: Iterable[Sentence],
) -> Iterator[Pair]:
    """Pairs the sentences of two files, whose names are for messages.

    Raises:
        UserError: The files hold no text, or they do not have the same sentences in one order.
    """
    source_count = 0
    target_count = 0
    has_text = False
    has_unpaired_text = False  # Unpaired empty lines are harmless: editors leave them at the end.
    first_return = ""  # the place of the first carriage return inside a line
    documents = _Documents(source_name, target_name)
    for source, target in itertools.zip_longest(sources, targets):
        source_count += source is not None
        target_count += target is not None
        if source is None or target is None:
            unpaired = source or target
            has_unpaired_text |= bool(unpaired.text.strip())
            continue

        has_places = source.place and target.place
        if has_places and not (source.place == target.place and documents.agree(source, target)):
            raise UserError(
                f"Sentence {source_count:,} of {source_name} is {_place(source)}, but that of "
                f"{target_name} is {_place(target)}. Check that the files are two sides of one "
                "set, in the same order."
            )
        if not first_return and ("\r" in source.text or "\r" in target.text):
            name = source_name if "\r" in source.text else target_name
            first_return = f"Line {source_count:,} of {name}"
        has_text = has_text or bool(source.text.strip())
        yield source.text, target.text

    pair_count = min(source_count, target_count)
    if pair_count == 1 and first_return:
        raise bare_carriage_return(first_return)
    if has_unpaired_text:
        hint = f" {bare_carriage_return(first_return)}" if first_return else ""
        raise UserError(
            f"{source_name} has {source_count:,} lines but {target_name} has {target_count:,}. "
            "Line n of one must translate line n of the other: look for a title, "
            f"an empty line or a broken sentence that only one of them has.{hint}"
        )
    if not has_text:
        raise UserError(f"{source_name} holds no text. Give a file with a sentence on each line.")


def _place(sentence: Sentence) -> str:
    document = f" ('{sentence.document}')" if sentence.document else ""
    return f"{sentence.place}{document}"


class _Documents:
    """The ids that the two sides of a test set give their documents, which need not be equal."""

    def __init__(self, source_name: StrPath, target_name: StrPath) -> None:
        self._source_name = source_name
        self._target_name = target_name
        # Each side's ids that have differed from the other side's.
        self._source_ids = set[str]()
        self._target_ids = set[str]()

    def agree(self, source: Sentence, target: Sentence) -> bool:
        """Is false once an id has been seen in two places, as the documents are out of order."""
        if source.document == target.document:
            return True
        if not self._source_ids:
            warn(
                f"The ids of the documents differ: {self._source_name} has {_place(source)} where "
                f"{self._target_name} has {_place(target)}. They are paired in their order."
            )
        self._source_ids.add(source.document)
        self._target_ids.add(target.document)
        return source.document not in self._target_ids and target.document not in self._source_ids
