"""A style: the one z that a few example pairs have in common, in the prior's units."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tf_introvnmt.console import warn
from tf_introvnmt.data.corpus import evenly_spaced, is_blank
from tf_introvnmt.data.examples import MAX_EXAMPLES
from tf_introvnmt.data.mistakes import seem_swapped
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.errors import UserError
from tf_introvnmt.inference import checks
from tf_introvnmt.quality.pair_score import PairScore
from tf_introvnmt.storage.manifest import Manifest

DECISIVE_Z = 2.5  # standard deviations of the strongest unit; with more, translations get worse
EXAMPLES_PER_GAIN = 4
MAX_GAIN = 5
PROBED_SOURCES = 4


def check_takes_style(manifest: Manifest) -> None:
    checks.check_can_infer(manifest)
    checks.check_offers(manifest, "reconstruct")
    if not manifest.parts.sentence_z:
        raise UserError(
            f"This {manifest.system} model has a z for each word, and none for a whole sentence's "
            "style. Use a model such as introvnmt or vnmt."
        )
    if manifest.models > 1:
        raise UserError(
            "Each model of an ensemble has a z of its own, so they cannot follow one style. "
            "Give one model."
        )


def checked_examples(pairs: Sequence[Pair]) -> tuple[list[str], list[str]]:
    """The sources and the targets of those `pairs` that have text on both sides."""
    if len(pairs) > MAX_EXAMPLES:
        raise UserError(
            f"There are over {MAX_EXAMPLES:,} examples. About twenty show a style; to teach the "
            "model more than that, tune it on them."
        )
    rows = zip(*checks.checked_sides(pairs), strict=True)
    whole = [
        (source, target) for source, target in rows if not any(map(is_blank, (source, target)))
    ]
    if not whole:
        raise UserError("No example has both a source and a translation. Give about twenty pairs.")
    return [source for source, _ in whole], [target for _, target in whole]


def warn_of_swapped_examples(
    sources: list[str], targets: list[str], reconstruct: Callable[..., list[dict[str, np.ndarray]]]
) -> None:
    """It asks `Translator.reconstruct`, which a style needs anyway; `score` is slow to start."""

    def score(sources: list[str], targets: list[str]) -> list[PairScore]:
        pairs = reconstruct(sources, targets, spread=0)
        return [PairScore(float(pair["log_weight"]), int(pair["tokens"])) for pair in pairs]

    if seem_swapped(list(zip(sources, targets, strict=True)), score):
        warn(
            "The languages of the examples seem to be swapped, so they show no style. Put the "
            "source first, or name the columns by their languages."
        )


def check_uses_z(sources: list[str], latent_size: int, n_best: Callable[..., Any]) -> None:
    """Refuses a model whose z was taken out of D, since no style would change a word of it."""
    lines = evenly_spaced(sources, PROBED_SOURCES)

    def scores(z: np.ndarray) -> list[float]:
        return [best.score for (best,) in n_best(lines, 1, beam_size=1, z=[z] * len(lines))]

    if scores(np.zeros(latent_size)) == scores(np.ones(latent_size)):
        raise UserError(
            "This model's translations do not depend on z, so it cannot follow examples. Tuning "
            "takes z out where it lowers the dev BLEU. Tune again with more time or more pairs."
        )


def common_z(means: np.ndarray) -> np.ndarray:
    """The z [Z] that N pairs share, from the `means` [N, Z] of their posteriors.

    Their mean only leans towards the style, since a pair shows it in a word or two. So it is
    lengthened, and the further the more pairs there are to cancel each other's noise.
    """
    mean = means.mean(0)
    most_gain = min(max(len(means) / EXAMPLES_PER_GAIN, 1), MAX_GAIN)
    gain = DECISIVE_Z / max(np.abs(mean).max(), DECISIVE_Z / most_gain)
    return np.asarray(mean * max(gain, 1))
