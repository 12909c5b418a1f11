"""Has a model translate and judge lines, to make synthetic pairs of them."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from tf_introvnmt.console import progress
from tf_introvnmt.data.synthetic_pairs import SyntheticPair, SyntheticPairs
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.text.cleaning import Side
from tf_introvnmt.training.clock import Clock

LINES_AT_ONCE = 512  # after which the work is saved, and the clock is read
BATCH_SIZE = 128
DOUBT = 0.5  # a lower quality says that a translation is likelier to be faulty than sound


class PairWriter(NamedTuple):
    translator: Translator
    is_judged: bool  # whether its `quality` is a probability
    beam_size: int | None
    writes: Side  # of each pair; the line is the other
    without_glossary: Translator | None = None  # the same model, if `translator` has a glossary

    def write(self, lines: Iterable[str], into: SyntheticPairs, clock: Clock) -> bool:
        """Goes on from where the file stopped, and finishes it. False if the time ran out first."""
        remaining = itertools.islice(lines, into.progress.lines, None)
        pending = iter(progress(remaining, "Translating"))
        while chunk := list(itertools.islice(pending, LINES_AT_ONCE)):
            if into.progress.lines and clock.left() <= 0:
                break
            into.append(self._pairs(chunk), clock.elapsed())
        into.finish()
        return not chunk

    def _pairs(self, lines: list[str]) -> list[SyntheticPair]:
        texts, qualities = self._translate(self.translator, lines)
        if self.without_glossary:
            # The judge doubts a term that the model would not have chosen, so it is asked again.
            doubted = [i for i, each in enumerate(qualities) if each is not None and each < DOUBT]
            _, plain_qualities = self._translate(self.without_glossary, [lines[i] for i in doubted])
            for row, quality in zip(doubted, plain_qualities, strict=True):
                qualities[row] = quality
        sources, targets = (texts, lines) if self.writes == "source" else (lines, texts)
        return list(map(SyntheticPair, sources, targets, qualities))

    def _translate(
        self, translator: Translator, lines: list[str]
    ) -> tuple[list[str], list[float | None]]:
        """The translation of each line, and its quality."""
        found = translator.n_best(lines, 1, beam_size=self.beam_size, batch_size=BATCH_SIZE)
        texts = [best.text for (best,) in found]
        if not self.is_judged:
            return texts, [None] * len(lines)
        qualities = translator.qualities(lines, found, batch_size=BATCH_SIZE)
        return texts, [quality for (quality,) in qualities]
