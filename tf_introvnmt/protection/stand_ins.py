"""The words that a model reads in place of placeholders and addresses, and is likely to copy."""

from collections.abc import Sequence

import tensorflow as tf

from tf_introvnmt.protection.words import Words, lower, sums_before

NAMES = tuple(f"X{number}" for number in range(1, 10))
# Common in any corpus, plural in most languages, and no hour or day of a month.
NUMBERS = "35", "45", "40", "50", "55", "60", "75", "80"


def stand_ins(
    words: Words, needs_one: tf.Tensor, usual: Sequence[str], spare: str, sentence_count: tf.Tensor
) -> tf.Tensor:
    """A stand-in [W] for each word that needs one, which no other word of its sentence equals.

    Args:
        words: The words of the sentences.
        needs_one: [W].
        usual: The stand-ins to take first.
        spare: Once those are used up, a stand-in is this and a number.
        sentence_count: How many sentences there are.
    """
    is_same = tf.equal(lower(words.texts)[:, None], [each.lower() for each in usual])
    uses = tf.math.unsorted_segment_sum(tf.cast(is_same, tf.int32), words.owners, sentence_count)
    free_so_far = tf.cumsum(tf.cast(tf.equal(uses, 0), tf.int32), axis=1)

    ranks = sums_before(tf.cast(needs_one, tf.int32), words.owners)
    is_passed = tf.gather(free_so_far, words.owners) <= ranks[:, None]
    choices = tf.math.count_nonzero(is_passed, axis=1, dtype=tf.int32)
    spares = spare + tf.strings.as_string(ranks + 10)
    return tf.where(choices < len(usual), tf.gather([*usual, ""], choices), spares)
