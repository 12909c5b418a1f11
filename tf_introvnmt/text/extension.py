"""Extends a pretrained vocabulary, so that it can read and write any text.

T5's has no piece for Ä, { or ñ, and its normaliser turns m² into m2. The extended one changes no
character, has a piece for each common one, and spells any other in bytes. Every old id stays.
"""

import collections
import dataclasses
from collections.abc import Iterable

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from tf_introvnmt.text.vocabulary import FIRST_TEXT_ID, WORD_START, Vocabularies, Vocabulary

BYTE_PIECES = tuple(f"<0x{byte:02X}>" for byte in range(256))
# These get a piece even if the corpus lacks them: Latin letters, punctuation and a few signs.
USUAL_CHARACTERS = (
    *range(0x21, 0x7F),
    *range(0xA1, 0x180),
    *range(0x2010, 0x2027),
    *map(ord, "€™"),
)
MAX_CORPUS_CHARACTERS = 4000  # the commonest; enough for everyday Chinese

_Piece = ModelProto.SentencePiece


def has_byte_fallback(vocabulary: Vocabulary) -> bool:
    return set(BYTE_PIECES) <= set(vocabulary.pieces)


def extended(vocabularies: Vocabularies, texts: Iterable[str]) -> Vocabularies:
    """The vocabularies with pieces for bytes, and for the characters of the clean `texts`.

    Two sides that have the same pieces go on having the same.
    """
    if all(map(has_byte_fallback, vocabularies)):
        return vocabularies
    counts = collections.Counter(character for text in texts for character in text)
    characters = {character for character, _ in counts.most_common(MAX_CORPUS_CHARACTERS)}
    characters |= set(map(chr, USUAL_CHARACTERS))
    wanted = [*sorted(characters - {" ", WORD_START}), WORD_START, *BYTE_PIECES]
    return Vocabularies(*(_with_pieces(vocabulary, wanted) for vocabulary in vocabularies))


def unchanging_normalizer() -> sentencepiece.SentencePieceNormalizer:
    """One that leaves clean text as it is, where SentencePiece's own would turn m² into m2.

    Its one rule never applies. Without any, tensorflow-text logs a line as it loads the model.
    """
    sentencepiece.set_min_log_level(2)
    return sentencepiece.SentencePieceNormalizer(norm_map=[("\t", " ")])


def _with_pieces(vocabulary: Vocabulary, wanted: list[str]) -> Vocabulary:
    known = set(vocabulary.pieces)
    text_pieces = *vocabulary.pieces[FIRST_TEXT_ID:], *(p for p in wanted if p not in known)

    model = ModelProto.FromString(vocabulary.model)
    has_an_id = set(text_pieces)
    for piece in model.pieces:  # Marian's may cut text into pieces that would be read as UNK
        if piece.type == _Piece.NORMAL and piece.piece not in has_an_id:
            piece.type = _Piece.UNUSED
    # The lowest score, so that text which the old pieces can spell is cut as it was.
    score = min(piece.score for piece in model.pieces)
    present = {piece.piece for piece in model.pieces}
    for piece in wanted:
        if piece not in present:
            kind = _Piece.BYTE if piece in BYTE_PIECES else _Piece.NORMAL
            model.pieces.add(piece=piece, score=score, type=kind)
    model.trainer_spec.byte_fallback = True
    model.normalizer_spec.precompiled_charsmap = _unchanging_rules()

    result = dataclasses.replace(vocabulary, model=model.SerializeToString())
    if result.pieces[FIRST_TEXT_ID:] == list(text_pieces):  # then model.json need not list them
        return result
    return dataclasses.replace(result, text_pieces=text_pieces)


def _unchanging_rules() -> bytes:
    spec = ModelProto().normalizer_spec
    spec.ParseFromString(unchanging_normalizer().serialized_normalizer_spec())
    return bytes(spec.precompiled_charsmap)
