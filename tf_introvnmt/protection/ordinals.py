"""The tags around an ordinal's ending, as in 1<sup>st</sup>, which stay with their number.

The alignment would put them around some other word, since many languages write no such ending.
"""

import tensorflow as tf

from tf_introvnmt.protection.marking import Parts
from tf_introvnmt.protection.placing import Placed
from tf_introvnmt.protection.source import Kind, SourceWords, of_kind
from tf_introvnmt.protection.words import SPACED_LETTER, after, before, matches, those
from tf_introvnmt.text import spans

ENDING = "(?i)st|nd|rd|th|(?:e|er|re|ère|ème|o|a|º|ª)s?|ste|de"  # as languages raise them


def with_ordinals_tagged(placed: Placed, source: SourceWords) -> tuple[Placed, SourceWords]:
    """Writes such tags into a hypothesis, and gives a source in which they no longer count as tags.

    They go around the ending that the number has there, as in "1er". If it has none, they follow
    the number and any stop, with nothing in them.
    """
    is_ending = _is_tagged_ending(source)
    is_opening, is_closing = after(is_ending, False), before(is_ending, False)
    numbers = tf.cast(tf.where(after(is_opening, False))[:, 0], tf.int32)  # [N], their places
    is_its_number = tf.equal(placed.origins[:, None], numbers)  # [T, N]

    def by_number(is_tag: tf.Tensor) -> tf.Tensor:
        """That tag [T] for each word that is such a number, and nothing for any other."""
        tags = tf.where(is_its_number, those(source.restored, is_tag), "")
        return tf.strings.reduce_join(tags, axis=1)

    openings, closings = by_number(is_opening), by_number(is_closing)
    follows_number = tf.equal(placed.gaps, "") & before(tf.not_equal(openings, ""), False)
    is_own_ending = follows_number & matches(placed.texts, f"{SPACED_LETTER}+")
    is_stop = follows_number & tf.equal(placed.texts, ".")
    texts = placed.texts + tf.where(after(is_own_ending | is_stop, False), "", openings + closings)
    texts = tf.where(is_own_ending, before(openings, "") + texts + before(closings, ""), texts)
    texts = tf.where(is_stop, texts + before(openings + closings, ""), texts)
    kinds = tf.where(is_opening | is_closing, int(Kind.PLAIN), source.kinds)
    return placed._replace(texts=texts), source._replace(kinds=kinds)


def opens_ending(parts: Parts) -> tf.Tensor:
    """Whether each part [P] is a tag between a number and its ending."""
    follows_number = before(matches(parts.texts, r"(?s).*\p{Nd}"), False)
    precedes_ending = after(matches(parts.texts, ENDING), False)
    return follows_number & tf.equal(parts.marks, spans.OPENING) & precedes_ending


def _is_tagged_ending(source: SourceWords) -> tf.Tensor:
    """Whether each word [S] is an ending that has tags of its own, and that touches a number."""
    opens_on_number = of_kind(source.kinds, Kind.OPENING)
    opens_on_number &= before(of_kind(source.kinds, Kind.NUMBER), False)
    is_ending = matches(source.restored, ENDING) & tf.equal(source.gaps, "")
    is_closed = after(of_kind(source.kinds, Kind.CLOSING), False)
    return before(opens_on_number, False) & is_ending & is_closed
