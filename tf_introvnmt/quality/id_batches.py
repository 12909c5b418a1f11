"""Sentences of ids in padded batches, for fitting a judge."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tf_introvnmt.quality.faults import Sentence
from tf_introvnmt.text.vocabulary import EOS, PAD

WordPair = tuple[Sentence, Sentence]
SOURCE, TARGET = SIDES = 0, 1

PIECES_AT_ONCE = 1024  # on each side, padding included; each holds its logits


def padded_ids(sentences: Iterable[Sentence]) -> np.ndarray:
    """[B, T], with EOS after each sentence."""
    rows = [[*itertools.chain.from_iterable(words), EOS] for words in sentences]
    ids = np.full([len(rows), max(map(len, rows))], PAD, np.int32)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row
    return ids


def of_like_length(pairs: Sequence[WordPair]) -> Iterator[list[int]]:
    """Groups the numbers of the `pairs` into batches."""
    lengths = [1 + max(sum(map(len, side)) for side in pair) for pair in pairs]
    batch: list[int] = []
    for number in sorted(range(len(pairs)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[number] > PIECES_AT_ONCE:
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch
