"""The minus sign of a number, which is a word of its own and may be spelt out.

A dash has many other uses, and a sign that is wrongly added does as much harm as a lost one. So a
source's dash counts only where it can hardly be anything else, and a translation's wherever it may.
"""

import tensorflow as tf

from tf_introvnmt.protection.source import Kind, SourceWords, of_kind
from tf_introvnmt.protection.words import after, before, is_number, is_spelt, joins_word, matches

MINUS = "\u2212"
EM_DASH = "\u2014"
DASH = f"[-\u2010-{EM_DASH}{MINUS}\uff0d]"
CURRENCY_SIGN = r"\p{Sc}"
OPENER = r"[(\[=:]|<[^/].*|\p{Sc}"
QUOTE = """["'“„«]"""
BULLET = "[*•·▪‣◦]"

# The ways to spell a sign out. Each is matched against one word, in any case.
WORD_FOR_MINUS = (
    "m[ií]+nus.*|eksi|n[eé]gati.*|μείον|минус|мінус|ناقص|سالب|영하|마이너스|[负負零ナ氷]"
)
WORD_FOR_LESS = "moins|menos?|min"  # which means minus only directly before a number
WORD_FOR_AT = "a[lu]|du|(?:pe)?lo"  # with which that is "at least"
WORD_FOR_BELOW = "below|under|unter|onder|sous|dessous|bajo|sotto|abaixo|poniżej|ниже"
WORD_FOR_ZERO = "z[eé]r[oa]|cero|null?|0|нуля|freezing|(?:null|gefrier)punkt.*|vriespunt"

RANGE_WORDS = 5  # that may lie between a number and the dash of its range, as in "9 a.m. -5 p.m."
NEAR_WORDS = 4  # that a sign may be away from its number, as in "5 degrees Celsius below zero"


def minus_signs(source: SourceWords) -> tf.Tensor:
    """Whether each word [S] of one sentence is the sign of a number such as -5 or -$5."""
    texts = source.restored
    touches = tf.equal(source.gaps, "")  # the word before it
    is_hour_or_date = tf.not_equal(source.keys.own, source.keys.other)
    is_quantity = of_kind(source.kinds, Kind.NUMBER) & ~is_hour_or_date
    is_amount = is_quantity | (matches(texts, CURRENCY_SIGN) & after(is_quantity & touches, False))
    leads_amount = matches(texts, DASH) & after(is_amount & touches, False)

    is_true_minus = tf.equal(texts, MINUS) & ~joins_word(source.gaps, texts)  # as in a range
    return leads_amount & (is_true_minus | ~_may_be_punctuation(source, leads_amount))


def _may_be_punctuation(source: SourceWords, leads_amount: tf.Tensor) -> tf.Tensor:
    """Whether a dash at each place [S] may join words, end a range, or begin an item or aside."""
    texts = source.restored
    touches = tf.equal(source.gaps, "")
    opens_quotation = matches(texts, QUOTE) & (~touches | before(matches(texts, OPENER), True))
    follows_opener = before(matches(texts, OPENER) | opens_quotation, False)
    joins_or_begins = (touches & ~follows_opener) | before(matches(texts, BULLET), False)

    may_end_range = _is_near(of_kind(source.kinds, Kind.NUMBER), RANGE_WORDS, 0)
    may_end_range |= before(of_kind(source.kinds, Kind.LITERAL), False)

    ends_word = touches & ~after(touches & is_spelt(texts), False)
    closes_aside = matches(texts, DASH) & ends_word & ~leads_amount
    may_open_aside = _is_near(closes_aside, 0, tf.size(texts))
    return joins_or_begins | may_end_range | may_open_aside | tf.equal(texts, EM_DASH)


def written_signs(gaps: tf.Tensor, texts: tf.Tensor) -> tf.Tensor:
    """Whether a number at each place [T] of a translation may be negative as it is written."""

    def is_any(words: str) -> tf.Tensor:
        return matches(texts, f"(?i){words}")

    is_amount = is_number(texts) | matches(texts, CURRENCY_SIGN)
    is_hyphen = joins_word(gaps, texts) & ~after(is_amount, False)
    has_dash = _is_near(matches(texts, DASH) & ~is_hyphen, NEAR_WORDS, 0)

    is_less = is_any(WORD_FOR_LESS) & ~before(is_any(WORD_FOR_AT) | is_number(texts), False)
    is_below_zero = is_any(WORD_FOR_BELOW) & _is_near(is_any(WORD_FOR_ZERO), 0, 2)
    is_spelt_out = _is_near(is_any(WORD_FOR_MINUS) | is_below_zero, NEAR_WORDS, NEAR_WORDS)
    return has_dash | before(is_less, False) | is_spelt_out


def lost_signs(
    source: SourceWords, is_signed: tf.Tensor, keys: tf.Tensor, counterparts: tf.Tensor
) -> tf.Tensor:
    """[S, T]: which of the source's signs is missing before which word of the translation.

    Args:
        source: One sentence.
        is_signed: The `written_signs` [T] of its translation.
        keys: The own keys [T] of the translation's words.
        counterparts: The place [S] of each source word among them, which is negative for none.
    """
    of_next_word = after(counterparts, -1)
    is_before_number = after(of_kind(source.kinds, Kind.NUMBER), False)  # or else before a currency
    numbers = tf.where(is_before_number, of_next_word, after(of_next_word, -1))
    is_its_number = tf.equal(numbers[:, None], tf.range(tf.size(keys)))

    # Equal numbers were paired in their order, which the translation may have changed.
    has_sign = tf.reduce_any(tf.equal(keys[:, None], keys) & is_signed, axis=1)
    return minus_signs(source)[:, None] & is_its_number & ~has_sign


def _is_near(is_marked: tf.Tensor, words_before: int, words_after: int | tf.Tensor) -> tf.Tensor:
    """Whether each word [W] has a marked one among so many before or after it."""
    places = tf.range(tf.size(is_marked))
    offsets = places - places[:, None]
    return tf.reduce_any(is_marked & (offsets >= -words_before) & (offsets <= words_after), axis=1)
