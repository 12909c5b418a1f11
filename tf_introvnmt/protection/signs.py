"""The minus sign of a number, which is a word of its own and may be spelt out."""

import tensorflow as tf

from tf_introvnmt.protection.source import Kind, SourceWords, of_kind
from tf_introvnmt.protection.words import after, before, matches

DASH = "[-\u2010-\u2013\u2212\uff0d]"
CURRENCY_SIGN = r"\p{Sc}"
# A translation with one of these may have said it in words, as in "five below zero".
SPELT_OUT = (
    "(?i)m[ií]+nus.*|min|moins|menos?|eksi|n[eé]gati.*|минус|мінус|ناقص|سالب|영하|마이너스|[负負零マ氷]"
    "|below|under|unter|onder|sous|dessous|bajo|sotto|abaixo|poniżej|ниже"
)


def minus_signs(source: SourceWords) -> tf.Tensor:
    """Whether each word [S] of one sentence is the sign of -5 or -$5, and no hyphen or range."""
    texts = source.restored
    is_number = of_kind(source.kinds, Kind.NUMBER)
    touches = tf.equal(source.gaps, "")
    is_amount = is_number | (matches(texts, CURRENCY_SIGN) & after(is_number & touches, False))
    stands_apart = ~touches | before(matches(texts, r"[(\[=:]"), True)
    ends_range = before(is_number | before(is_number, False), False)  # as in "9am -5pm"
    return matches(texts, DASH) & after(is_amount & touches, False) & stands_apart & ~ends_range


def lost_signs(source: SourceWords, target: tf.Tensor, counterparts: tf.Tensor) -> tf.Tensor:
    """The pairs [S, T] of a minus sign and the number in the words `target` [T] that lacks it."""
    of_next, of_next_but_one = after(counterparts, -1), after(after(counterparts, -1), -1)
    numbers = tf.where(after(of_kind(source.kinds, Kind.NUMBER), False), of_next, of_next_but_one)
    is_its_number = tf.equal(numbers[:, None], tf.range(tf.size(target)))

    is_dash = matches(target, DASH)
    has_sign = before(is_dash | (matches(target, CURRENCY_SIGN) & before(is_dash, False)), False)
    has_sign |= tf.reduce_any(matches(target, SPELT_OUT))
    return minus_signs(source)[:, None] & is_its_number & ~has_sign
