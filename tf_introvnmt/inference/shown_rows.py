"""Raw rows as the judge is shown them, and the way back from there to their words.

Between the two, spans are taken out, text is cleaned and sentences are split. None of that changes
how many letters, digits and signs stand before a word of the shown text. That count is its *place*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf
import tensorflow_text as text

from tf_introvnmt.protection.entities import decoded_entities
from tf_introvnmt.protection.marking import Parts, cut_at_spans
from tf_introvnmt.protection.words import before, is_first, matches, sums_before, those
from tf_introvnmt.text import spans
from tf_introvnmt.text.layout import CUT, cut_up

SPACE = r"\p{Z}\p{Cc}"
ROW_PLACES = 2**32  # more than any row has


class RowWords(NamedTuple):
    """The words [W] of raw rows, split at spaces. Their offsets are in characters."""

    rows: tf.Tensor
    texts: tf.Tensor
    starts: tf.Tensor
    ends: tf.Tensor
    places: tf.Tensor  # in its shown row


class ShownRows(NamedTuple):
    texts: tf.Tensor  # [B], without tags and emoji, and with a stand-in for each placeholder
    words: RowWords
    parts: Parts
    word_of_part: tf.Tensor  # [P], the word in which each of the parts begins

    def words_at(self, rows: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
        """The word [N] that has each of these `places` [N] of the shown `rows` [N], or else -1."""
        starts = on_one_scale(self.words.rows, self.words.places)
        words = tf.searchsorted(starts, on_one_scale(rows, places), side="right") - 1
        row_of_word = tf.gather(tf.concat([[-1], self.words.rows], 0), words + 1)
        return tf.where(tf.equal(row_of_word, rows), words, -1)


def show_rows(rows: tf.Tensor, stand_in: str | None, pieces: Sequence[str]) -> ShownRows:
    """Shows raw `rows` [B] to a model that has these `pieces`. With no `stand_in`, spans stay."""
    parts = cut_at_spans(rows)
    # A span may hold spaces, so it is cut further. Each atom is then all spaces, or has none.
    atoms, part_of_atom = cut_up(
        tf.strings.regex_replace(parts.texts, f"[{SPACE}]+", rf"{CUT}\0{CUT}")
    )
    atom_rows = tf.gather(parts.rows, part_of_atom)
    marks = tf.gather(parts.marks, part_of_atom)
    shown = text.normalize_utf8(atoms, "NFC")
    if stand_in is not None:
        shown = tf.where(tf.equal(marks, ""), decoded_entities(shown, pieces), "")
        for mark, substitute in (spans.SLOT, stand_in), (spans.POINT, " "), (spans.BLOCK, "\n"):
            shown = tf.where(tf.equal(marks, mark) & is_first(part_of_atom), substitute, shown)

    is_space = matches(atoms, f"[{SPACE}]+")
    starts_word = ~is_space & (before(is_space, True) | is_first(atom_rows))
    word_of_atom = tf.cumsum(tf.cast(starts_word, tf.int32)) - 1
    word_rows = those(atom_rows, starts_word)
    texts = tf.strings.unsorted_segment_join(
        those(atoms, ~is_space), those(word_of_atom, ~is_space), tf.size(word_rows)
    )
    starts = those(sums_before(_characters(atoms), atom_rows), starts_word)
    places = those(places_of(shown, atom_rows), starts_word)
    return ShownRows(
        texts=tf.strings.unsorted_segment_join(shown, atom_rows, tf.size(rows)),
        words=RowWords(word_rows, texts, starts, starts + _characters(texts), places),
        parts=parts,
        word_of_part=those(word_of_atom, is_first(part_of_atom)),
    )


def count_visible(texts: tf.Tensor) -> tf.Tensor:
    """How many letters, digits and signs each of the `texts` has."""
    return _characters(tf.strings.regex_replace(texts, r"[^\p{L}\p{N}\p{P}\p{S}]+", ""))


def places_of(texts: tf.Tensor, owners: tf.Tensor) -> tf.Tensor:
    """The place [N] of each of the `texts` [N], in the whole that those of its owner make."""
    return sums_before(count_visible(texts), owners)


def words_as_json(words: RowWords, risks: tf.Tensor, row_count: tf.Tensor) -> tf.Tensor:
    """A JSON array [B] for each row, since a tensor's row may not depend on the others' lengths."""
    escaped = tf.strings.regex_replace(words.texts, r'["\\]', r"\\\0")
    number = tf.strings.as_string
    objects = tf.strings.join(
        [
            *('{"text": "', escaped, '", "start": ', number(words.starts)),
            *(', "end": ', number(words.ends), ', "risk": ', number(risks, precision=4), "}"),
        ]
    )
    return "[" + tf.strings.unsorted_segment_join(objects, words.rows, row_count, ", ") + "]"


def on_one_scale(rows: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """One number [N] for each of the `places` of those `rows`, which sorts as the two do."""
    return tf.cast(rows, tf.int64) * ROW_PLACES + tf.cast(places, tf.int64)


def _characters(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.length(texts, "UTF8_CHAR")
