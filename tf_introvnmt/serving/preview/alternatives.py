"""Different translations of one text: samples of z, filled up from the beam's n best."""

import collections
import functools
from typing import NamedTuple

from tf_introvnmt.inference.checks import MAX_BATCH_SIZE, offers
from tf_introvnmt.inference.translator import Hypothesis, Translator
from tf_introvnmt.serving.preview.lanes import TakeTurn

WANTED = 5  # different translations, the model's own included
SAMPLES = 10
BEAM_SIZE = 10  # more than are wanted, since different pieces can spell the same text
SEARCHES = SAMPLES + 3  # the most work in all, counted in searches with the usual beam of 5


class Alternative(NamedTuple):
    text: str
    origin: str  # how the model came to it
    warnings: tuple[str, ...]


class Alternatives(NamedTuple):
    found: list[Alternative]  # all different, and the model's own translation first
    note: str  # why there are no more, or none from z


def find_alternatives(translator: Translator, text: str, take_turn: TakeTurn) -> Alternatives:
    ((own,),) = take_turn(functools.partial(translator.n_best, [text], 1))
    samples = _samples_of_z(translator, text, take_turn)
    found = _from_samples(own, samples)
    z_matters = len(found) > 1

    if len(found) < WANTED:
        (beam,) = take_turn(functools.partial(translator.n_best, [text], BEAM_SIZE))
        known = [alternative.text for alternative in found]
        found += _from_beam(beam, known)[: WANTED - len(found)]

    if len(found) == 1:
        tried = f"{SAMPLES} samples of z and a beam" if samples else "A beam"
        note = f"There is only one. {tried} of {BEAM_SIZE} gave no other translation."
    elif not translator.manifest.parts.has_z:
        note = "This model has no z to sample, so the others come from the beam search."
    elif not samples:
        note = "Samples of z need a newer export, so the others come from the beam search."
    elif not z_matters:
        note = "Every sample of z gave the same text, so the others come from the beam search."
    else:
        note = ""
    return Alternatives(found, note)


def _samples_of_z(translator: Translator, text: str, take_turn: TakeTurn) -> list[Hypothesis]:
    """A model without z could draw its words, but its n best are the better translations."""
    manifest = translator.manifest
    if not (manifest.parts.has_z and offers(manifest, "decode")):
        return []
    # They are one batch, because a second batch would take a second thread.
    (samples,) = take_turn(lambda: translator.sample([text], SAMPLES, batch_size=MAX_BATCH_SIZE))
    return samples


def _from_samples(own: Hypothesis, samples: list[Hypothesis]) -> list[Alternative]:
    """The model's `own` translation, and then the other `samples`, the most frequent first."""
    counts = collections.Counter(sample.text for sample in samples)
    warnings = {sample.text: sample.warnings for sample in samples}

    own_origin = "The model's own translation"
    if own_count := counts.pop(own.text, 0):
        own_origin += f", and {own_count} of {SAMPLES} samples of z"
    others = [
        Alternative(text, f"{count} of {SAMPLES} samples of z", warnings[text])
        for text, count in counts.most_common()
        if text.strip()
    ]
    return [Alternative(own.text, own_origin, own.warnings), *others]


def _from_beam(beam: list[Hypothesis], known: list[str]) -> list[Alternative]:
    """Those of the `beam` whose text is new. A place that the search left unfilled is blank."""
    by_text: dict[str, Alternative] = {}
    for rank, hypothesis in enumerate(beam, 1):
        if hypothesis.text.strip() and hypothesis.text not in known:
            origin = f"Rank {rank} in a beam of {BEAM_SIZE}"
            alternative = Alternative(hypothesis.text, origin, hypothesis.warnings)
            by_text.setdefault(hypothesis.text, alternative)
    return list(by_text.values())
