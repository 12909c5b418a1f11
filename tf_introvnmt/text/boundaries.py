"""Judging whether a sentence ends between two fragments, by the words on both sides.

Every tensor here is [C], with an entry for each place that is judged.
"""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.text.fragments import CLOSER, SPACE, TRAILERS
from tf_introvnmt.text.lookup import is_among
from tf_introvnmt.text.punctuation import CLAUSE_ENDS, SENTENCE_ENDS, WIDE_CLAUSE_ENDS
from tf_introvnmt.text.rules import SentenceRules
from tf_introvnmt.text.spans import SLOT

# Words that are known by their shape, without the full stop that follows them.
INITIAL = r"[\p{Lu}\p{Ll}\p{Arabic}\p{Hebrew}]"
DOTTED = r"\d*(?:\p{L}{1,2}\.-?)+\p{L}{1,2}"  # U.S, Ph.D, 7p.m
THAI = r".*[\p{Thai}\p{Lao}]"  # these scripts have a full stop only in abbreviations
STREET = r"\p{Lu}\p{L}+str"  # Hauptstr
CONSONANTS = "(?i:[bcdfghjklmnpqrstvwxz])[bcdfghjklmnpqrstvwxz]+"  # Tsd, Kft, hrs; not BBC
ORDINAL = r"(?:\d{1,2}\.[/\p{Pd}]?)?\d{1,3}"  # 3, or the dates 24.12 and 8.-10
REFERENCE = r"\p{Lu}\p{Ll}{1,2}"  # before a number: Abb, Tab, Kap
LONG_WORD = r"[\p{L}\p{M}'\x{2019}-]{6,}"  # too long for an abbreviation that no list knows

# What may stand before a sentence's first word: an entity, a tag, or punctuation.
LEAD_IN = rf"(?:&\w+;|<[^<>]{{1,200}}>|[^\p{{L}}\p{{N}}{SLOT}])+"
# These are in lower case wherever they stand: a placeholder, a handle, a name such as iPhone.
CASELESS = r"[%{$@#].*|\p{Ll}+\p{Lu}.*"
# No sentence begins so. An emoticon such as :) may stand before one.
CONTINUATION = f"(?:[{CLAUSE_ENDS}]{SPACE}|[{WIDE_CLAUSE_ENDS}]|{CLOSER}|って).*"
# Japanese and Korean tie a quotation to the rest of its sentence with these.
QUOTATIVE = "(?:と|라고|하고).*"


class _NextWord(NamedTuple):
    """What the first word of the later fragment is like."""

    exists: tf.Tensor
    is_lower_case: tf.Tensor
    is_number: tf.Tensor
    is_starter: tf.Tensor


def ends_sentence(
    left: tf.Tensor, right: tf.Tensor, is_uncased: tf.Tensor, rules: SentenceRules
) -> tf.Tensor:
    """Whether a sentence ends between the fragments `left` and `right`.

    `is_uncased` says that their line begins without a capital, so that the lack of one after a
    stop means nothing.
    """
    following = _next_word(right, rules)
    has_full_stop = matches(left, rf".*\.{TRAILERS}{SPACE}?")
    has_ellipsis = matches(left, rf"(?:.*(?:\.\.|…)|\.){TRAILERS}{SPACE}?")
    is_end = ~has_full_stop | _full_stop_ends(left, following, is_uncased, rules)
    is_end = tf.where(has_ellipsis, ~following.is_lower_case & ~following.is_number, is_end)

    # Without a space it may be a name in code, as in "user.Profile", so the evidence must be good.
    lacks_space = matches(left, r".*\p{Ll}[.!?]") & matches(right, r"\p{Lu}.*")
    is_end &= following.is_starter | ~lacks_space

    # A sentence may go on after a quotation or a bracket, as in: "Stop!" he said.
    is_enclosed = ~matches(left, f".*[{SENTENCE_ENDS}]{SPACE}?")
    is_enclosed |= matches(right, r"\p{Pd}.*")  # many languages close speech with a dash
    starts_anew = is_uncased & (has_full_stop | following.is_starter)
    goes_on = (following.is_lower_case & ~starts_anew) | matches(right, QUOTATIVE)

    # Punctuation or an emoji alone stays with its sentence, or the model would invent one for it.
    can_start = following.exists & ~matches(right, CONTINUATION)
    return is_end & ~(is_enclosed & goes_on) & can_start


def matches(texts: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, pattern)


def _next_word(fragments: tf.Tensor, rules: SentenceRules) -> _NextWord:
    rest = tf.strings.regex_replace(fragments, f"^{LEAD_IN}", "")
    word = tf.strings.lower(tf.strings.regex_replace(rest, r"[^\p{L}\p{M}].*", ""), "utf-8")
    return _NextWord(
        exists=tf.not_equal(rest, ""),
        is_lower_case=matches(rest, r"\p{Ll}.*") & ~matches(fragments, CASELESS),
        is_number=matches(rest, r"\p{N}.*"),
        is_starter=is_among(word, rules.starters) & ~matches(rest, rf"{INITIAL}\..*"),
    )


def _full_stop_ends(
    left: tf.Tensor, following: _NextWord, is_uncased: tf.Tensor, rules: SentenceRules
) -> tf.Tensor:
    """Whether the full stop that ends `left` ends a sentence. That depends on the word before."""
    replace = tf.strings.regex_replace
    stem = replace(left, f"[{SENTENCE_ENDS}]+{TRAILERS}{SPACE}?$", "")
    token = replace(replace(stem, f"{SPACE}$", ""), rf"^(?:.*{SPACE})?[^\p{{L}}\p{{N}}]*", "")
    word = tf.strings.lower(token, "utf-8")
    before_capital_starter = following.is_starter & ~following.is_lower_case

    # After an ordinary word it does, unless all that follows suggests an unknown abbreviation.
    is_end = ~following.is_lower_case | is_uncased | following.is_starter
    is_end |= matches(word, LONG_WORD)

    if rules.has_dotted_ordinals:
        after_ordinal = before_capital_starter | (is_uncased & following.is_starter)
        is_end = tf.where(matches(word, ORDINAL), after_ordinal, is_end)

    is_prefix = is_among(word, rules.prefixes)
    is_abbreviation = is_prefix | is_among(word, rules.abbreviations)
    is_abbreviation |= matches(token, f"{INITIAL}|{DOTTED}|{THAI}|{STREET}")
    is_abbreviation |= matches(token, CONSONANTS) & ~is_uncased
    is_end = tf.where(is_abbreviation, before_capital_starter, is_end)

    is_reference = matches(token, REFERENCE) & ~is_among(word, rules.starters)
    is_end &= ~(following.is_number & (is_reference | is_among(word, rules.number_prefixes)))

    # A tokenizer that has parted the stop from its word has taken it for an end.
    is_end |= matches(stem, f".*{SPACE}")

    # "Ms." is never an end, but where text has capitals, "5 ms." may be.
    is_title = is_prefix & (is_uncased | ~matches(token, r"\p{Ll}+"))
    return is_end & ~is_title
