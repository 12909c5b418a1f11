"""Synthetic faults of the kinds that mined corpora have."""

from collections.abc import Sequence

import numpy as np

from tf_introvnmt.data.readers.reading import Pair

FAULTS = "misaligned", "copied", "truncated", "spliced", "extended"


def corrupted_pairs(
    pairs: Sequence[Pair], rng: np.random.Generator, faults: Sequence[str] = FAULTS
) -> list[Pair]:
    """Gives each source a faulty target. The `faults` take turns."""
    other_targets = [pairs[row][1] for row in rng.permutation(len(pairs))]
    return [
        (source, _faulty(faults[row % len(faults)], source, target, other_targets[row], rng))
        for row, (source, target) in enumerate(pairs)
    ]


def unsound_pairs(sound: Sequence[Pair], seed: int) -> list[Pair]:
    """Corrupts the `sound` pairs, and leaves out any that by chance still equals one of them."""
    known = set(sound)
    corrupted = corrupted_pairs(sound, np.random.default_rng(seed))
    return [pair for pair in corrupted if pair not in known]


def _faulty(fault: str, source: str, target: str, other: str, rng: np.random.Generator) -> str:
    """Gives `target` that `fault`. `other` is another pair's target."""
    first, second = (target, other) if rng.random() < 0.5 else (other, target)
    return {
        "misaligned": other,
        "copied": source,
        "truncated": target[: _word_end(target, rng.uniform(0.25, 0.75))],
        "spliced": first[: _word_end(first, 0.5)] + second[_word_end(second, 0.5) :],
        "extended": f"{first} {second}",
    }[fault]


def _word_end(text: str, share: float) -> int:
    """Finds a place about that `share` into `text`: a space, unless there is none before it."""
    place = max(1, round(share * len(text)))
    space = text.rfind(" ", 0, place + 1)
    return space if space > 0 else place
