"""Cutting clean text into words, the units that are matched, aligned and moved.

A word here is also a number, a code, an entity, a mark, one sign of punctuation, or one character
of a script without spaces.
"""

from typing import Any, NamedTuple, TypeVar

import tensorflow as tf

from tf_introvnmt.protection.numbers import CODE, CURRENCY, NUMBER, number_keys
from tf_introvnmt.text.layout import CUT, cut_up
from tf_introvnmt.text.spans import ENTITY, OPENING
from tf_introvnmt.text.word_starts import UNSPACED

Table = TypeVar("Table", bound=tuple[Any, ...])  # a named tuple of tensors that have a row per word

SPACED_LETTER = rf"[^\P{{L}}{UNSPACED}]"
_LETTERS = rf"{SPACED_LETTER}(?:{SPACED_LETTER}|[\p{{M}}\x{{200C}}\x{{200D}}])*"
_FRACTION = rf"(?:^|\p{{Zs}}|{CUT})\.[0-9]+"  # .5, unless its stop may end a sentence
_SIGN_AND_FRACTION = rf"""([\p{{Pd}}\p{{Ps}}\p{{Pi}}\p{{Sm}}\p{{Sc}}"{OPENING}])(\.[0-9])"""
_WORD = rf"{_FRACTION}|\p{{Zs}}?(?:{ENTITY}|{CODE}|{NUMBER}|{_LETTERS}|\p{{L}}\p{{M}}*|.)"
_CURRENCY_AND_AMOUNT = rf"\b({CURRENCY})([0-9][0-9.,]*(?:[^-\w]|$))"
_FOLLOWING_WORDS = 5  # enough for the "to 8 p.m." after a 7

# What a sign may be written as in a translation.
_OTHER_FORMS = {
    "$": "d[oó]l+ar.*|usd",
    "€": "euro?s?",
    "£": "pounds?|pfund|livres?|libras?|gbp",
    '"': "[„“”«»]",
}


class Words(NamedTuple):
    """The words [W] of several texts, in their order. Joined with their gaps they are the texts."""

    gaps: tf.Tensor  # the space before the word, or nothing
    texts: tf.Tensor
    owners: tf.Tensor  # the text that the word is in


class Keys(NamedTuple):
    """Two words [W] are the same if they have a key in common."""

    own: tf.Tensor
    other: tf.Tensor  # of another form that the word may take; if it has none, its own again


def split_words(texts: tf.Tensor) -> Words:
    texts = tf.strings.regex_replace(texts, _CURRENCY_AND_AMOUNT, rf"\1{CUT}\2")
    texts = tf.strings.regex_replace(texts, _SIGN_AND_FRACTION, rf"\1{CUT}\2")
    parts, owners = cut_up(tf.strings.regex_replace(texts, _WORD, rf"\0{CUT}"))
    gaps = tf.strings.regex_replace(parts, r"^(\p{Zs}?).*", r"\1")
    return Words(gaps, tf.strings.regex_replace(parts, r"^\p{Zs}", ""), owners)


def keys_of(words: Words) -> Keys:
    lowered = lower(words.texts)
    other_forms = lowered
    for sign, forms in _OTHER_FORMS.items():
        other_forms = tf.where(matches(lowered, forms), sign, other_forms)

    places = tf.where(is_number(words.texts))
    following = phrases(lowered, words.owners, places[:, 0] + 1, _FOLLOWING_WORDS, places[:, 0])
    own, other = number_keys(tf.gather_nd(words.texts, places), following)
    return Keys(
        own=tf.tensor_scatter_nd_update(lowered, places, own),
        other=tf.tensor_scatter_nd_update(other_forms, places, other),
    )


def phrases(
    texts: tf.Tensor, owners: tf.Tensor, starts: tf.Tensor, length: Any, anchors: tf.Tensor
) -> tf.Tensor:
    """Up to `length` words from each of the `starts` [N], with a space after each.

    A phrase has only words of the text that the word at its anchor [N] is in.
    """
    places = tf.cast(starts, tf.int32)[:, None] + tf.range(length)
    places = tf.minimum(places, tf.size(texts))
    owners_and_none = tf.concat([owners, [-1]], 0)
    is_inside = tf.equal(tf.gather(owners_and_none, places), tf.gather(owners, anchors)[:, None])
    spaced = tf.gather(tf.concat([texts, [""]], 0), places) + " "
    return tf.strings.reduce_join(tf.where(is_inside, spaced, ""), axis=1)


def is_number(texts: tf.Tensor) -> tf.Tensor:
    return matches(texts, r"[+(.]?\p{Nd}.*")


def is_spelt(texts: tf.Tensor) -> tf.Tensor:
    """Whether each word is of letters or digits, and so needs a space between it and another."""
    return matches(texts, rf"(?:{SPACED_LETTER}|\p{{N}}).*")


def joins_word(gaps: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    """Whether each word touches the letters or digits of the one before it."""
    return tf.equal(gaps, "") & before(is_spelt(texts), False)


def closes_clause(gaps: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    """Whether each word is punctuation that must go on touching whatever is before it."""
    return tf.equal(gaps, "") & matches(texts, r"[.,;:!?)\]]")


def is_first(owners: tf.Tensor) -> tf.Tensor:
    """Whether each word is its text's first."""
    return tf.not_equal(owners, before(owners, -1))


def before(values: tf.Tensor, first: Any) -> tf.Tensor:
    """For each word the value [W] of the word before it, and `first` for the first of all."""
    return tf.concat([[first], values], 0)[:-1]


def after(values: tf.Tensor, last: Any) -> tf.Tensor:
    """For each word the value [W] of the word after it, and `last` for the last of all."""
    return tf.concat([values, [last]], 0)[1:]


def those(values: tf.Tensor, is_wanted: tf.Tensor) -> tf.Tensor:
    """As `tf.boolean_mask` for a vector, in a tenth of its ops, which are slow to trace."""
    return tf.gather_nd(values, tf.where(is_wanted))


def count_by_text(is_counted: tf.Tensor, owners: tf.Tensor, text_count: tf.Tensor) -> tf.Tensor:
    """How many words of each text [N] are counted."""
    return tf.math.unsorted_segment_sum(tf.cast(is_counted, tf.int32), owners, text_count)


def sums_before(values: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
    """The sum [N] of the earlier `values` of the same owner. The `owners` are in rising order."""
    sums = tf.cumsum(values, exclusive=True)
    return sums - tf.gather(sums, tf.searchsorted(owners, owners))


def words_of_text(table: Table, number: tf.Tensor) -> Table:
    """The rows of a `table` whose `owners` are that text."""
    start, end = tf.unstack(tf.searchsorted(table.owners, [number, number + 1]))  # type: ignore[attr-defined]
    return tf.nest.map_structure(lambda column: column[start:end], table)  # type: ignore[no-any-return]


def matches(texts: tf.Tensor, pattern: str | tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, pattern)


def lower(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(texts, "utf-8")


def upper(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.upper(texts, "utf-8")


def capitalized(texts: tf.Tensor) -> tf.Tensor:
    """Each text with a capital first letter, and the rest as it is."""
    first = tf.strings.regex_replace(texts, "^(.).*", r"\1")
    return upper(first) + tf.strings.regex_replace(texts, "^.", "")
