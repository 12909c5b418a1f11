"""What a translation's warnings say. In a tensor, each warning of a row ends in a line break."""

import tensorflow as tf

LOOP = "The model repeated itself, and the repeats were cut.\n"
TOO_LONG = "The translation reached its length limit, and may be cut short.\n"
REORDERED = "Placeholders without numbers were put back in their order. Number them to move them.\n"
NO_ROOM = "A sentence was left untranslated, since its translation had no room for all its tags.\n"
TOO_MANY_SPANS = "A sentence was left untranslated, since it has too many tags and emoji.\n"
MAX_QUOTED_CHARACTERS = 60


def of_guesses(words: tf.Tensor) -> tf.Tensor:
    """One string, with a warning for each of the `words` [N]."""
    quoted = tf.strings.substr(words, 0, MAX_QUOTED_CHARACTERS, unit="UTF8_CHAR")
    quoted = tf.strings.regex_replace(quoted, r"[\p{Z}\p{Cc}]+", " ")
    return tf.strings.reduce_join('The model left out "' + quoted + '", so its place is a guess.\n')
