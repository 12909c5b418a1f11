"""Checks of a finished translation, whoever made it: its numbers, terms, placeholders and tags."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.protection.marking import Parts
from tf_introvnmt.protection.matching import NOWHERE, TargetWords, match_words
from tf_introvnmt.protection.numbers import CODE, number_keys
from tf_introvnmt.protection.ordinals import opens_ending
from tf_introvnmt.protection.source import Kind, SourceWords, of_kind
from tf_introvnmt.protection.words import (
    before,
    count_by_text,
    lower,
    matches,
    split_words,
    sums_before,
    those,
)
from tf_introvnmt.text import spans

OFTEN_SPELT_OUT = "[0-9]|1[0-2]|[2-9]0|100|1000"  # so that it may be a word on the other side
MAX_ENDING_LETTERS = 2  # that each word of a term may gain, and be beyond doubt


class Mismatch(NamedTuple):
    is_missing: tf.Tensor  # for each part of the sources
    is_stray: tf.Tensor  # for each part of the translations


class CheckedWords(NamedTuple):
    """What is known of each word of a source [S] and of its translation [T]."""

    is_missing: tf.Tensor  # [S]
    is_stray: tf.Tensor  # [T]
    is_source_term: tf.Tensor  # [S]: it is a term, and is translated as the glossary says
    # [T]: it is in such a term's translation, or is the stop or comma that ends it. A model that
    # does not know a term does not expect its end either.
    is_target_term: tf.Tensor


def is_verified(source: SourceWords) -> tf.Tensor:
    """Whether each word [W] is a number, a code or a term, be it one that stays untranslated."""
    is_code = of_kind(source.kinds, Kind.LITERAL) & matches(source.restored, CODE)
    return of_kind(source.kinds, Kind.NUMBER) | is_code | tf.not_equal(source.patterns, "")


def verify_words(
    source: SourceWords, target: TargetWords, most_term_words: tf.Tensor
) -> CheckedWords:
    """Compares the numbers, codes and terms of one pair, which was read without its spans."""
    kinds = tf.where(of_kind(source.kinds, Kind.SLOT), int(Kind.TERM), source.kinds)
    match = match_words(source._replace(kinds=kinds), target, most_term_words)
    is_lost = match.is_lost & is_verified(source)
    is_number = ~of_kind(kinds, Kind.TERM)
    is_rewritten = _may_be_same(source, target) & (is_lost & is_number)[:, None] & match.is_suspect
    is_lost &= ~tf.reduce_any(is_rewritten, axis=1)
    is_suspect = match.is_suspect & ~tf.reduce_any(is_rewritten, axis=0)

    # A small number that only one side has may be spelt out. Two that differ are a wrong number.
    is_changed = tf.reduce_any(is_lost & is_number) & tf.reduce_any(is_suspect)
    is_lost &= is_changed | ~matches(source.keys.own, OFTEN_SPELT_OUT)
    is_source_term, is_target_term = _used_terms(source, target, match.counterparts)
    return CheckedWords(
        is_missing=is_lost | match.is_lost_sign,
        is_stray=is_suspect & (is_changed | ~matches(target.keys.own, OFTEN_SPELT_OUT)),
        is_source_term=is_source_term,
        is_target_term=is_target_term,
    )


def _used_terms(
    source: SourceWords, target: TargetWords, counterparts: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Marks the terms [S] that are translated as the glossary says, and their translations [T].

    A compound that holds a term is not marked, since it may mean anything.
    """
    is_found = tf.not_equal(source.patterns, "") & tf.not_equal(counterparts, NOWHERE)
    wanted = split_words(those(source.restored, is_found))
    starts = those(counterparts, is_found)  # [N]
    # Hyphens are not counted, since a translation may add or drop those.
    lengths = count_by_text(tf.not_equal(wanted.texts, "-"), wanted.owners, tf.size(starts))
    ranks = tf.cumsum(tf.cast(tf.not_equal(target.texts, "-"), tf.int32))
    offsets = ranks[:, None] - tf.gather(ranks, starts)
    is_in_term = (offsets >= 0) & (offsets < lengths)  # [T, N]

    wanted_letters = count_by_text(_letters(wanted.texts), wanted.owners, tf.size(starts))
    written_letters = tf.reduce_sum(tf.where(is_in_term, _letters(target.texts)[:, None], 0), 0)
    is_plain = written_letters <= wanted_letters + MAX_ENDING_LETTERS * lengths
    is_source_term = tf.tensor_scatter_nd_update(is_found, tf.where(is_found), is_plain)
    is_target_term = tf.reduce_any(is_in_term & is_plain, axis=1)
    ends_clause = tf.equal(target.gaps, "") & matches(target.texts, "[.,]")
    return is_source_term, is_target_term | (before(is_target_term, False) & ends_clause)


