"""What a translation's warnings say. In a tensor, each warning of a row ends in a line break."""

import tensorflow as tf

LOOP = "The model repeated itself, and the repeats were cut.\n"
TOO_LONG = "The translation reached its length limit, and may be cut short.\n"
REORDERED = "Placeholders without numbers were put back in their order. Number them to move them.\n"
NO_ROOM = "A sentence was left untranslated, since its translation had no room for all its tags.\n"
TOO_MANY_SPANS = "A sentence was left untranslated, since it has too many tags and emoji.\n"
UNTRANSLATED = "A sentence is a copy of its source, and seems to need translating.\n"
UNFAMILIAR = "The source is unlike the text that the model knows, so its quality is a guess.\n"
MAX_QUOTED_CHARACTERS = 60


def of_guesses(words: tf.Tensor) -> tf.Tensor:
    """One string, with a warning for each of the `words` [N]."""
    said = "The model left out " + _quoted(words) + ", so its place is a guess.\n"
    return tf.strings.reduce_join(said)


def of_missing(words: tf.Tensor) -> tf.Tensor:
    """A warning [N] for each of the `words` [N] that a translation should have."""
    return "The translation lacks " + _quoted(words) + ".\n"


def of_stray(words: tf.Tensor) -> tf.Tensor:
    """A warning [N] for each of a translation's `words` [N] that should not be in it."""
    return "The translation has " + _quoted(words) + ", which the source lacks.\n"


def of_misplaced(tags: tf.Tensor) -> tf.Tensor:
    """A warning [N] for each of a translation's closing `tags` [N] that breaks its nesting."""
    return "The translation has " + _quoted(tags) + " in the wrong order.\n"


def _quoted(words: tf.Tensor) -> tf.Tensor:
    beginnings = tf.strings.substr(words, 0, MAX_QUOTED_CHARACTERS, unit="UTF8_CHAR")
    return '"' + tf.strings.regex_replace(beginnings, r"[\p{Z}\p{Cc}]+", " ") + '"'
