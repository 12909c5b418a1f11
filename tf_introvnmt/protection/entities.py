"""Entities such as &eacute;, as the characters that a model knows."""

import html.entities
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_introvnmt.text.lookup import ABSENT, find, sorted_hashes

SPACE_ENTITY = "&(?:nbsp|thinsp|ensp|emsp|shy|#160|#[xX][aA]0|#8239);"


def decoded_entities(words: tf.Tensor, pieces: Sequence[str]) -> tf.Tensor:
    """The `words` [W], with the character for each entity whose character is one of the `pieces`.

    A model from a corpus that Moses escaped has no piece for ' or ", so it reads &apos; as ever.
    """
    known = {piece for piece in pieces if len(piece) == 1}
    characters = {f"&{name}": text for name, text in html.entities.html5.items() if text in known}
    for character in known:
        code = ord(character)
        spellings = f"&#{code};", f"&#{code:03};", f"&#x{code:x};", f"&#x{code:X};"
        characters |= dict.fromkeys(spellings, character)
    hashes, order = sorted_hashes(characters)
    table = tf.constant([*np.array(list(characters.values()), object)[order], ""])
    rows = find(words, hashes)
    is_known = tf.not_equal(rows, ABSENT)
    return tf.where(is_known, tf.gather(table, tf.where(is_known, rows, len(order))), words)


def escaped(texts: tf.Tensor) -> tf.Tensor:
    """Texts that are well formed in markup: a bare & or < becomes an entity."""
    replace = tf.strings.regex_replace
    texts = replace(replace(texts, "&", "&amp;"), "&amp;(#?[A-Za-z0-9]+;)", r"&\1")
    return replace(texts, "<", "&lt;")
