"""From rows of raw text to the segments that a model translates, and back to rows."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.inference.segments import split_long_sentences
from tf_introvnmt.inference.shown_rows import on_one_scale
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.protection.entities import escaped
from tf_introvnmt.protection.marking import Marked, mark_spans, with_blocks_restored
from tf_introvnmt.protection.source import (
    Kind,
    SourceWords,
    is_ordinary,
    is_shown,
    no_words,
    of_kind,
    read_source,
)
from tf_introvnmt.protection.words import count_by_text, is_first, matches, sums_before
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.layout import MARGIN, Layout, join_lines, join_sentences
from tf_introvnmt.text.splitter import Sentences, Splitter
from tf_introvnmt.text.tokenizer import Tokenizer, valid_utf8
from tf_introvnmt.tracing import rare_cond, traced_when_needed

MAX_UNSHOWN_SPANS = 200  # tags and emoji in one sentence; each pair of tags is a search of its own


class Request(NamedTuple):
    """Rows [B], as N segments. A sentence that is copied is one segment, and is not searched."""

    rows: tf.Tensor  # [N], the row that each segment is in
    lines: tf.Tensor  # [N], its line in the layout
    ids: tf.RaggedTensor  # [N, (pieces)]
    is_copied: tf.Tensor  # [N]
    copies: tf.Tensor  # [N], the text of a segment that is copied
    has_too_many_spans: tf.Tensor  # [N], which is one reason to copy it
    is_markup: tf.Tensor  # [N]
    words: SourceWords  # whose owners are the segments; an ordinary sentence has none
    # A segment with terms is translated a second time, with the terms in the target language.
    hinted: tf.Tensor  # [V], those segments
    hinted_ids: tf.RaggedTensor  # [V, (pieces)]
    layout: Layout

    def has(self, is_wanted: tf.Tensor) -> tf.Tensor:
        """Whether each segment [N] is translated and has such a word."""
        counts = count_by_text(is_wanted, self.words.owners, tf.size(self.rows))
        return (counts > 0) & ~self.is_copied

    def rows_with_words(self, row_count: tf.Tensor) -> tf.Tensor:
        """Whether each row [B] has a sentence that was read word by word."""
        rows = tf.gather(self.rows, self.words.owners)
        return count_by_text(tf.ones_like(rows), rows, row_count) > 0


class Reader:
    """Reads the rows of one model's source."""

    def __init__(self, tokenizer: Tokenizer, split: Splitter, manifest: Manifest) -> None:
        self._tokenizer = tokenizer
        self._split = split
        self._manifest = manifest
        self._traced_sentences = traced_when_needed(self._sentences)
        self._traced_words = traced_when_needed(self._words)
        self._traced_segments = traced_when_needed(self._segments)

    def __call__(self, text: tf.Tensor, terms: Tensors) -> Request:
        marked, sentences, special = self._traced_sentences(text, terms)
        words = self.words(sentences.texts, special, marked.inline_spans, terms)
        return self._traced_segments(marked, sentences, words)

    def words(
        self, sentences: tf.Tensor, special: tf.Tensor, inline_spans: tf.Tensor, terms: Tensors
    ) -> SourceWords:
        """The words of those of the clean `sentences` [N] that `special` lists."""
        return rare_cond(
            tf.size(special) > 0,
            lambda: self._traced_words(sentences, special, inline_spans, terms),
            no_words,
        )

    def _sentences(self, text: tf.Tensor, terms: Tensors) -> tuple[Marked, Sentences, tf.Tensor]:
        """The last result lists the sentences that must be read word by word."""
        marked = mark_spans(text)
        sentences = self._split(marked.rows)
        is_special = ~is_ordinary(sentences.texts) | (tf.size(terms["hashes"]) > 0)
        return marked, sentences, tf.cast(tf.where(is_special)[:, 0], tf.int32)

    def _words(
        self, sentences: tf.Tensor, special: tf.Tensor, inline_spans: tf.Tensor, terms: Tensors
    ) -> SourceWords:
        texts = tf.gather(sentences, special)
        words = read_source(texts, inline_spans, terms, self._tokenizer, self._manifest.text)
        return words._replace(owners=tf.gather(special, words.owners))

    def _segments(self, marked: Marked, sentences: Sentences, words: SourceWords) -> Request:
        count = tf.size(sentences.texts)
        max_length = self._manifest.max_length

        def counted(is_counted: tf.Tensor) -> tf.Tensor:
            return count_by_text(is_counted, words.owners, count)

        has_words = counted(tf.ones_like(words.owners)) > 0

        def joined(strings: tf.Tensor) -> tf.Tensor:
            texts = tf.strings.unsorted_segment_join(strings, words.owners, count)
            return tf.where(has_words, texts, sentences.texts)

        shown = joined(words.shown)
        language = joined(tf.where(of_kind(words.kinds, Kind.PLAIN, Kind.TERM), words.shown, ""))
        has_language = matches(language, r".*\p{L}.*")
        has_language &= self._tokenizer.count_pieces(shown) > 0  # a normaliser may drop a letter
        has_too_many_spans = has_language & (counted(~is_shown(words.kinds)) > MAX_UNSHOWN_SPANS)
        is_copied = ~has_language | has_too_many_spans

        ids, piece_bytes = self._tokenizer.encode_with_bytes(tf.where(is_copied, ".", shown))
        segments, owners = split_long_sentences(ids, self._tokenizer.vocabulary.pieces, max_length)
        first_bytes = tf.gather(piece_bytes.flat_values[:, 0], segments.row_starts())

        has_terms = counted(of_kind(words.kinds, Kind.TERM)) > 0
        is_hinted = has_terms & (ids.row_lengths() <= max_length) & ~is_copied
        hinted = tf.cast(tf.where(is_hinted)[:, 0], tf.int32)
        hinted_ids, _ = self._tokenizer.encode_with_bytes(tf.gather(joined(words.hinted), hinted))

        copies = tf.where(is_copied, joined(words.written), "")
        is_in_markup = tf.gather(marked.is_markup, tf.gather(sentences.rows, words.owners))
        needs_escaping = is_in_markup & of_kind(words.kinds, Kind.TERM)
        words = words._replace(
            owners=_segments_of_words(words, owners, first_bytes),
            restored=tf.where(needs_escaping, escaped(words.restored), words.restored),
        )
        rows = tf.gather(sentences.rows, owners)
        endings = with_blocks_restored(sentences.layout.endings, marked.block_spans)
        return Request(
            rows=rows,
            lines=tf.gather(sentences.lines, owners),
            ids=segments,
            is_copied=tf.gather(is_copied, owners),
            copies=tf.gather(copies, owners),
            has_too_many_spans=tf.gather(has_too_many_spans, owners),
            is_markup=tf.gather(marked.is_markup, rows),
            words=words,
            hinted=tf.searchsorted(owners, hinted),
            hinted_ids=hinted_ids.with_row_splits_dtype(tf.int32),
            layout=sentences.layout._replace(endings=endings),
        )


