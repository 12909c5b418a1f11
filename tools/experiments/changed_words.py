"""Synthetic faults for German captions: one colour, number or noun is changed into another."""

import re
from collections.abc import Iterable

import numpy as np

from tf_introvnmt.data.readers.reading import Pair

ENDINGS = "", "e", "en", "em", "er", "es"
COLOURS = "rot", "blau", "grün", "gelb", "schwarz", "weiß", "braun", "grau"
# The words of a group can stand for each other in a sentence, so the result is still fluent.
GROUPS = [
    *([colour + ending for colour in COLOURS] for ending in ENDINGS),
    ["zwei", "drei", "vier", "fünf", "sechs"],
    ["mann", "hund", "arbeiter", "polizist", "musiker"],
    ["männer", "frauen", "kinder", "hunde"],
    ["frau", "katze", "band"],
    ["mädchen", "baby", "pferd", "paar"],
    ["straße", "wiese", "bühne", "bank", "treppe", "mauer"],
    ["strand", "park", "tisch", "baum", "zaun", "ball", "hut"],
    ["fahrrad", "auto", "boot", "buch", "hemd", "gebäude"],
]
_GROUP_OF = {word: group for group in GROUPS for word in group}


def with_one_word_changed(pairs: Iterable[Pair], seed: int) -> list[tuple[str, str, str]]:
    """The source, the target and a changed target of each lower-case pair that has such a word."""
    rng = np.random.default_rng(seed)
    changed = []
    for source, target in pairs:
        found = [word for word in re.finditer(r"\w+", target) if word[0] in _GROUP_OF]
        if found:
            word = found[rng.integers(len(found))]
            other = rng.choice([each for each in _GROUP_OF[word[0]] if each != word[0]])
            changed.append((source, target, target[: word.start()] + other + target[word.end() :]))
    return changed
