"""The pieces that a model reads and writes, and the id of each. It needs no TensorFlow."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

# Every vocabulary has these ids, whichever its SentencePiece model gives the same pieces.
RESERVED_PIECES = "<pad>", "<unk>", "<s>", "</s>"
PAD, UNK, BOS, EOS = range(4)
FIRST_TEXT_ID = len(RESERVED_PIECES)
WORD_START = "▁"  # as a piece spells the space before it


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """One side of a model. SentencePiece cuts text into pieces, and this class numbers them.

    Attributes:
        model: A serialized SentencePiece model.
        text_pieces: The pieces from `FIRST_TEXT_ID` on, if they are not SentencePiece's in its own
            order. A piece of SentencePiece's that is not among them is read as UNK. One of them
            that SentencePiece lacks is never read, but a model may write it.
        prefix: Text that the model reads before every sentence, such as the name of a task.
        reverse_prefix: Of the target of a model that has both directions: the `prefix` that it
            has as a source.
    """

    model: bytes
    text_pieces: tuple[str, ...] | None = None
    prefix: str = ""
    reverse_prefix: str | None = None

    def __len__(self) -> int:
        return len(self.pieces)

    @functools.cached_property
    def pieces(self) -> list[str]:
        """The piece that each id stands for."""
        if self.text_pieces is not None:
            return [*RESERVED_PIECES, *self.text_pieces]
        numbered = enumerate(self._sentencepiece_pieces)
        text_pieces = [piece for number, piece in numbered if number not in self._reserved_ids]
        return [*RESERVED_PIECES, *text_pieces]

    @functools.cached_property
    def from_sentencepiece(self) -> list[int]:
        """Our id for each id of `model`."""
        numbered = enumerate(self.pieces[FIRST_TEXT_ID:], FIRST_TEXT_ID)
        text_ids = {piece: our_id for our_id, piece in numbered}
        our_ids = [text_ids.get(piece, UNK) for piece in self._sentencepiece_pieces]
        for sentencepiece_id, our_id in self._reserved_ids.items():
            our_ids[sentencepiece_id] = our_id
        return our_ids

    @functools.cached_property
    def decoding_model(self) -> bytes:
        """`model`, with any of our pieces that it lacks added, so that it can spell every id.

        It is not used to encode, since the added pieces would change how text is cut.
        """
        known = set(self._sentencepiece_pieces)
        missing = [piece for piece in dict.fromkeys(self.pieces) if piece not in known]
        if not missing:
            return self.model
        proto = ModelProto.FromString(self.model)
        types = ModelProto.SentencePiece
        for piece in missing:
            is_silent = piece in RESERVED_PIECES
            proto.pieces.add(piece=piece, type=types.CONTROL if is_silent else types.NORMAL)
        return bytes(proto.SerializeToString())

    @functools.cached_property
    def to_sentencepiece(self) -> list[int]:
        """The id of `decoding_model` for each of ours."""
        sentencepiece_ids = list(self._decoder.piece_to_id(self.pieces))
        for sentencepiece_id, our_id in self._reserved_ids.items():
            sentencepiece_ids[our_id] = sentencepiece_id  # which may be spelt otherwise, as [UNK]
        return sentencepiece_ids

    @functools.cached_property
    def prefix_ids(self) -> list[int]:
        if self.prefix in self.pieces:  # as Marian's >>fr<< is, which SentencePiece would cut up
            return [self.pieces.index(self.prefix)]
        return self.encode([self.prefix])[0]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each clean text, without the prefix and EOS."""
        id_map = self.from_sentencepiece
        return [[id_map[i] for i in row] for row in self._encoder.encode(list(texts))]

    def model_input(self, ids: Iterable[int]) -> list[int]:
        """A sentence's ids as a model takes them: after the prefix, and with EOS at the end."""
        return [*self.prefix_ids, *ids, EOS]

    def decode(self, ids: Iterable[int]) -> str:
        """The text of `ids`. PAD, BOS and EOS leave no trace."""
        return str(self._decoder.decode([self.to_sentencepiece[i] for i in ids]))

    @functools.cached_property
    def _encoder(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.model)

    @functools.cached_property
    def _decoder(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.decoding_model)

    @functools.cached_property
    def _sentencepiece_pieces(self) -> list[str]:
        return list(self._encoder.id_to_piece(list(range(len(self._encoder)))))

    @functools.cached_property
    def _reserved_ids(self) -> dict[int, int]:
        """Our id for each reserved id that `model` has."""
        model = self._encoder
        ids = {PAD: model.pad_id(), UNK: model.unk_id(), BOS: model.bos_id(), EOS: model.eos_id()}
        return {theirs: ours for ours, theirs in ids.items() if theirs >= 0}  # -1 means none


class Vocabularies(NamedTuple):
    """The two sides of a model. With a joint vocabulary they have the same pieces."""

    source: Vocabulary
    target: Vocabulary

    def sizes(self) -> tuple[int, int]:
        return len(self.source), len(self.target)

    @property
    def has_both_directions(self) -> bool:
        return self.target.reverse_prefix is not None

    def with_reverse_prefix(self, prefix: str | None) -> "Vocabularies":
        return self._replace(target=dataclasses.replace(self.target, reverse_prefix=prefix))

    def reversed(self) -> "Vocabularies":
        """The two sides as they are in the model's other direction."""
        source, target = self
        assert target.reverse_prefix is not None
        return Vocabularies(
            dataclasses.replace(target, prefix=target.reverse_prefix, reverse_prefix=None),
            dataclasses.replace(source, prefix="", reverse_prefix=source.prefix),
        )
