"""Finding, in one hypothesis, the counterpart of each word that its source must keep."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.protection.numbers import CODE, MYRIAD, SCALE, significant_digits
from tf_introvnmt.protection.signs import lost_signs, written_signs
from tf_introvnmt.protection.source import Kind, SourceWords, is_kept, is_shown, of_kind
from tf_introvnmt.protection.words import (
    Keys,
    before,
    is_number,
    keys_of,
    lower,
    matches,
    phrases,
    split_words,
    those,
)

NOWHERE = -1


class TargetWords(NamedTuple):
    """Each field has an entry for each word [W] of several hypotheses."""

    owners: tf.Tensor  # the hypothesis that the word is in
    gaps: tf.Tensor
    texts: tf.Tensor
    keys: Keys
    has_digits: tf.Tensor  # whether it is a number or a code


class Match(NamedTuple):
    """How a hypothesis with T words stands to its source with S."""

    counterparts: tf.Tensor  # [S], a word of the hypothesis, or NOWHERE
    is_lost: tf.Tensor  # [S]: the model was shown it, must keep it, and did not write it
    is_free: tf.Tensor  # [T]: it is no counterpart
    is_suspect: tf.Tensor  # [T]: it is free, and looks like a kept word that has gone wrong
    is_lost_sign: tf.Tensor  # [S]: it is a minus sign, and its number was written without it
    is_signed: tf.Tensor  # [T]: a number in its place may be negative as it is written

    def faults(self) -> tf.Tensor:
        lost = tf.math.count_nonzero(self.is_lost | self.is_lost_sign, dtype=tf.int32)
        return tf.maximum(lost, tf.cast(tf.reduce_any(self.is_suspect), tf.int32))


def read_targets(texts: tf.Tensor) -> TargetWords:
    words = split_words(texts)
    has_digits = is_number(words.texts) | matches(words.texts, CODE)
    return TargetWords(words.owners, words.gaps, words.texts, keys_of(words), has_digits)


def match_words(source: SourceWords, target: TargetWords, most_term_words: tf.Tensor) -> Match:
    """Gives each kept word, in its turn, the first free word of the hypothesis that fits it."""
    is_sought = is_kept(source.kinds) & is_shown(source.kinds)
    sought = tf.cast(tf.where(is_sought)[:, 0], tf.int32)
    places = tf.range(tf.size(target.texts))

    def fit_of_keys(word: tf.Tensor) -> tf.Tensor:
        """A converted form is the better fit: the 7 of "7 pm" takes 19 before it takes any 7."""
        fits_own, fits_other = (
            tf.equal(target.keys.own, keys[word]) | tf.equal(target.keys.other, keys[word])
            for keys in source.keys
        )
        return tf.where(fits_other, 2, tf.cast(fits_own, tf.int32))

    def fit_of_term(word: tf.Tensor) -> tf.Tensor:
        length = 2 * most_term_words  # which leaves room for hyphens
        candidates = phrases(lower(target.texts), target.owners, places, length, places)
        return tf.cast(matches(candidates, source.patterns[word]), tf.int32)

    def seek(turn: tf.Tensor, counterparts: tf.Tensor, is_free: tf.Tensor) -> list[tf.Tensor]:
        word = sought[turn]
        is_term = tf.equal(source.kinds[word], Kind.TERM)
        fit = tf.cond(is_term, lambda: fit_of_term(word), lambda: fit_of_keys(word))
        found = best_place(tf.cast(fit, tf.float32), is_free & (fit > 0))
        counterparts = tf.tensor_scatter_nd_update(counterparts, [[word]], [found])
        return [turn + 1, counterparts, is_free & tf.not_equal(places, found)]

    _, counterparts, is_free = tf.while_loop(
        lambda turn, *_: turn < tf.size(sought),
        seek,
        [0, tf.fill(tf.shape(source.kinds), NOWHERE), tf.ones_like(places, tf.bool)],
    )
    is_missing = is_sought & tf.equal(counterparts, NOWHERE)
    is_converted = _is_converted(source, target, is_missing, is_free)

    has_digits_to_keep = tf.reduce_any(has_digits(source)) & ~tf.reduce_any(is_converted)
    is_suspect = is_free & (is_stand_in(source, target) | (target.has_digits & has_digits_to_keep))
    is_signed = written_signs(target.gaps, target.texts)
    is_lost_sign = tf.reduce_any(lost_signs(source, is_signed, target.keys.own, counterparts), 1)
    return Match(
        counterparts, is_missing & ~is_converted, is_free, is_suspect, is_lost_sign, is_signed
    )


def has_digits(source: SourceWords) -> tf.Tensor:
    """Whether a number in the translation may be a garbled form of each word [S]."""
    return of_kind(source.kinds, Kind.NUMBER, Kind.LITERAL, Kind.SLOT)


def is_stand_in(source: SourceWords, target: TargetWords) -> tf.Tensor:
    """Whether each word [T] of the hypothesis is one of the source's stand-ins."""
    stand_ins = those(source.keys.own, of_kind(source.kinds, Kind.SLOT))
    return tf.reduce_any(tf.equal(target.keys.own[:, None], stand_ins), axis=1)


def best_place(scores: tf.Tensor, is_allowed: tf.Tensor) -> tf.Tensor:
    """The first of the allowed places with the highest of the positive `scores`, or `NOWHERE`."""
    with_nowhere = tf.concat([[0.0], tf.where(is_allowed, scores, -1.0)], 0)
    return tf.argmax(with_nowhere, output_type=tf.int32) - 1


def _is_converted(
    source: SourceWords, target: TargetWords, is_missing: tf.Tensor, is_free: tf.Tensor
) -> tf.Tensor:
    """Whether each missing number [S] may rightly have become one of the free ones."""
    is_source_number = of_kind(source.kinds, Kind.NUMBER)
    source_units = those(source.keys.own, before(is_source_number, False))
    target_units = those(target.keys.own, before(target.has_digits, False))

    def has(units: tf.Tensor, pattern: str) -> tf.Tensor:
        return tf.reduce_any(matches(units, pattern))

    free_numbers = those(target.keys.own, is_free & target.has_digits)
    is_alike = significant_digits(source.keys.own)[:, None] == significant_digits(free_numbers)
    is_rescaled = tf.reduce_any(is_alike, axis=1)
    is_rescaled &= tf.not_equal(has(source_units, SCALE), has(target_units, SCALE))
    # Counting in ten thousands cuts a number in two, as in 12万3456.
    may_be_any = source.may_convert | has(source_units, MYRIAD) | has(target_units, MYRIAD)
    is_converted = is_rescaled | (may_be_any & (tf.size(free_numbers) > 0))
    return is_missing & is_source_number & is_converted
