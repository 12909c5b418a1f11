"""A row's lines, and the spaces around each: set aside before translating, and put back after."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.text.punctuation import (
    LINE_BREAKS,
    UNSPACED_BEGINNING,
    UNSPACED_ENDING,
    WIDE_ENDING,
)
from tf_introvnmt.text.spans import BLOCK

MARGIN = r"[\p{Zs}\t]"
LINE_END = f"[{LINE_BREAKS}{BLOCK}]"
CUT = "\x1f"


class Layout(NamedTuple):
    """Each field has an entry for each line [L] of a batch of rows."""

    rows: tf.Tensor  # the row that the line is in
    indents: tf.Tensor
    endings: tf.Tensor  # the spaces after the line's text, and its line break


def cut_up(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The parts [P] of `texts` [B] between their `CUT`s, and the text [P] that each is from."""
    parts = tf.raw_ops.StringSplit(input=texts, delimiter=CUT, skip_empty=True)
    return parts.values, tf.cast(parts.indices[:, 0], tf.int32)


def split_lines(rows: tf.Tensor) -> tuple[tf.Tensor, Layout]:
    """The lines [L] of rows [B] of valid UTF-8, without their margins, and their layout."""
    replace = tf.strings.regex_replace
    marked = replace(replace(rows, CUT, " "), f"\r\n|{LINE_END}", rf"\0{CUT}")
    lines, owners = cut_up(marked)

    indented_text = replace(lines, f"(?:{MARGIN}|{LINE_END})+$", "")
    text = replace(indented_text, f"^{MARGIN}+", "")
    text_end = tf.strings.length(indented_text)
    text_start = text_end - tf.strings.length(text)
    indents = tf.strings.substr(lines, tf.zeros_like(text_start), text_start)
    endings = tf.strings.substr(lines, text_end, tf.strings.length(lines) - text_end)
    return text, Layout(owners, indents, endings)


def is_last_in_line(lines: tf.Tensor) -> tf.Tensor:
    """Whether each part of a text is its line's last, given the line [N] of each part in order."""
    return tf.not_equal(lines, tf.concat([lines, [-1]], 0)[1:])


def join_sentences(sentences: tf.Tensor, lines: tf.Tensor, line_count: tf.Tensor) -> tf.Tensor:
    """Texts [L, K] from K versions [N, K] of each sentence, and the line [N] of each sentence.

    Sentences are parted by a space, unless their script has none there.
    """
    ends_line = is_last_in_line(lines)
    matches = tf.strings.regex_full_match
    following = tf.concat([sentences[1:], sentences[:1]], axis=0)
    next_is_unspaced = matches(following, UNSPACED_BEGINNING)
    is_unspaced = matches(sentences, UNSPACED_ENDING) & next_is_unspaced
    is_unspaced |= matches(sentences, WIDE_ENDING)
    gaps = tf.where(ends_line[:, None] | is_unspaced, "", " ")
    return tf.strings.unsorted_segment_join(sentences + gaps, lines, line_count)


def join_lines(texts: tf.Tensor, layout: Layout, row_count: tf.Tensor) -> tf.Tensor:
    """Rows [B, K] from K texts [L, K] for each line. A row of nothing but spaces is empty."""
    lines = layout.indents[:, None] + texts + layout.endings[:, None]
    rows = tf.strings.unsorted_segment_join(lines, layout.rows, row_count)
    return tf.where(tf.strings.regex_full_match(rows, f"{MARGIN}*"), "", rows)
