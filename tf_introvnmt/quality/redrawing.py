"""D's fakes: for a word of a sound pair, another that is fluent in its place, and wrong."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.quality.faults import Lexicon, Word
from tf_introvnmt.quality.id_batches import SIDES, SOURCE, WordPair, of_like_length, padded_ids
from tf_introvnmt.quality.prediction import with_prefix
from tf_introvnmt.text.vocabulary import Vocabularies
from tf_introvnmt.tracing import traced_when_needed

CANDIDATES = 8  # for each word
TEMPERATURE = 2.0  # among those, so that the second best is not nearly always drawn
BARRED = -1e4
LEXICON_PAIRS = 20_000

Rivals = dict[int, Word]  # of one sentence, by the place of the word


class Redrawer:
    """In every other pair D is not shown the source. It then writes what merely sounds right.

    With the source it makes its own kind of mistake, though now and then it finds a synonym.
    """

    def __init__(
        self, model: TranslationModel, vocabularies: Vocabularies, corpus: Sequence[WordPair]
    ) -> None:
        self._model = model
        self._vocabularies = vocabularies
        sample = corpus[:: len(corpus) // LEXICON_PAIRS + 1]
        self._lexicons = [
            Lexicon((pair[side] for pair in sample), vocabularies[side]) for side in SIDES
        ]
        self._traced_candidates = traced_when_needed(self._candidates)

    def rivals(
        self, pairs: Sequence[WordPair], side: int, rng: np.random.Generator
    ) -> list[Rivals]:
        """A rival for each word on that `side` of the `pairs` that carries meaning."""
        lexicon = self._lexicons[side]
        rivals = []
        for pair, candidates in zip(pairs, self._first_pieces(pairs, side, rng), strict=True):
            own: Rivals = {}
            position = 0
            for place, word in enumerate(pair[side]):
                rival = lexicon.rival(word, candidates[position].tolist())
                if rival and lexicon.carries_meaning(word):
                    own[place] = rival
                position += len(word)
            rivals.append(own)
        return rivals

    def _first_pieces(
        self, pairs: Sequence[WordPair], side: int, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """For each pair, pieces [T, CANDIDATES] that could begin a word at each position."""
        allowed = self._lexicons[side].first_pieces() or [0]
        vocabularies = self._vocabularies
        if side == SOURCE and not vocabularies.has_both_directions:  # which D cannot write
            return [rng.choice(allowed, [sum(map(len, x)), CANDIDATES]) for x, _ in pairs]

        source, target = vocabularies.reversed() if side == SOURCE else vocabularies
        bias = np.full(len(target), BARRED, np.float32)
        bias[allowed] = 0
        found: dict[int, np.ndarray] = {}
        for numbers in of_like_length(pairs):
            given = padded_ids(pairs[n][1 - side] if n % 2 else [] for n in numbers)
            written = padded_ids(pairs[n][side] for n in numbers)
            logits, pieces = self._traced_candidates(
                with_prefix(tf.constant(given), source), tf.constant(written), tf.constant(bias)
            )
            order = np.argsort(-logits.numpy() / TEMPERATURE - rng.gumbel(size=logits.shape))
            found |= dict(zip(numbers, np.take_along_axis(pieces.numpy(), order, -1), strict=True))
        return [found[number] for number in range(len(pairs))]

    def _candidates(
        self, source: tf.Tensor, target: tf.Tensor, bias: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        model = self._model
        outputs = model.generate(model.encode(source), target, model.epsilon(target, None))
        logits, pieces = tf.math.top_k(model.decoder.logits(outputs) + bias, CANDIDATES)
        return logits, pieces