def _letters(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.length(tf.strings.regex_replace(texts, r"\P{L}", ""), "UTF8_CHAR")


def _may_be_same(source: SourceWords, target: TargetWords) -> tf.Tensor:
    """[S, T]. A person may write 4 as 04, "rx 350" as RX350, and 7:30 with no "pm" as 19:30."""

    def bare(keys: tf.Tensor) -> tf.Tensor:
        return tf.strings.regex_replace(keys, "^[^1-9.]*([^.]+)$", r"\1")

    times = tf.where(matches(source.restored, "[0-9:]*:[0-9]{2}"), source.restored, "0")
    _, after_noon = number_keys(times, following=tf.fill(tf.shape(times), "pm "))
    is_time = tf.not_equal(times, "0")[:, None] & tf.equal(after_noon[:, None], target.keys.own)
    return is_time | tf.equal(bare(source.keys.own)[:, None], bare(target.keys.own))


def verify_spans(source: Parts, target: Parts) -> Mismatch:
    """Finds the placeholders, addresses and tags that one side of a row has more often."""
    keys = tf.concat([_keys(source), _keys(target)], 0)
    distinct, numbers = tf.unique(keys)
    signs = tf.concat([_is_compared(source), -_is_compared(target)], 0)
    surplus = tf.gather(tf.math.unsorted_segment_sum(signs, numbers, tf.size(distinct)), numbers)
    is_missing = (signs > 0) & (surplus > _emptied_ordinals(source, target, keys))
    is_stray = (signs < 0) & (surplus < 0)
    return Mismatch(is_missing[: tf.size(source.texts)], is_stray[tf.size(source.texts) :])


def _emptied_ordinals(source: Parts, target: Parts, keys: tf.Tensor) -> tf.Tensor:
    """How many tags with each of both sides' `keys` are rightly empty, as after a German 1."""
    distinct, names = tf.unique(_as_openings(keys))
    source_names, target_names = names[: tf.size(source.texts)], names[tf.size(source.texts) :]
    ordinals = count_by_text(opens_ending(source), source_names, tf.size(distinct))
    is_empty = matches(target.texts, spans.EMPTY_ELEMENT)
    emptied = count_by_text(is_empty, target_names, tf.size(distinct))
    return tf.gather(tf.minimum(ordinals, emptied), names)


def misplaced_tags(source: Parts, target: Parts, spans_found: Mismatch) -> tf.Tensor:
    """Finds the closing tags [P] of the translations that do not close what was last opened.

    A row is spared if its source has such a tag too, or if it lacks a span or has a stray one.
    """
    is_faulty_source = _closes_another(source) | spans_found.is_missing
    spared = tf.concat(
        [those(source.rows, is_faulty_source), those(target.rows, spans_found.is_stray)], 0
    )
    row_count = tf.reduce_max(tf.concat([source.rows, target.rows, [0]], 0)) + 1
    is_checked = tf.equal(count_by_text(tf.ones_like(spared), spared, row_count), 0)
    return _closes_another(target) & tf.gather(is_checked, target.rows)


def _closes_another(parts: Parts) -> tf.Tensor:
    """[P]. Among the tags of one depth, each closing one must follow its own opening one."""
    distinct, names = tf.unique(_as_openings(_keys(parts)))
    closes = tf.cast(tf.equal(parts.marks, spans.CLOSING), tf.int32)
    is_ever_closed = tf.gather(count_by_text(closes, names, tf.size(distinct)), names) > 0
    opens = tf.cast(tf.equal(parts.marks, spans.OPENING) & is_ever_closed, tf.int32)
    depths = sums_before(opens - closes, parts.rows) - closes
    tags = tf.where(opens + closes > 0)
    tags = tf.gather(tags, tf.argsort(tf.gather_nd(depths, tags), stable=True))
    names = tf.gather_nd(names, tags)
    follows_own = tf.equal(before(names, -1), names) & before(tf.gather_nd(opens, tags) > 0, False)
    return tf.tensor_scatter_nd_update(closes > 0, tags, ~follows_own) & (closes > 0)


def _is_compared(parts: Parts) -> tf.Tensor:
    """1 or 0 [P]. An emoji or a comment may be dropped."""
    return tf.cast(tf.not_equal(parts.marks, "") & tf.not_equal(parts.marks, spans.POINT), tf.int32)


def _as_openings(keys: tf.Tensor) -> tf.Tensor:
    """So that both tags of a pair have one key."""
    return tf.strings.regex_replace(keys, "</", "<")


def _keys(parts: Parts) -> tf.Tensor:
    """Each span with its row, and without what a translator may rightly change in it."""
    replace = tf.strings.regex_replace
    keys = replace(parts.texts, r"(?s)^(</?[^\s/>]+).*", r"\1")  # a tag's attributes
    keys = tf.where(matches(keys, "</?[A-Za-z].*"), lower(keys), keys)  # and its case
    keys = replace(keys, r"(?s)^(\{[^,{}]*),.*", r"\1")  # the branches of a plural
    keys = replace(keys, r"%[0-9]+\$", "%")  # the number that lets %s move
    return tf.strings.as_string(parts.rows) + " " + keys
