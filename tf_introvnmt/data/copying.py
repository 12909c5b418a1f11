"""Learning what a corpus's translators copy and what they convert, for the protections."""

from collections import Counter
from collections.abc import Iterable

import regex

Pair = tuple[str, str]

MAX_NAMES = 8
MIN_NAME_ROWS = 20  # so that the model copies it surely, and it is nobody's secret
MIN_COPIED_SHARE = 0.95
MIN_UNIT_ROWS = 10
MIN_CONVERTED_SHARE = 0.8

_WORD = regex.compile(r"\p{L}+")
# After a word in lower case, and no part of a longer name, as "San" is.
_NAME = regex.compile(r"(?<=\b\p{Ll}+,? )\p{Lu}\p{Ll}{2,}\b(?![ -]\p{Lu})")
_DIGITS = regex.compile(r"[0-9]+")
_NUMBER_AND_UNIT = regex.compile(r"([0-9]+)(?:[.,:][0-9]+)* ?(\p{L}+|°)")


def copied_names(pairs: Iterable[Pair]) -> tuple[str, ...]:
    """The commonest names that translations keep as they are, which a model will then copy too."""
    in_source: Counter[str] = Counter()
    copied: Counter[str] = Counter()
    for source, target in set(pairs):
        names = set(_NAME.findall(source))
        in_source.update(names)
        copied.update(names.intersection(_WORD.findall(target)))
    names_by_count = sorted(copied, key=lambda name: (-copied[name], name))
    sure_names = [
        name
        for name in names_by_count
        if copied[name] >= max(MIN_NAME_ROWS, MIN_COPIED_SHARE * in_source[name])
    ]
    return tuple(sure_names[:MAX_NAMES])


def converted_units(pairs: Iterable[Pair]) -> tuple[str, ...]:
    """The words, such as "miles", before which a number usually becomes another one.

    An hour that moves to the 24-hour clock does not count, since its one right value is known.
    """
    seen: Counter[str] = Counter()
    converted: Counter[str] = Counter()
    for source, target in set(pairs):
        target_numbers = set(_DIGITS.findall(target))
        has_new_number = bool(target_numbers.difference(_DIGITS.findall(source)))
        for number, unit in set(_NUMBER_AND_UNIT.findall(source.lower())):
            is_kept = number in target_numbers or _after_noon(number) in target_numbers
            seen[unit] += 1
            converted[unit] += has_new_number and not is_kept
    return tuple(
        unit
        for unit in sorted(seen)
        if converted[unit] >= max(MIN_UNIT_ROWS, MIN_CONVERTED_SHARE * seen[unit])
    )


def _after_noon(number: str) -> str | None:
    return str(int(number) + 12) if len(number) <= len("12") else None
