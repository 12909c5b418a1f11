"""Raw text to piece ids and back, in TensorFlow ops, so that a SavedModel can do it too."""

import hashlib

import tensorflow as tf
import tensorflow_text as text

from tf_introvnmt.data.vocabulary_learning import pieces_of
from tf_introvnmt.text.cleaning import CLEANERS, DEFAULT_CLEANING, Cleaning, Rule, Side
from tf_introvnmt.text.vocabulary import EOS


def valid_utf8(rows: tf.Tensor) -> tf.Tensor:
    """Strings [B] with U+FFFD for each bad sequence of bytes."""
    return tf.strings.unicode_transcode(rows, "UTF-8", "UTF-8")


def clean(
    lines: tf.Tensor, side: Side = "source", cleaning: Cleaning = DEFAULT_CLEANING
) -> tf.Tensor:
    """Strings [B] as `cleaning.clean_line` gives them."""
    cleaner = CLEANERS[cleaning, side]
    lines = text.normalize_utf8(_apply(cleaner.marks, valid_utf8(lines)), "NFC")
    return _apply(cleaner.spaces, lines)


def _apply(rules: tuple[Rule, ...], lines: tf.Tensor) -> tf.Tensor:
    for rule in rules:
        changed = tf.strings.regex_replace(lines, rule.pattern, rule.replacement)
        if rule.unless:
            is_exempt = tf.strings.regex_full_match(lines, f"(?s).*{rule.unless}.*")
            changed = tf.where(is_exempt, lines, changed)
        lines = changed
    return lines


def with_eos(pieces: tf.RaggedTensor) -> tf.RaggedTensor:
    """Ends each row of ids with EOS, as the model expects of both sides."""
    return tf.concat([pieces, tf.fill([pieces.nrows(), 1], EOS)], axis=1)


class Tokenizer(tf.Module):
    """The vocabulary of one side of a model, with that side's cleaning."""

    def __init__(
        self, model: bytes, side: Side = "source", cleaning: Cleaning = DEFAULT_CLEANING
    ) -> None:
        super().__init__()
        # A loaded SavedModel finds a vocabulary by its op's name, so no two may have the same.
        name = f"sentencepiece_{hashlib.sha256(model).hexdigest()[:16]}"
        self._sentencepiece = text.SentencepieceTokenizer(model, name=name)
        self._model = model
        self._side = side
        self._cleaning = cleaning

    def pieces(self) -> list[str]:
        return pieces_of(self._model)

    def clean(self, lines: tf.Tensor) -> tf.Tensor:
        return clean(lines, self._side, self._cleaning)

    def encode(self, lines: tf.Tensor) -> tf.RaggedTensor:
        """Strings [B] to ids [B, (pieces)]. A blank line has none."""
        return self._sentencepiece.tokenize(self.clean(lines))

    def spell(self, ids: tf.Tensor) -> tf.Tensor:
        """The piece that each id stands for."""
        return self._sentencepiece.id_to_string(ids)

    def decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """Ids [B, (pieces)] to strings [B]. PAD and EOS leave no trace."""
        # Byte pieces can spell a line break, so the output is cleaned as well.
        return self.clean(self._sentencepiece.detokenize(ids))
