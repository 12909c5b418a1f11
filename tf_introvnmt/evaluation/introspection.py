"""Can the inferer judge? Its KL on references, beside its KL on rival translations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.inference.checks import is_surely_short
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.text.cleaning import clean_line


class Verdicts(NamedTuple):
    """KLs [N] of a reference and of a rival translation, for the same N sources."""

    real: np.ndarray
    rival: np.ndarray

    def auc(self) -> float:
        return auc(-self.real, -self.rival)


def auc(good: np.ndarray, bad: np.ndarray) -> float:
    """The chance that one of the scores `good` is above one of `bad`. A tie counts half."""
    ranked = np.sort(bad)
    below, not_above = (np.searchsorted(ranked, good, side) for side in ("left", "right"))
    return float(np.mean(below + not_above) / (2 * len(bad)))


def verdicts(
    translator: Translator, pairs: Sequence[Pair], seed: int, batch_size: int
) -> dict[str, Verdicts]:
    """By kind of rival. One that is a reference of its source is no mistake, and is left out."""
    if not (pairs and translator.manifest.parts.infers_z_from_target):
        return {}
    sources, targets = zip(*pairs, strict=True)
    samples = translator.sample(sources, 1, seed=seed, temperature=1, batch_size=batch_size)
    rivals = {
        "beam": translator.translate(sources, batch_size=batch_size),
        "sample": [sample.text for (sample,) in samples],
        "misaligned": [targets[row] for row in np.random.default_rng(seed).permutation(len(pairs))],
    }

    def kls(texts: Sequence[str], rows: Sequence[int]) -> np.ndarray:
        x, y = [sources[row] for row in rows], [texts[row] for row in rows]
        return np.array([score.kl for score in translator.score(x, y, batch_size=batch_size)])

    real, right = kls(targets, range(len(pairs))), {(x, clean_line(y)) for x, y in pairs}
    found = {}
    for kind, texts in rivals.items():
        if rows := [
            row
            for row, text in enumerate(texts)
            if (sources[row], clean_line(text)) not in right and is_surely_short(text)
        ]:
            both = np.stack([real[rows], kls(texts, rows)])
            if np.isfinite(both).all():  # as they are unless training has diverged
                found[kind] = Verdicts(*both)
    return found


def inferer_aucs(
    translator: Translator, pairs: Sequence[Pair], seed: int, batch_size: int
) -> dict[str, float]:
    """At 0.5 the inferer cannot tell that kind of rival from a reference, and at 1 always can."""
    found = verdicts(translator, pairs, seed, batch_size)
    return {f"auc_{kind}": each.auc() for kind, each in found.items()}
