"""Which pieces begin a word. Punctuation does, and so does any piece of a script without spaces."""

import itertools
from collections.abc import Sequence

import numpy as np
import regex

from tf_introvnmt.text.vocabulary import WORD_START

UNSPACED = "\\p{Han}\\p{Hiragana}\\p{Katakana}\\p{Thai}\\p{Lao}\\p{Khmer}\\p{Myanmar}\u30fc"

BYTE_PIECE = regex.compile("<0x..>")
_BEGINNING = regex.compile(rf"{WORD_START}|[{UNSPACED}]|[^\p{{L}}\p{{M}}\p{{N}}]")


def word_starts(pieces: Sequence[str]) -> np.ndarray:
    """Whether each of a vocabulary's `pieces` [V] begins a word, as EOS and PAD do too."""
    starts = [_BEGINNING.match(piece) and not BYTE_PIECE.fullmatch(piece) for piece in pieces]
    return np.array(list(map(bool, starts)))


def group_words(ids: Sequence[int], starts: np.ndarray) -> list[tuple[int, ...]]:
    """The `ids` of a sentence, word by word. `starts` is what `word_starts` gives."""
    firsts = [place for place, piece in enumerate(ids) if place == 0 or starts[piece]]
    return [tuple(ids[start:end]) for start, end in itertools.pairwise([*firsts, len(ids)])]
