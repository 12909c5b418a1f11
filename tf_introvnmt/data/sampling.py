"""A part of a corpus that is small enough to learn a vocabulary or rules from."""

import itertools

import numpy as np

from tf_introvnmt.data.corpus import Pairs
from tf_introvnmt.text.cleaning import clean_pair


def clean_sample(corpus: Pairs, most: int) -> list[tuple[str, str]]:
    """At most this many clean pairs, from all over the corpus, and always the same ones."""
    is_chosen = np.random.default_rng(0).permutation(len(corpus)) < most
    return [clean_pair(pair) for pair in itertools.compress(corpus.pairs(), is_chosen)]
