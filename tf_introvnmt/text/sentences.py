"""Finding the sentences of a line, in TensorFlow ops, so that a SavedModel does it too.

A line is first cut after every mark that might end a sentence. Each cut is then judged by the words
on its two sides, and the fragments around a cut that fails are joined again.
"""

import tensorflow as tf

from tf_introvnmt.text.boundaries import ends_sentence, matches
from tf_introvnmt.text.fragments import CLOSING, SPACE, split_fragments
from tf_introvnmt.text.layout import is_last_in_line
from tf_introvnmt.text.rules import SentenceRules

PUNCTUATION = r"[^\p{L}\p{N}]*"
UNCASED_LINE = rf"{PUNCTUATION}\p{{Ll}}.*|\P{{Lu}}*"
LIST_LABEL = rf"(?:\d{{1,4}}(?:\.\d+)*|[A-Za-z]|[IVX]+|[ivx]+){SPACE}?\."


def split_sentences(lines: tf.Tensor, rules: SentenceRules) -> tuple[tf.Tensor, tf.Tensor]:
    """Cuts clean lines [B] into sentences. Only the spaces between sentences are lost.

    Returns:
        The sentences [N], and the line [N] that each is from. An empty line has none.
    """
    fragments, owners = split_fragments(lines)
    ends_line = is_last_in_line(owners)

    # Most lines are one fragment, and cost nothing here.
    inner = tf.where(~ends_line)
    left = tf.gather_nd(fragments, inner)
    right = tf.gather_nd(fragments, inner + 1)
    is_uncased = tf.gather(matches(lines, UNCASED_LINE), tf.gather_nd(owners, inner))
    verdicts = ends_sentence(left, right, is_uncased, rules)
    is_cut = tf.tensor_scatter_nd_update(ends_line, inner, verdicts)

    # The "1." that opens an item of a list is no sentence by itself, and nor is punctuation.
    is_first = tf.concat([[True], is_cut], 0)[:-1]
    is_label = is_first & matches(fragments, f"{PUNCTUATION}(?:{LIST_LABEL})?{PUNCTUATION}")
    is_cut = ends_line | (is_cut & ~is_label)

    sentence_numbers = tf.cumsum(tf.cast(is_cut, tf.int32), exclusive=True)
    sentence_owners = tf.gather_nd(owners, tf.where(is_cut))
    joined = tf.strings.unsorted_segment_join(fragments, sentence_numbers, tf.size(sentence_owners))
    return tf.strings.regex_replace(joined, f"{CLOSING}|{SPACE}$", ""), sentence_owners
