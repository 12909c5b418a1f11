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
        found = self.translator.n_best(lines, 1, beam_size=self.beam_size, batch_size=BATCH_SIZE)
        texts = [best.text for (best,) in found]
        qualities: list[float | None] = [None] * len(lines)
        if self.is_judged:
            judged = self.translator.qualities(lines, found, batch_size=BATCH_SIZE)
            qualities = [quality for (quality,) in judged]
        sources, targets = (texts, lines) if self.writes == "source" else (lines, texts)
        return list(map(SyntheticPair, sources, targets, qualities))
