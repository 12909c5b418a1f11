"""The pairs that a judge is fitted on: sound ones, and each of them with faults put in."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tf_introvnmt.quality.faults import SENTENCE_FAULTS, WORD_FAULTS, Fault, Material
from tf_introvnmt.quality.id_batches import SIDES, SOURCE, TARGET, WordPair
from tf_introvnmt.quality.redrawing import Redrawer, Rivals


class Example(NamedTuple):
    pair: WordPair
    faulty_side: int | None = None  # None in a sound pair
    is_wrong: Sequence[bool] = ()  # for each word of that side


def examples_of(
    pairs: Sequence[WordPair], redrawer: Redrawer, rng: np.random.Generator
) -> list[Example]:
    """Each pair, once as it is, once with wrong words and once with a fault of the whole sentence.

    The sides take turns. A word that is added to a source is one that its target leaves out.
    """
    examples = [Example(pair) for pair in pairs]
    for side in SIDES:
        its_pairs = pairs[side::2]
        rivals = redrawer.rivals(its_pairs, side, rng)
        for faults in WORD_FAULTS, SENTENCE_FAULTS:
            examples += _with_faults(its_pairs, side, rivals, faults, rng)
    return examples


def _with_faults(
    pairs: Sequence[WordPair],
    side: int,
    rivals: Sequence[Rivals],
    faults: Sequence[Fault],
    rng: np.random.Generator,
) -> Iterator[Example]:
    for number, pair in enumerate(pairs):
        fault = faults[number // 2 % len(faults)]  # twice, as `Redrawer` has two ways in turn
        other = pairs[number - len(pairs) // 2]  # far off, or it might be of the same text
        words, is_wrong = fault(Material(pair[side], rivals[number], other[side], rng))
        if list(words) != list(pair[side]):
            changed = (words, pair[TARGET]) if side == SOURCE else (pair[SOURCE], words)
            yield Example(changed, side, is_wrong)
