"""Comparing the numbers, codes and terms of pairs of sentences, and where each of those lies."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.inference.chunks import in_chunks
from tf_introvnmt.inference.shown_rows import count_visible, on_one_scale, places_of
from tf_introvnmt.protection.matching import read_targets
from tf_introvnmt.protection.source import SourceWords
from tf_introvnmt.protection.verifying import CheckedWords, is_verified, verify_words
from tf_introvnmt.protection.words import count_by_text, those, words_of_text
from tf_introvnmt.tracing import traced_when_needed


class PlacedWords(NamedTuple):
    """Some words [N] of one side of the pairs, in their order."""

    pairs: tf.Tensor
    places: tf.Tensor  # in that pair's sentence, as `shown_rows` counts them
    texts: tf.Tensor

    def only(self, is_wanted: tf.Tensor) -> "PlacedWords":
        return PlacedWords(*(those(column, is_wanted) for column in self))

    def edges(self) -> tf.Tensor:
        """Where each word starts and ends [2 N], on one scale for all the pairs."""
        starts = on_one_scale(self.pairs, self.places)
        ends = on_one_scale(self.pairs, self.places + count_visible(self.texts))
        return tf.reshape(tf.stack([starts, ends], axis=1), [-1])


class WordChecks(NamedTuple):
    missing: PlacedWords  # of the sources
    stray: PlacedWords  # of the translations
    source_terms: PlacedWords  # that are translated as the glossary says
    target_terms: PlacedWords  # and their translations

    @classmethod
    def none(cls) -> "WordChecks":
        numbers = tf.zeros([0], tf.int32)
        no_words = PlacedWords(numbers, numbers, tf.zeros([0], tf.string))
        return cls(no_words, no_words, no_words, no_words)


def is_inside(edges: tf.Tensor, pairs: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """Whether each of the `places` [M] of those `pairs` [M] is in a word that has these `edges`."""
    edges_passed = tf.searchsorted(edges, on_one_scale(pairs, places), side="right")
    return tf.equal(edges_passed % 2, 1)


@traced_when_needed
def check_words(
    source: SourceWords, translations: tf.Tensor, most_term_words: tf.Tensor
) -> WordChecks:
    """Checks the `translations` [P] of those sources that have something to check."""
    counts = count_by_text(is_verified(source), source.owners, tf.size(translations))
    verified = tf.cast(tf.where(counts > 0)[:, 0], tf.int32)
    target = read_targets(tf.gather(translations, verified))

    def verify_one(chunk: slice) -> CheckedWords:
        own_source = words_of_text(source, verified[chunk.start])
        return verify_words(own_source, words_of_text(target, chunk.start), most_term_words)

    dtypes = CheckedWords(tf.bool, tf.bool, tf.bool, tf.bool)
    found = in_chunks(verify_one, tf.size(verified), lambda _: 1, dtypes)
    sources = PlacedWords(source.owners, places_of(source.written, source.owners), source.written)
    is_of_verified = tf.gather(counts, source.owners) > 0
    as_wanted = sources._replace(texts=source.restored)  # a warning names a term's translation
    targets = PlacedWords(
        tf.gather(verified, target.owners), places_of(target.texts, target.owners), target.texts
    )
    return WordChecks(
        missing=as_wanted.only(is_of_verified).only(found.is_missing),
        stray=targets.only(found.is_stray),
        source_terms=sources.only(is_of_verified).only(found.is_source_term),
        target_terms=targets.only(found.is_target_term),
    )