def joined_rows(texts: tf.Tensor, request: Request, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The rows [B, K] for K `texts` [N, K] of each segment, and whether each row [B] is a copy.

    A row with nothing to translate is given back to the byte, unless it is only spaces.
    """
    row_count = tf.size(text)
    lines = join_sentences(texts, request.lines, tf.size(request.layout.rows))
    rows = join_lines(lines, request.layout, row_count)
    is_copy = tf.equal(count_by_text(~request.is_copied, request.rows, row_count), 0)
    is_blank = matches(rows[:, 0], f"(?:{MARGIN}|\\s)*")
    return tf.where((is_copy & ~is_blank)[:, None], valid_utf8(text)[:, None], rows), is_copy


def _segments_of_words(
    words: SourceWords, sentence_of_segment: tf.Tensor, first_bytes: tf.Tensor
) -> tf.Tensor:
    """The segment [W] in which each word begins. One that is not shown goes with the last."""
    offsets = sums_before(tf.strings.length(words.shown), words.owners)
    offsets = tf.where(is_shown(words.kinds), offsets, tf.maximum(offsets - 1, 0))
    first_bytes = tf.where(is_first(sentence_of_segment), 0, first_bytes)
    starts = on_one_scale(sentence_of_segment, first_bytes)
    return tf.searchsorted(starts, on_one_scale(words.owners, offsets), side="right") - 1
