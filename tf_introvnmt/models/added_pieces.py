"""The first weights of the pieces that `text/extension.py` adds to a pretrained vocabulary.

A new piece must work although the corpus may never have it. There are three kinds.

- A capital whose small letter is known. T5 has learned to write "<unk>sterreich", so Ö starts as
  <unk>, plus what sets ö apart from the other small letters. That tells it from Ä.
- A character that the old normaliser folded, as ² into 2. Its centre is half-way to that piece.
- Any other character or byte is a random point around the known characters. A model copies any
  rare piece that it can tell from the others, so it copies these without training.
"""

from collections.abc import Mapping

import numpy as np

from tf_introvnmt.models.weights import DECODER_TABLE, INFERER_TABLES, ROOT, Weights
from tf_introvnmt.text.vocabulary import UNK, WORD_START, Vocabularies, Vocabulary

OUTPUT_TABLE = f"{ROOT}/decoder/output_embedding/table"
OUTPUT_BIAS = f"{ROOT}/decoder/output_bias"

SMALL_LETTER_SHARE = 0.7
HANDICAP = -3.0  # the output bias of a piece that is like an old one, so that it does not oust it


def with_added_pieces(
    weights: Weights, old: Vocabularies, new: Vocabularies, characters: Mapping[str, int]
) -> Weights:
    """The `weights` of a model with the `old` vocabularies, completed for the extended ones.

    `characters` tells how often the corpus's targets have each character.
    """
    if old.sizes() == new.sizes():
        return weights
    source = _AddedPieces(old.source, new.source)
    target = _AddedPieces(old.target, new.target)
    source_table, _ = INFERER_TABLES
    completed = dict(weights)
    for name, added in (source_table, source), (DECODER_TABLE, target), (OUTPUT_TABLE, target):
        if name in weights:
            completed[name.removesuffix("table") + "added"] = added.rows(weights[name])
    completed[OUTPUT_BIAS] = np.concatenate([weights[OUTPUT_BIAS], target.biases(characters)])
    return completed


class _AddedPieces:
    """The N pieces that one side has gained. Each array is [N], with UNK where there is no id."""

    def __init__(self, old: Vocabulary, new: Vocabulary) -> None:
        self._pieces = pieces = new.pieces[len(old) :]
        self._folded_into = np.array([_id_of_character(piece, old) for piece in pieces])
        self._small_letter = np.array([_id_of_character(piece.lower(), old) for piece in pieces])
        self._is_folded = self._folded_into != UNK
        self._is_capital = (self._small_letter != UNK) & ~self._is_folded
        self._known_characters = [i for i, piece in enumerate(old.pieces) if len(piece) == 1]

    def rows(self, table: np.ndarray) -> np.ndarray:
        """[N, W], to follow the pretrained `table` [V, W]."""
        shape = len(self._is_folded), table.shape[1]
        noise = table.std(0) * np.random.default_rng(0).standard_normal(shape)
        usual = table[self._known_characters].mean(0)
        half_way = (usual + table[self._folded_into]) / 2
        rows = np.where(self._is_folded[:, None], half_way, usual) + noise

        if self._is_capital.any():
            small_letters = table[self._small_letter[self._is_capital]]
            differences = small_letters - small_letters.mean(0)
            rows[self._is_capital] = table[UNK] + SMALL_LETTER_SHARE * differences
        return np.asarray(rows, np.float32)

    def biases(self, characters: Mapping[str, int]) -> np.ndarray:
        """[N]. The capitals share <unk>'s probability as the corpus has their small letters."""
        biases = np.where(self._is_capital | self._is_folded, HANDICAP, 0)
        if self._is_capital.any():
            counts = np.array([1 + characters.get(piece.lower(), 0) for piece in self._pieces])
            counts = counts[self._is_capital]
            biases[self._is_capital] += np.log(counts / counts.max())
        return biases.astype(np.float32)


def _id_of_character(piece: str, vocabulary: Vocabulary) -> int:
    """The last id by which `vocabulary` reads a piece of one character. A byte has none."""
    (ids,) = vocabulary.encode([piece])
    if len(piece) > 1 or not ids or vocabulary.pieces[ids[-1]] == WORD_START:
        return UNK
    bare = vocabulary.pieces[ids[-1]].removeprefix(WORD_START)  # as it stands within a word
    return vocabulary.pieces.index(bare) if bare in vocabulary.pieces else ids[-1]
