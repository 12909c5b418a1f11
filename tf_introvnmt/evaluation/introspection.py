"""Whether the inferer can judge: its KL on references, beside its KL on rival translations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.inference.checks import is_surely_short
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.quality.auc import auc
from tf_introvnmt.text.cleaning import clean_line


class Verdicts(NamedTuple):
    """The KLs [N] of a reference and of a rival translation, for the same N sources."""

    real: np.ndarray
    rival: np.ndarray

    def auc(self) -> float:
        """The chance that a reference has a lower KL than a rival."""
        return auc(-self.real, -self.rival)


def verdicts(
    translator: Translator, pairs: Sequence[Pair], seed: int, batch_size: int
) -> dict[str, Verdicts]:
    """Has the inferer judge the references of `pairs`, and three kinds of rival.

    Returns:
        The verdicts on the model's `beam` output, on a `sample` of its words, and on `misaligned`
        references. A rival that is a reference of its source is no mistake, and is left out. A
        model that does not infer z from the target has no verdicts.
    """
    if not (pairs and translator.manifest.parts.infers_z_from_target):
        return {}
    real_kls = _kls(translator, pairs, batch_size)
    references = {(source, clean_line(target)) for source, target in pairs}

    by_kind = {}
    for kind, rivals in _rivals(translator, pairs, seed, batch_size).items():
        rows = [
            row
            for row, (source, rival) in enumerate(rivals)
            if (source, clean_line(rival)) not in references and is_surely_short(rival)
        ]
        if not rows:
            continue
        rival_kls = _kls(translator, [rivals[row] for row in rows], batch_size)
        kls = Verdicts(real_kls[rows], rival_kls)
        if np.isfinite(kls).all():  # as they are unless training has diverged
            by_kind[kind] = kls
    return by_kind


def inferer_aucs(
    translator: Translator, pairs: Sequence[Pair], seed: int, batch_size: int
) -> dict[str, float]:
    """Gives an AUC per kind of rival. At 0.5 the inferer cannot tell it from a reference."""
    by_kind = verdicts(translator, pairs, seed, batch_size)
    return {f"auc_{kind}": kls.auc() for kind, kls in by_kind.items()}


def _rivals(
    translator: Translator, pairs: Sequence[Pair], seed: int, batch_size: int
) -> dict[str, list[Pair]]:
    """Pairs each source with another translation than its reference, in three ways."""
    sources, targets = zip(*pairs, strict=True)
    samples = translator.sample(sources, 1, seed=seed, temperature=1, batch_size=batch_size)
    shuffled_rows = np.random.default_rng(seed).permutation(len(pairs))
    translations = {
        "beam": translator.translate(sources, batch_size=batch_size),
        "sample": [sample.text for (sample,) in samples],
        "misaligned": [targets[row] for row in shuffled_rows],
    }
    return {kind: list(zip(sources, texts, strict=True)) for kind, texts in translations.items()}


def _kls(translator: Translator, pairs: Sequence[Pair], batch_size: int) -> np.ndarray:
    sources, targets = zip(*pairs, strict=True)
    scores = translator.score(sources, targets, batch_size=batch_size)
    return np.array([score.kl for score in scores])
