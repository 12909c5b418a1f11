"""Raw text to piece ids and back, in TensorFlow ops, so that a SavedModel can do it too."""

import hashlib

import numpy as np
import tensorflow as tf
import tensorflow_text as text

from tf_introvnmt.text.cleaning import CLEANERS, DEFAULT_CLEANING, Cleaning, Rule, Side
from tf_introvnmt.text.vocabulary import EOS, Vocabulary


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


class Tokenizer(tf.Module):
    """A `Vocabulary` in TensorFlow ops, with the cleaning of its side."""

    def __init__(
        self, vocabulary: Vocabulary, side: Side = "source", cleaning: Cleaning = DEFAULT_CLEANING
    ) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self._encoder = _sentencepiece_op(vocabulary.model)
        self._decoder = self._encoder
        if vocabulary.decoding_model != vocabulary.model:
            self._decoder = _sentencepiece_op(vocabulary.decoding_model)
        self._side = side
        self._cleaning = cleaning

    def clean(self, lines: tf.Tensor) -> tf.Tensor:
        return clean(lines, self._side, self._cleaning)

    def encode(self, lines: tf.Tensor) -> tf.RaggedTensor:
        """Strings [B] to ids [B, (pieces)], without the prefix and EOS. A blank line has none."""
        sentencepiece_ids = self._encoder.tokenize(self.clean(lines))
        return _mapped(sentencepiece_ids, self.vocabulary.from_sentencepiece)

    def encode_with_bytes(self, lines: tf.Tensor) -> tuple[tf.RaggedTensor, tf.RaggedTensor]:
        """The ids [B, (pieces)] of clean lines, and where [B, (pieces), 2] each starts and ends."""
        sentencepiece_ids, starts, ends = self._encoder.tokenize_with_offsets(lines)
        starts, ends = starts.flat_values, ends.flat_values
        ends = tf.maximum(ends, starts + 1)  # of a character's bytes, only the last has a length
        piece_bytes = tf.cast(tf.stack([starts, ends], axis=1), tf.int32)
        ids = _mapped(sentencepiece_ids, self.vocabulary.from_sentencepiece)
        return ids, ids.with_flat_values(piece_bytes)

    def count_pieces(self, lines: tf.Tensor) -> tf.Tensor:
        """How many pieces [B] each of these clean lines has."""
        return self._encoder.tokenize(lines).row_lengths()

    def model_input(self, ids: tf.RaggedTensor) -> tf.RaggedTensor:
        """Each row of ids as a model takes it: after the prefix, and with EOS at the end."""
        rows = ids.nrows()
        parts = [ids, tf.fill([rows, 1], EOS)]
        if prefix := self.vocabulary.prefix_ids:
            parts.insert(0, tf.repeat([prefix], rows, axis=0))
        return tf.concat(parts, axis=1)

    def spell(self, ids: tf.Tensor) -> tf.Tensor:
        """The piece that each id stands for."""
        return tf.gather(self.vocabulary.pieces, ids)

    def decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        """Ids [B, (pieces)] to strings [B]. PAD and EOS leave no trace."""
        sentencepiece_ids = _mapped(ids, self.vocabulary.to_sentencepiece)
        # Byte pieces can spell a line break, so the output is cleaned as well.
        return self.clean(self._decoder.detokenize(sentencepiece_ids))


def _sentencepiece_op(model: bytes) -> text.SentencepieceTokenizer:
    # A loaded SavedModel finds a model by its op's name, so no two may have the same.
    name = f"sentencepiece_{hashlib.sha256(model).hexdigest()[:16]}"
    return text.SentencepieceTokenizer(model, name=name)


def _mapped(ids: tf.RaggedTensor, id_map: list[int]) -> tf.RaggedTensor:
    return ids.with_flat_values(tf.gather(np.array(id_map, np.int32), ids.flat_values))
