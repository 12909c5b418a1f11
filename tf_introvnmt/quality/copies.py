"""A target that repeats its source: untranslated text, or rightly the same, as "OK" is."""

import math
from typing import NamedTuple, Self

import tensorflow as tf

from tf_introvnmt.quality.features import Examination
from tf_introvnmt.text.tokenizer import Tokenizer

MAX_LETTERS = 20  # of a right copy
UNLIKELY_COPY = math.log(0.05)


class Copies(NamedTuple):
    """What the text of B pairs shows. Each field is [B]."""

    is_copy: tf.Tensor  # but for case, spaces and the marks that part digits or end sentences
    has_language: tf.Tensor  # whether the source has anything to translate
    is_like_name: tf.Tensor  # whether none of its words but the first is in lower case
    has_unknown_word: tf.Tensor  # whether, even in lower case, some word takes several pieces

    @classmethod
    def of(cls, sources: tf.Tensor, targets: tf.Tensor, stand_in: str, reader: Tokenizer) -> Self:
        replace, matches = tf.strings.regex_replace, tf.strings.regex_full_match
        source, target = (
            replace(tf.strings.lower(texts, "utf-8"), r"[\p{Z}.…,:']", "")
            for texts in (sources, targets)
        )
        words = tf.strings.strip(replace(tf.strings.lower(sources, "utf-8"), r"\P{L}+", " "))
        word_counts = tf.strings.length(replace(words, "[^ ]", "")) + 1
        return cls(
            has_unknown_word=tf.cast(reader.count_pieces(words), tf.int32) > word_counts,
            is_copy=tf.equal(source, target),
            has_language=matches(replace(sources, stand_in, ""), r".*\p{L}.*"),
            is_like_name=~matches(sources, r".* \p{Ll}.*"),
        )

    def is_right(self, pairs: Examination) -> tf.Tensor:
        """A copy [B] with no language, or a short one that is a name or that the model would make.

        "12:30", "Bella Luna" and "OK" are such, and "Thank you" is not.
        """
        source = pairs.source
        is_unknown = self.has_unknown_word & (source.spelling_pieces > source.spelt_words)
        is_name = self.is_like_name & is_unknown
        is_plausible = (source.letters <= MAX_LETTERS) & (
            is_name | (pairs.log_prob > UNLIKELY_COPY)
        )
        return self.is_copy & (is_plausible | ~self.has_language)
