"""The pieces that a model reads and writes, and the id of each. It needs no TensorFlow."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sentencepiece

# Every vocabulary has these ids, whichever its SentencePiece model gives the same pieces.
RESERVED_PIECES = "<pad>", "<unk>", "<s>", "</s>"
PAD, UNK, BOS, EOS = range(4)
FIRST_TEXT_ID = len(RESERVED_PIECES)


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """One side of a model. SentencePiece cuts text into pieces, and this class numbers them.

    Attributes:
        model: A serialized SentencePiece model.
        text_pieces: The pieces from `FIRST_TEXT_ID` on, if they are not SentencePiece's in its own
            order. A piece that is not among them is read as UNK.
        prefix: Text that the model reads before every sentence, such as the name of a task.
    """

    model: bytes
    text_pieces: tuple[str, ...] | None = None
    prefix: str = ""

    def __len__(self) -> int:
        return len(self.pieces)

    @functools.cached_property
    def pieces(self) -> list[str]:
        """The piece that each id stands for."""
        if self.text_pieces is not None:
            return [*RESERVED_PIECES, *self.text_pieces]
        own = enumerate(self._sentencepiece_pieces)
        return [*RESERVED_PIECES, *(piece for i, piece in own if i not in self._reserved_ids)]

    @functools.cached_property
    def from_sentencepiece(self) -> list[int]:
        """Our id for each of SentencePiece's."""
        ids = {piece: i for i, piece in enumerate(self.pieces) if i >= FIRST_TEXT_ID}
        own = enumerate(self._sentencepiece_pieces)
        return [self._reserved_ids.get(i, ids.get(piece, UNK)) for i, piece in own]

    @functools.cached_property
    def to_sentencepiece(self) -> list[int]:
        """SentencePiece's id for each of ours. A reserved one that it lacks spells nothing."""
        ids = {ours: own for own, ours in enumerate(self.from_sentencepiece)}
        unknown, silent = self._processor.unk_id(), self._processor.eos_id()
        ids[UNK] = unknown
        return [ids.get(i, silent if i < FIRST_TEXT_ID else unknown) for i in range(len(self))]

    @functools.cached_property
    def prefix_ids(self) -> list[int]:
        return self.encode([self.prefix])[0]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each clean text, without the prefix and EOS."""
        id_map = self.from_sentencepiece
        return [[id_map[i] for i in row] for row in self._processor.encode(list(texts))]

    def model_input(self, ids: Iterable[int]) -> list[int]:
        """A sentence's ids as a model takes them: after the prefix, and with EOS at the end."""
        return [*self.prefix_ids, *ids, EOS]

    def decode(self, ids: Iterable[int]) -> str:
        """The text of `ids`. PAD, BOS and EOS leave no trace."""
        return str(self._processor.decode([self.to_sentencepiece[i] for i in ids]))

    @functools.cached_property
    def _processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.model)

    @functools.cached_property
    def _sentencepiece_pieces(self) -> list[str]:
        return list(self._processor.id_to_piece(list(range(len(self._processor)))))

    @functools.cached_property
    def _reserved_ids(self) -> dict[int, int]:
        """Ours, by SentencePiece's, of those that its model has."""
        own = self._processor
        ids = {PAD: own.pad_id(), UNK: own.unk_id(), BOS: own.bos_id(), EOS: own.eos_id()}
        return {theirs: ours for ours, theirs in ids.items() if theirs >= 0}


class Vocabularies(NamedTuple):
    """The two sides of a model. With a joint vocabulary they have the same pieces."""

    source: Vocabulary
    target: Vocabulary

    def sizes(self) -> tuple[int, int]:
        return len(self.source), len(self.target)
