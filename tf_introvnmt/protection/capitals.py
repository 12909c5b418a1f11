"""Text in capitals, in the case that the model knows it in. Its vocabulary tells which that is."""

import tensorflow as tf

from tf_introvnmt.protection.words import Words, capitalized, count_by_text, lower, matches
from tf_introvnmt.text.tokenizer import Tokenizer

MIN_SHOUTED_CAPITALS = 3  # so that "OK" is left alone
MIN_TITLE_WORDS = 3
MIN_UNKNOWN_PIECES = 3  # a word that is cut into so many is one that the model does not know


def in_ordinary_case(
    words: Words, is_plain: tf.Tensor, tokenizer: Tokenizer, sentence_count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives each word [W] as the model is to read it, and whether its sentence is all capitals.

    In such a sentence every word takes the case that needs the fewest pieces, and so it does
    in a title if that saves any. Elsewhere a word in capitals may be an acronym, and changes only
    if the model knows it in another case alone.

    Args:
        words: The words of the sentences.
        is_plain: [W], whether each is language. No other word is changed, or counts.
        tokenizer: The source's.
        sentence_count: How many sentences there are.
    """

    def in_own_sentence(pattern: str) -> tf.Tensor:
        """How many plain words of each word's sentence match."""
        is_counted = is_plain & matches(words.texts, pattern)
        return tf.gather(count_by_text(is_counted, words.owners, sentence_count), words.owners)

    long_capitals = rf"(?:\p{{Lu}}\p{{M}}*){{{MIN_SHOUTED_CAPITALS},}}"
    has_capitals = (in_own_sentence(long_capitals) > 0) | (in_own_sentence(r"\p{Lu}{2}") > 1)
    is_shouted = has_capitals & tf.equal(in_own_sentence(r".*[\p{Ll}\p{Lo}].*"), 0)
    is_title = in_own_sentence(r"\p{Lu}.*") >= MIN_TITLE_WORDS
    is_title &= tf.equal(in_own_sentence(r"\p{Ll}.*"), 0)
    may_change = is_plain & matches(words.texts, r"\p{Lu}.*")
    may_change &= is_shouted | is_title | matches(words.texts, long_capitals)
    places = tf.where(may_change)

    written = tf.gather_nd(words.texts, places)
    forms = tf.stack([lower(written), capitalized(lower(written)), written], axis=1)
    pieces = tokenizer.count_pieces(tf.reshape(forms, [-1]))
    pieces = tf.cast(tf.reshape(pieces, tf.shape(forms)), tf.float32)
    # Of forms that tie, a sentence's first word and "I" take the capital, and others lower case.
    wants_capital = tf.gather_nd(_is_first_plain(words, is_plain), places) | tf.equal(written, "I")
    preferences = tf.where(wants_capital[:, None], [0.2, 0.1, 0.3], [0.1, 0.2, 0.3])
    best = tf.gather(forms, tf.argmin(pieces + preferences, axis=1), batch_dims=1)

    fewest = tf.reduce_min(pieces, axis=1)
    owners = tf.gather_nd(words.owners, places)
    saves_pieces = count_by_text(fewest < pieces[:, 2], owners, sentence_count) > 0
    changes = tf.gather_nd(is_shouted, places)
    changes |= tf.gather_nd(is_title, places) & tf.gather(saves_pieces, owners)
    changes |= (pieces[:, 2] >= MIN_UNKNOWN_PIECES) & tf.equal(fewest, 1)
    chosen = tf.where(changes, best, written)
    return tf.tensor_scatter_nd_update(words.texts, places, chosen), is_shouted


def _is_first_plain(words: Words, is_plain: tf.Tensor) -> tf.Tensor:
    has_letters = is_plain & matches(words.texts, r"\p{L}.*")
    earlier = tf.cumsum(tf.cast(has_letters, tf.int32), exclusive=True)
    return tf.equal(earlier, tf.gather(earlier, tf.searchsorted(words.owners, words.owners)))
