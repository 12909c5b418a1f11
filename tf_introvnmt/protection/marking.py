"""Setting aside the spans of a row that are not language, with a mark in the place of each."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.protection.words import before, is_first, lower, matches, those
from tf_introvnmt.text import spans
from tf_introvnmt.text.layout import CUT, cut_up
from tf_introvnmt.text.tokenizer import valid_utf8
from tf_introvnmt.tracing import traced_when_needed

_SPAN = "|".join([spans.LOOKALIKES, *spans.KINDS.values(), spans.LATE_LOOKALIKES])


class Marked(NamedTuple):
    """Rows with marks for their spans. The spans are in the order of their marks."""

    rows: tf.Tensor  # [B]
    inline_spans: tf.Tensor
    block_spans: tf.Tensor
    is_markup: tf.Tensor  # [B]: the row has a tag or an entity, and no bare & or <


class Parts(NamedTuple):
    """Rows, cut into their spans and the text between them [P]. No character is lost."""

    texts: tf.Tensor
    marks: tf.Tensor  # of a span's kind, and empty for text
    rows: tf.Tensor


@traced_when_needed
def cut_at_spans(rows: tf.Tensor) -> Parts:
    replace = tf.strings.regex_replace
    rows = replace(valid_utf8(rows), CUT, " ")
    parts, owners = cut_up(replace(rows, _SPAN, rf"{CUT}\0{CUT}"))
    parts, wholes = cut_up(_with_unlike_tags_apart(parts))
    owners = tf.gather(owners, wholes)

    marks = tf.fill(tf.shape(parts), "")
    for mark, pattern in reversed(spans.KINDS.items()):
        marks = tf.where(tf.strings.regex_full_match(parts, pattern), mark, marks)
    marks = tf.where(_is_placeholder_in_brackets(parts, marks, owners), spans.SLOT, marks)
    marks = tf.where(_is_unit_of_rate(parts, marks, owners), "", marks)
    return Parts(parts, marks, owners)


@traced_when_needed
def mark_spans(rows: tf.Tensor) -> Marked:
    row_count = tf.size(rows)
    parts, marks, owners = cut_at_spans(rows)
    is_span = tf.not_equal(marks, "")
    is_block = tf.equal(marks, spans.BLOCK)
    marked = tf.strings.unsorted_segment_join(tf.where(is_span, marks, parts), owners, row_count)

    rows = valid_utf8(rows)
    has_markup = _contains(rows, f"{spans.CLOSING_TAG}|{spans.BLOCK_TAG}|/>|{spans.ENTITY}")
    has_bare_sign = _contains(tf.strings.regex_replace(marked, spans.ENTITY, ""), "[&<]")
    return Marked(
        rows=_with_signs_inside_tags(_with_spaces_outside_tags(marked)),
        inline_spans=those(parts, is_span & ~is_block),
        block_spans=those(parts, is_block),
        is_markup=has_markup & ~has_bare_sign,
    )


def spans_of_marks(is_mark: tf.Tensor, spans_in_order: tf.Tensor) -> tf.Tensor:
    """The span [N] of each place that `is_mark`, and an empty string for any other."""
    numbers = tf.cumsum(tf.cast(is_mark, tf.int32))
    return tf.gather(tf.concat([[""], spans_in_order], 0), tf.where(is_mark, numbers, 0))


def with_blocks_restored(endings: tf.Tensor, block_spans: tf.Tensor) -> tf.Tensor:
    """The endings [L] of lines. A block's mark ends a line, so it can only be the last of one."""
    without_marks = tf.strings.regex_replace(endings, spans.BLOCK, "")
    return without_marks + spans_of_marks(tf.not_equal(without_marks, endings), block_spans)


def _with_unlike_tags_apart(parts: tf.Tensor) -> tf.Tensor:
    """Cuts up the likes of <username></b>, which a pattern cannot tell from an empty element."""
    replace = tf.strings.regex_replace
    last_names = replace(parts, r"(?s).*</([^\s>]*)\s*>$", r"\1")
    is_unlike = matches(parts, spans.EMPTY_ELEMENT) & (
        lower(_first_tag_names(parts)) != lower(last_names)
    )
    return tf.where(is_unlike, replace(parts, "( *)(</[^<]*)$", rf"{CUT}\1{CUT}\2"), parts)


def _is_placeholder_in_brackets(parts: tf.Tensor, marks: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Finds the likes of <username>: a bare opening tag that is not HTML's and is never closed."""
    names = _first_tag_names(parts)
    distinct, name_numbers = tf.unique(tf.strings.as_string(rows) + " " + names)
    is_closing = tf.cast(tf.equal(marks, spans.CLOSING), tf.int32)
    closings = tf.math.unsorted_segment_sum(is_closing, name_numbers, tf.size(distinct))
    is_unclosed = tf.equal(marks, spans.OPENING) & tf.equal(tf.gather(closings, name_numbers), 0)
    is_html = tf.strings.regex_full_match(names, spans.INLINE_NAMES)
    return is_unclosed & ~is_html & ~_contains(parts, "=")


def _is_unit_of_rate(parts: tf.Tensor, marks: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """Finds the /month of {price}/month, which is no path."""
    previous = before(marks, "")
    follows_amount = tf.equal(previous, spans.SLOT) | tf.equal(previous, spans.CLOSING)
    return follows_amount & ~is_first(rows) & tf.strings.regex_full_match(parts, r"/\p{L}+")


def _with_spaces_outside_tags(rows: tf.Tensor) -> tf.Tensor:
    """Lets each tag touch its words, so that it stays with them when sentences are split."""
    rows = tf.strings.regex_replace(rows, rf"(\S)( +)({spans.CLOSING}+)", r"\1\3\2")
    return tf.strings.regex_replace(rows, rf"({spans.OPENING}+)( +)(\S)", r"\2\1\3")


def _with_signs_inside_tags(rows: tf.Tensor) -> tf.Tensor:
    """Lets the sign of -<b>5</b> touch its number, so that it is kept with it."""
    sign_and_tags = rf"([ (])([-\x{{2212}}])({spans.OPENING}+)(\p{{Sc}}?\p{{Nd}})"
    return tf.strings.regex_replace(rows, sign_and_tags, r"\1\3\2\4")


def _first_tag_names(parts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(parts, r"(?s)^</?([^\s>]*).*", r"\1")


def _contains(texts: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, f"(?s).*(?:{pattern}).*")
