"""Keeps a corpus's rare words out of its vocabulary, which anyone with an export can read.

Given room, SentencePiece goes on merging until a name that was seen once is a piece of its own.
"""

import collections
import itertools
from collections.abc import Iterable

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

MIN_ROWS = 5  # different rows of the corpus that must use a piece
ROWS_AT_ONCE = 10_000

_TEXT_PIECE = sentencepiece_model_pb2.ModelProto.SentencePiece.NORMAL


def without_rare_pieces(model: bytes, rows: Iterable[tuple[str, ...]]) -> bytes:
    """The SentencePiece `model`, less the pieces that few of the corpus's `rows` use.

    Single characters stay. So do the parts of a common piece, which tell nothing more than it
    does, and from which BPE builds it. No number stays, however common: SentencePiece's own
    `split_digits` knows only the Western ones.
    """
    proto = sentencepiece_model_pb2.ModelProto.FromString(model)
    common = [proto.pieces[i].piece for i, n in _row_counts(model, rows).items() if n >= MIN_ROWS]
    allowed = {part for piece in common for part in _substrings(piece)}
    allowed = {part for part in allowed if not any(map(str.isdecimal, part))}
    kept = [
        entry
        for entry in proto.pieces
        if entry.type != _TEXT_PIECE or len(entry.piece) == 1 or entry.piece in allowed
    ]
    del proto.pieces[:]
    proto.pieces.extend(kept)
    return bytes(proto.SerializeToString())


def _row_counts(model: bytes, rows: Iterable[tuple[str, ...]]) -> collections.Counter[int]:
    """How many rows use each id. A repeated row counts once, and so does a name on both sides."""
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    texts = (" ".join(row) for row in dict.fromkeys(rows))
    counts = collections.Counter[int]()
    while chunk := list(itertools.islice(texts, ROWS_AT_ONCE)):
        for ids in processor.encode(chunk):
            counts.update(set(ids))
    return counts


def _substrings(piece: str) -> list[str]:
    return [piece[start:end] for start, end in itertools.combinations(range(len(piece) + 1), 2)]
