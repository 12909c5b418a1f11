"""Raw text to piece ids and back, in TensorFlow ops, so that a SavedModel can do it too."""

import hashlib

import tensorflow as tf
import tensorflow_text as text

from tf_introvnmt.data.pieces import EOS, SENTENCE_ENDS
from tf_introvnmt.data.vocabulary import pieces_of

# Every kind of space and control character, the zero-width space and the BOM.
SPACES = r"[\p{Z}\p{Cc}\x{200B}\x{FEFF}]+"
WORD_START = "▁"


def clean(lines: tf.Tensor) -> tf.Tensor:
    """Strings [B] as valid UTF-8 in NFC, with single spaces between words and none around them."""
    lines = text.normalize_utf8(tf.strings.unicode_transcode(lines, "UTF-8", "UTF-8"), "NFC")
    return tf.strings.strip(tf.strings.regex_replace(lines, SPACES, " "))


def with_eos(pieces: tf.RaggedTensor) -> tf.RaggedTensor:
    """Ends each row of ids with EOS, as the model expects of both sides."""
    return tf.concat([pieces, tf.fill([pieces.nrows(), 1], EOS)], axis=1)


class Tokenizer(tf.Module):
    def __init__(self, model: bytes) -> None:
        super().__init__()
        # A loaded SavedModel finds a vocabulary by its op's name, so no two may have the same.
        name = f"sentencepiece_{hashlib.sha256(model).hexdigest()[:16]}"
        self._sentencepiece = text.SentencepieceTokenizer(model, name=name)
        pieces = pieces_of(model)
        self.starts_word = tf.constant([piece.startswith(WORD_START) for piece in pieces])
        self.ends_sentence = tf.constant([piece.endswith(SENTENCE_ENDS) for piece in pieces])

    def encode(self, lines: tf.Tensor) -> tf.RaggedTensor:
        """Strings [B] to ids [B, (pieces)]. A blank line has none."""
        return self._sentencepiece.tokenize(clean(lines))

    def spell(self, ids: tf.Tensor) -> tf.Tensor:
        """The piece that each id stands for."""
        return self._sentencepiece.id_to_string(ids)

    def decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """Ids [B, (pieces)] to strings [B]. PAD and EOS leave no trace."""
        # Byte pieces can spell a line break, so the output is cleaned as well.
        return clean(self._sentencepiece.detokenize(ids))
