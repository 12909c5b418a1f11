"""The minus sign of a number, which is a word of its own and may be spelt out.

A dash has many other uses, and a sign that is wrongly added does as much harm as a lost one. So a
source's dash counts only where it can hardly be anything else, and a translation's wherever it may.
"""

import tensorflow as tf

from tf_introvnmt.protection.source import Kind, SourceWords, of_kind
from tf_introvnmt.protection.words import after, before, is_spelt, matches

MINUS = "\u2212"
DASH = f"[-\u2010-\u2014{MINUS}\uff0d]"
CURRENCY_SIGN = r"\p{Sc}"
OPENER = r"""[(\[=:"'“„«]|<[^/].*|\p{Sc}"""
WORD_FOR_MINUS = (
    "(?i)m[ií]+nus.*|moins|menos?|eksi|n[eé]gati.*|μείον|минус|мінус|ناقص|سالب|영하|마이너스|[负負零ナ氷]"
    "|below|under|unter|onder|sous|dessous|bajo|sotto|abaixo|poniżej|ниже"
)
RANGE_WORDS = 5  # that may lie between a number and the dash of its range, as in "9 a.m. -5 p.m."
NEAR_WORDS = 4  # that a sign may be away from its number, as in "5 degrees Celsius below zero"


def minus_signs(source: SourceWords) -> tf.Tensor:
    """Whether each word [S] of one sentence is the sign of a number such as -5 or -$5."""
    texts = source.restored
    is_dash = matches(texts, DASH)
    is_number = of_kind(source.kinds, Kind.NUMBER)
    touches = tf.equal(source.gaps, "")  # the word before it
    is_amount = is_number | (matches(texts, CURRENCY_SIGN) & after(is_number & touches, False))
    leads_amount = is_dash & after(is_amount & touches, False)

    stands_apart = ~touches | before(matches(texts, OPENER), False)  # so it begins no list or turn
    may_end_range = _is_near(is_number, RANGE_WORDS, 0)
    closes_aside = is_dash & touches & ~after(touches & is_spelt(texts), False) & ~leads_amount
    is_only_reading = stands_apart & ~may_end_range & ~tf.reduce_any(closes_aside)
    return leads_amount & (is_only_reading | tf.equal(texts, MINUS))


def lost_signs(
    source: SourceWords, texts: tf.Tensor, keys: tf.Tensor, counterparts: tf.Tensor
) -> tf.Tensor:
    """[S, T]: which of the source's signs is missing before which word of the translation.

    Args:
        source: One sentence.
        texts: The words [T] of its translation.
        keys: Their own keys [T].
        counterparts: The place [S] of each source word among them, which is negative for none.
    """
    of_next_word = after(counterparts, -1)
    is_before_number = after(of_kind(source.kinds, Kind.NUMBER), False)  # or else before a currency
    numbers = tf.where(is_before_number, of_next_word, after(of_next_word, -1))
    is_its_number = tf.equal(numbers[:, None], tf.range(tf.size(texts)))

    has_sign = _is_near(matches(texts, f"{DASH}|(?i:min)"), NEAR_WORDS, 0)
    has_sign |= _is_near(matches(texts, WORD_FOR_MINUS), NEAR_WORDS, NEAR_WORDS)
    # Equal numbers were paired in their order, which the translation may have changed.
    has_sign = tf.reduce_any(tf.equal(keys[:, None], keys) & has_sign, axis=1)
    return minus_signs(source)[:, None] & is_its_number & ~has_sign


def _is_near(is_marked: tf.Tensor, words_before: int, words_after: int) -> tf.Tensor:
    """Whether each word [W] has a marked one among so many before or after it."""
    places = tf.range(tf.size(is_marked))
    offsets = places - places[:, None]
    return tf.reduce_any(is_marked & (offsets >= -words_before) & (offsets <= words_after), axis=1)
