"""A glossary as tensors, and finding its terms in a source, which costs the same at any size."""

import re
from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.protection.words import Words, lower, phrases, split_words, those
from tf_introvnmt.text.lookup import ABSENT, find, sorted_hashes

MAX_ROUNDS = 32  # of settling overlaps; a longer chain of terms that overlap is left unmatched
MIN_COMPOUND_LETTERS = 4  # a shorter term would be found inside unrelated words

TERMS = {
    "hashes": tf.TensorSpec([None], tf.int64),  # of the source terms, in rising order
    "targets": tf.TensorSpec([None], tf.string),  # empty for a term that is left untranslated
    "patterns": tf.TensorSpec([None], tf.string),  # of the target's phrase in any of its forms
    "most_words": tf.TensorSpec([], tf.int32),  # on either side of any term
}


def term_table(glossary: Mapping[str, str]) -> Tensors:
    """The tensors of `TERMS` for clean source terms and their translations."""
    sources = _words_of(list(glossary), _folded)
    targets = _words_of(list(glossary.values()), lower)
    hashes, order = sorted_hashes("".join(f"{word} " for word in words) for words in sources)
    translations = ["" if source == target else target for source, target in glossary.items()]
    patterns = [_pattern(words) for words in targets]
    return {
        "hashes": tf.constant(hashes, tf.int64),
        "targets": tf.constant(np.array(translations, object)[order], tf.string),
        "patterns": tf.constant(np.array(patterns, object)[order], tf.string),
        "most_words": tf.constant(max(map(len, sources + targets), default=1)),
    }


def merge_terms(words: Words, terms: Tensors) -> tuple[Words, tf.Tensor]:
    """Makes each term one word. Of terms that overlap the longest is taken, and then the first.

    Returns:
        The words [W], and the row [W] of `terms` that each is, or `ABSENT`.
    """
    count = tf.size(words.texts)
    starts, lengths, rows = _occurrences(words, terms)
    is_taken = _settle_overlaps(starts, lengths, count)
    starts, lengths, rows = (those(each, is_taken) for each in (starts, lengths, rows))

    inner_places = tf.ragged.range(starts + 1, starts + lengths).flat_values[:, None]
    is_inner = tf.scatter_nd(inner_places, tf.ones_like(inner_places[:, 0]), [count]) > 0
    heads = tf.where(~is_inner)[:, 0]
    merged = tf.cumsum(tf.cast(~is_inner, tf.int32)) - 1
    parts = tf.where(is_inner, words.gaps + words.texts, words.texts)
    texts = tf.strings.unsorted_segment_join(parts, merged, tf.size(heads))
    term_rows = tf.tensor_scatter_nd_update(tf.fill([count], ABSENT), starts[:, None], rows)
    return (
        Words(tf.gather(words.gaps, heads), texts, tf.gather(words.owners, heads)),
        tf.gather(term_rows, heads),
    )


def _occurrences(words: Words, terms: Tensors) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The first word [M], the length [M] and the row of `terms` [M] of every occurrence."""
    lowered = _folded(words.texts)
    places = tf.range(tf.size(lowered))

    def rows_of_phrases(length: tf.Tensor) -> tf.Tensor:
        last_owners = tf.gather(words.owners, tf.minimum(places + length, tf.size(places)) - 1)
        is_whole = tf.equal(last_owners, words.owners) & (places + length <= tf.size(places))
        rows = find(phrases(lowered, words.owners, places, length, places), terms["hashes"])
        return tf.where(is_whole, rows, ABSENT)

    rows = tf.map_fn(rows_of_phrases, tf.range(1, terms["most_words"] + 1))  # [lengths, W]
    found = tf.where(tf.not_equal(rows, ABSENT))
    lengths_less_one, starts = tf.unstack(tf.cast(found, tf.int32), num=2, axis=1)
    return starts, lengths_less_one + 1, tf.gather_nd(rows, found)


def _settle_overlaps(starts: tf.Tensor, lengths: tf.Tensor, word_count: tf.Tensor) -> tf.Tensor:
    """Whether each occurrence [M] is taken. A round takes those that beat all open rivals."""
    priorities = tf.cast(lengths, tf.int64) * 2**32 - tf.cast(starts, tf.int64)
    covered = tf.ragged.range(starts, starts + lengths)
    places, occurrences = covered.flat_values, covered.value_rowids()

    def best_rival(values: tf.Tensor) -> tf.Tensor:
        """The greatest value [M] of any occurrence that shares a word with each, itself too."""
        by_word = tf.math.unsorted_segment_max(tf.gather(values, occurrences), places, word_count)
        return tf.math.unsorted_segment_max(
            tf.gather(by_word, places), occurrences, tf.size(starts)
        )

    def take_round(is_open: tf.Tensor, is_taken: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        wins = is_open & tf.equal(best_rival(priorities * tf.cast(is_open, tf.int64)), priorities)
        is_settled = best_rival(tf.cast(wins, tf.int64)) > 0
        return is_open & ~is_settled, is_taken | wins

    vector = tf.TensorShape([None])
    _, is_taken = tf.while_loop(
        lambda is_open, _: tf.reduce_any(is_open),
        take_round,
        (tf.ones_like(starts, tf.bool), tf.zeros_like(starts, tf.bool)),
        shape_invariants=(vector, vector),
        maximum_iterations=MAX_ROUNDS,
    )
    return is_taken


def _folded(words: tf.Tensor) -> tf.Tensor:
    """The form in which a source's words are looked up."""
    words = tf.strings.regex_replace(lower(words), "\u2019|&apos;|&#39;", "'")
    return tf.strings.regex_replace(words, "&amp;", "&")


def _words_of(texts: list[str], form: Callable[[tf.Tensor], tf.Tensor]) -> list[list[str]]:
    """The words of each text in that `form`, cut as the graph cuts them."""
    by_text: list[list[str]] = [[] for _ in texts]
    if texts:
        words = split_words(tf.constant(texts))
        for word, owner in zip(form(words.texts).numpy(), words.owners.numpy(), strict=True):
            by_text[owner].append(word.decode())
    return by_text


def _pattern(words: list[str]) -> str:
    """Matches a phrase that begins with these words, inflected or as part of a compound."""
    forms = [_inflected(word) for word in words if word != "-"]
    compound_start = "[^ ]*" if len(words[0]) >= MIN_COMPOUND_LETTERS else ""
    compound_end = "[^ ]*" if len(words[-1]) >= MIN_COMPOUND_LETTERS else ""
    return f"{compound_start}{'(?: -)? '.join(forms)}{compound_end} .*"


def _inflected(word: str) -> str:
    """An ending may be added to a word, and may take the place of a longer word's last vowel."""
    if not word.isalpha() or len(word) < 3:
        return re.escape(word)
    stem = re.sub("(?<=....)[aeioyаеиоыяйь]$", "", word)  # noqa: RUF001
    return f"{stem}[^ ]{{0,3}}"
