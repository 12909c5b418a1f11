"""Choosing a dev set from a training corpus. A run resumes only if it gets the same one again."""

import array
import random
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from tf_introvnmt.data.corpus import spaced
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.errors import UserError

SOURCES_PER_DEV_SENTENCE = 10  # at least, so that a small corpus keeps most of its pairs


class HeldOutRows(NamedTuple):
    """The part of a corpus of N rows that is not trained on.

    Attributes:
        is_held: [N], whether a row has the source of a dev sentence. Repeats are held out too.
        dev_rows: The rows that make the dev set: the last with text of each of those sources.
    """

    is_held: np.ndarray
    dev_rows: list[int]


def held_out_rows(pairs: Iterable[Pair], max_size: int, seed: int) -> HeldOutRows:
    """Chooses `max_size` different sources for a dev set, or a tenth of them if that is fewer."""
    # A hash stands for each source, since the text may not fit in memory.
    hashes = array.array("q")
    has_text = array.array("b")
    for source, target in pairs:
        hashes.append(hash(spaced(source)))
        has_text.append(bool(source.strip() and target.strip()))
    sources = np.asarray(hashes)
    rows_with_text = np.flatnonzero(has_text)

    candidates = _distinct_in_order(sources[rows_with_text])
    if len(candidates) < 2:
        raise UserError(
            "The corpus has too few different sentences to hold out a dev set. "
            "Give a larger one, or a dev set with --dev_source and --dev_target."
        )
    size = max(1, min(max_size, len(candidates) // SOURCES_PER_DEV_SENTENCE))
    chosen = candidates[random.Random(seed).sample(range(len(candidates)), size)]

    is_held = np.isin(sources, chosen)
    held_rows_with_text = rows_with_text[is_held[rows_with_text]]
    last_row_of = {sources[row]: int(row) for row in held_rows_with_text}
    return HeldOutRows(is_held, [last_row_of[source] for source in chosen])


def _distinct_in_order(hashes: np.ndarray) -> np.ndarray:
    """Keeps the first of each. Their sorted order would differ from one process to the next."""
    _, first_places = np.unique(hashes, return_index=True)
    return hashes[np.sort(first_places)]
