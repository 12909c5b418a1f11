"""Monolingual text, and the corpus that its back-translations add up to."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.config.schema import Config
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.cache import content_key
from tf_introvnmt.data.cached_corpus import cache_corpus
from tf_introvnmt.data.corpus import Pairs, Splits, is_blank, spaced
from tf_introvnmt.data.mistakes import SAMPLED_PAIRS, seem_like_sources
from tf_introvnmt.data.readers.monolingual import read_sentences
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.data.sampling import clean_sample
from tf_introvnmt.data.synthetic_pairs import SyntheticPairs, checked_progress
from tf_introvnmt.errors import UserError

ORIGIN = "monolingual text"  # what a message calls it
SYNTHETIC_PER_REAL = 2  # where there are more, the real pairs are repeated
MAX_COPIES = 16  # of a real pair
SUSPECT_SHARE = 0.2  # to keep less is more often a mistake than a strict judge


class Monolingual(NamedTuple):
    """The file of `data.monolingual`, as it was found when the run was started."""

    line_count: int  # of those that `monolingual_lines` gives
    checksum: str


def check_monolingual(config: Config) -> Monolingual | None:
    """Reads any monolingual text to its end, so that a fault in it shows before any training."""
    name = config.data.monolingual
    if name is None:
        return None
    contents = content_key([name])
    line_count = 0 if name == "-" else sum(1 for _ in monolingual_lines(config))
    if contents is None:
        raise UserError("data.monolingual is read more than once, so it cannot be a pipe. Save it.")
    if not line_count:
        raise UserError(
            f"{name} has nothing to back-translate: each line is blank or too long. Give text in "
            "the target language, with one sentence per line."
        )
    ((_, checksum),) = contents
    return Monolingual(line_count, checksum)


def check_is_target_text(config: Config, training: Pairs) -> None:
    """Refuses a table, or text in the source language: the model would learn to write either."""
    name = config.data.monolingual
    lines = list(itertools.islice(monolingual_lines(config), SAMPLED_PAIRS))
    if sum("\t" in line for line in lines) > len(lines) / 2:
        raise UserError(
            f"{name} seems to be a table, since most of its lines have a tab. For "
            "data.monolingual, save the column of the target language alone."
        )
    if seem_like_sources(lines, clean_sample(training, SAMPLED_PAIRS)):
        raise UserError(
            f"{name} is spelled like the corpus's sources. For data.monolingual, give text in the "
            "language that the model is to write."
        )


def monolingual_lines(config: Config) -> Iterator[str]:
    """The lines that could be trained on."""
    assert config.data.monolingual is not None
    for sentence in read_sentences(config.data.monolingual, config.data.encoding):
        if not is_blank(sentence.text) and len(sentence.text.split()) <= config.text.max_length:
            yield sentence.text.strip()


def back_translations_in(folder: Path, text: Monolingual) -> SyntheticPairs:
    return SyntheticPairs(folder, text.checksum, ORIGIN)


def check_same_text(folder: Path, text: Monolingual) -> None:
    """For a finished run, which needs its back-translations no more."""
    checked_progress(folder, text.checksum, ORIGIN)


def with_back_translations(splits: Splits, synthetic: SyntheticPairs, threshold: float) -> Pairs:
    """The corpus of the real pairs, and of those `synthetic` ones that the judge lets pass.

    One whose target is a dev or a test reference is left out, or the scores would lie.
    """
    real = splits.train
    held_out = [corpus for corpus in (splits.dev, splits.test) if corpus is not None]
    references = {spaced(target).lower() for each in held_out for _, target in each.all_pairs()}

    def synthetic_pairs() -> Iterator[Pair]:
        sound = synthetic.sound_pairs(threshold)
        return (pair for pair in sound if spaced(pair[1]).lower() not in references)

    translated = synthetic.progress.lines
    kept = sum(1 for _ in synthetic_pairs())
    copies = min(max(round(kept / SYNTHETIC_PER_REAL / len(real)), 1), MAX_COPIES)

    account = (
        f"Kept {kept:,} of {translated:,} back-translations: those with a quality of at least "
        f"{threshold:g} that are in no dev or test set."
    )
    if kept < SUSPECT_SHARE * translated:
        warn(f"{account} Check that data.monolingual is in the target language.")
    else:
        note(account + (f" Each real pair is trained on {copies} times as often." * (copies > 1)))

    def pairs() -> Iterable[Pair]:
        repeated = itertools.chain.from_iterable(real.pairs() for _ in range(copies))
        return itertools.chain(repeated, synthetic_pairs())

    fingerprints = [corpus.fingerprint() for corpus in (real, *held_out)]
    key = fingerprints, content_key([synthetic.path]), threshold, copies
    return cache_corpus(pairs, key).train
