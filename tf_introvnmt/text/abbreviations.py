"""Finding a language's `SentenceRules`, from published lists and from a corpus.

The lists are Moses's non-breaking prefixes, through sacremoses, and the Unicode CLDR's dates,
through Babel. The corpus adds its own abbreviations and the words that start its sentences. The
evidence is how often a word has a full stop, and what follows it.
"""

import collections
from collections.abc import Iterable

import babel
import babel.localedata
import regex

from tf_introvnmt.text.rules import SentenceRules

# Met in text of many languages, and missing from Moses's lists for most.
COMMON_PREFIXES = "cf", "mt", "approx", "incl", "excl"
COMMON_NUMBER_PREFIXES = "fig", "ca", "geb", "gem"
# The lists and the dates of these languages do not show that their ordinals have a full stop.
MORE_WITH_DOTTED_ORDINALS = "pl", "tr"
COMMON_ABBREVIATIONS = (
    *("etc", "max", "min", "tel", "vol", "al", "sept", "ft", "lb", "oz"),
    *("inc", "ltd", "co", "corp", "dept", "jr", "st", "ave", "blvd", "rd"),
)

MIN_LINES = 5  # that a learned word must be in. A rarer one says little, and may be private.
MAX_ABBREVIATION_LETTERS = 7
ABBREVIATED_SHARE = 0.4  # of a word's uses that must have a stop after which the sentence goes on
FINAL_SHARE = 0.1  # of a prefix's uses that must end a line, to show that it can end a sentence
MAX_STARTERS = 500

_WORD = regex.compile(r"(?P<word>\p{L}[\p{L}\p{M}]*(?:\.\p{L}[\p{L}\p{M}]*)*)(?P<stop>\.(?!\.))?")
_NEXT = regex.compile(r"\W*(?P<word>[\p{L}\p{M}]+|\d)")


def published_rules(language: str | None) -> SentenceRules:
    """What the lists say of a language such as "de". For one they lack, English's prefixes."""
    from sacremoses.corpus import NonbreakingPrefixes  # takes half a second

    prefixes = set(COMMON_PREFIXES)
    number_prefixes = set(COMMON_NUMBER_PREFIXES)
    lists_ordinals = language in MORE_WITH_DOTTED_ORDINALS
    for entry in NonbreakingPrefixes().words(language or "en"):
        word, _, condition = entry.lower().partition(" ")
        if word.isdigit():
            lists_ordinals = True
        elif len(word) > 1:  # initials are a rule of their own
            (number_prefixes if condition else prefixes).add(word)

    abbreviations = set(COMMON_ABBREVIATIONS)
    has_dotted_ordinals = True
    if language and babel.localedata.exists(language):
        locale = babel.Locale(language)
        months = locale.months["format"]["abbreviated"].values()
        abbreviations |= {month.lower()[:-1] for month in months if month.endswith(".")}
        has_dotted_ordinals = lists_ordinals or "d." in locale.date_formats["long"].pattern
    return SentenceRules(
        prefixes=tuple(sorted(prefixes - abbreviations)),
        number_prefixes=tuple(sorted(number_prefixes)),
        abbreviations=tuple(sorted(abbreviations)),
        has_dotted_ordinals=has_dotted_ordinals,
    )


def learned_rules(lines: Iterable[str], known: SentenceRules) -> SentenceRules:
    """The `known` rules, with what these clean lines add to them."""
    distinct = list(dict.fromkeys(lines))
    starters = _starters(distinct)

    uses, goes_on, ends_line = (collections.Counter[str]() for _ in range(3))
    for line in distinct:
        # Each word counts once in a line, so that one line alone cannot get a word stored.
        first_uses = {match["word"].lower(): match for match in list(_WORD.finditer(line))[::-1]}
        for word, match in first_uses.items():
            uses[word] += 1
            if match["stop"]:
                following = _NEXT.match(line, match.end())
                if not following:
                    ends_line[word] += 1
                elif line[match.end()] == "," or following["word"].lower() not in starters:
                    goes_on[word] += 1

    found = {
        word
        for word, count in goes_on.items()
        if count >= max(MIN_LINES, ABBREVIATED_SHARE * uses[word])
        and 1 < len(word) <= MAX_ABBREVIATION_LETTERS
        and word not in starters
    }
    final = {word for word in known.prefixes if ends_line[word] > FINAL_SHARE * uses[word]}
    prefixes = set(known.prefixes) - final
    return known.model_copy(
        update={
            "prefixes": tuple(sorted(prefixes)),
            "abbreviations": tuple(sorted({*known.abbreviations, *found, *final} - prefixes)),
            "starters": tuple(sorted({*known.starters, *starters})),
        }
    )


def vocabulary_rules(pieces: Iterable[str]) -> SentenceRules:
    """Rules for a model whose corpus and language are not at hand.

    A word that is a piece both with a capital and without is no name, so it can be a starter.
    """
    words = {piece[1:] for piece in pieces if piece.startswith("▁") and piece[1:].isalpha()}
    starters = {word.lower() for word in words if word.istitle() and word.lower() in words}
    return published_rules(None).model_copy(update={"starters": tuple(sorted(starters))})


def _starters(lines: list[str]) -> set[str]:
    """The words that often begin a line, less the names, which have a capital everywhere."""
    first = collections.Counter[str]()
    capitalised_inside = collections.Counter[str]()
    for line in lines:
        words = list(_WORD.finditer(line))
        first.update(match["word"].lower() for match in words[:1])
        for match in words[1:]:
            is_inside = line[max(0, match.start() - 2)].isalnum() or line[match.start() - 2] == ","
            if is_inside and match["word"].istitle():
                capitalised_inside[match["word"].lower()] += 1
    return {
        word
        for word, count in first.most_common(MAX_STARTERS)
        if count >= max(MIN_LINES, capitalised_inside[word] / 2)
    }
