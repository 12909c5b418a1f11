"""Judging hypotheses by what they have lost, and making the chosen ones whole."""

import tensorflow as tf

from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.protection import warnings
from tf_introvnmt.protection.alignment import Attention, word_alignment
from tf_introvnmt.protection.matching import match_words, read_targets
from tf_introvnmt.protection.ordinals import with_ordinals_tagged
from tf_introvnmt.protection.placing import Placed, place_words
from tf_introvnmt.protection.source import SourceWords
from tf_introvnmt.protection.tags import with_tags
from tf_introvnmt.protection.words import matches, those, words_of_text
from tf_introvnmt.text import spans
from tf_introvnmt.tracing import traced_when_needed


def count_faults(
    source: SourceWords, segments: tf.Tensor, texts: tf.Tensor, most_term_words: tf.Tensor
) -> tf.Tensor:
    """How many faults [H] each of the `texts` [H] has, as a translation of its segment [H]."""
    target = read_targets(texts)

    def faults(hypothesis: tf.Tensor) -> tf.Tensor:
        own_source = words_of_text(source, segments[hypothesis])
        return match_words(own_source, words_of_text(target, hypothesis), most_term_words).faults()

    return tf.map_fn(faults, tf.range(tf.size(texts)), parallel_iterations=1)


@traced_when_needed
def mend(
    source: SourceWords,
    segments: tf.Tensor,
    texts: tf.Tensor,
    attention: Attention,
    most_term_words: tf.Tensor,
) -> Tensors:
    """The `texts` [H] with all that their `segments` [H] must keep, and their `warnings`."""
    targets = read_targets(texts)

    def mend_one(hypothesis: tf.Tensor) -> Tensors:
        words = words_of_text(source, segments[hypothesis])
        target = words_of_text(targets, hypothesis)
        own_attention = Attention(*(each[hypothesis] for each in attention))
        match = match_words(words, target, most_term_words)
        weights = word_alignment(own_attention, words, target, match.counterparts)
        placed, is_guess = place_words(words, target, match, weights)
        placed, is_reordered = _with_unnumbered_in_order(placed, words)
        text, has_room = with_tags(*with_ordinals_tagged(placed, words))

        said = warnings.of_guesses(those(words.restored, is_guess))
        said += tf.where(is_reordered, warnings.REORDERED, "")
        untranslated = tf.strings.strip(tf.strings.reduce_join(words.written))
        return {
            "texts": tf.where(has_room, text, untranslated),
            "warnings": tf.where(has_room, said, warnings.NO_ROOM),
        }

    outputs = {"texts": tf.string, "warnings": tf.string}
    hypotheses = tf.range(tf.size(texts))
    return dict(tf.map_fn(mend_one, hypotheses, parallel_iterations=1, fn_output_signature=outputs))


def _with_unnumbered_in_order(placed: Placed, source: SourceWords) -> tuple[Placed, tf.Tensor]:
    """A program fills %s and %d in by their order, so to swap them could make it fail."""
    is_unnumbered = matches(source.restored, f".*(?:{spans.UNNUMBERED}).*")
    is_unnumbered &= ~matches(source.restored, ".*(?:://|www\\.).*")
    places = tf.where(tf.gather(tf.concat([[False], is_unnumbered], 0), placed.origins + 1))
    origins = tf.gather_nd(placed.origins, places)
    in_order = tf.sort(origins)
    texts = tf.tensor_scatter_nd_update(placed.texts, places, tf.gather(source.restored, in_order))
    return placed._replace(texts=texts), tf.reduce_any(tf.not_equal(origins, in_order))
