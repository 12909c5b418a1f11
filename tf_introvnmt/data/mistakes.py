"""Warnings about a corpus that can be read, but is probably not the one that was meant.

Three mistakes are looked for: both sides are the same text, a dev or test set lies in the training
set, and the languages are swapped. Each is judged on a sample, so a corpus may be of any size.
Nothing here needs TensorFlow.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
import regex

from tf_introvnmt.console import warn
from tf_introvnmt.data.corpus import Corpus, evenly_spaced, spaced
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.data.spelling import telling_spelling

SAMPLED_PAIRS = 1000
SAMPLED_CHARACTERS = 200  # of each side, which is plenty to tell its language
MODEL_SCORED_PAIRS = 64
PAIRS_READ_AHEAD = 10_000  # of a stream that a model is about to work through

MAX_COPIED_SHARE = 2 / 3  # of the text; very close languages share many short lines
MAX_TRAINED_SHARE = 1 / 2  # of a dev or test set's text
MIN_SWAPPED_SHARE = 0.8  # of the pairs, which must look better the other way round
MIN_SWAPPED_NATS = 0.5  # per token, by which a model must prefer a pair the other way round
MIN_ALIGNED_NATS = 0.1  # and prefer that to a misaligned pair; outside its domain the gap is small

SWAP_REMEDY = "Exchange the two files, or change the order in --langs or --columns."

_NOT_WORDING = regex.compile(r"[^\p{L}\p{M}\p{N}]+")

P = TypeVar("P", bound=Sequence[Any])  # a pair, or a row that begins with one


class PairLikelihood(Protocol):
    """The part of a model's score for a pair that is used here."""

    @property
    def log_prob(self) -> float: ...
    @property
    def tokens(self) -> int: ...


Scorer = Callable[[list[str], list[str]], Sequence[PairLikelihood]]  # as `Translator.score` is


def check_training_pairs(pairs: Iterable[P], held_out: Mapping[str, Corpus | None]) -> Iterator[P]:
    """Passes a training set through unchanged, and warns of its mistakes once it has ended.

    Args:
        pairs: The training set, which is read once.
        held_out: The sets to compare with it, as in `{"dev": dev, "test": test}`. None is skipped.
    """
    sets = {f"the {split} set": corpus for split, corpus in held_out.items() if corpus}
    unseen_sources = {_source_key(text) for corpus in sets.values() for text in corpus.sources}
    sample: list[Pair] = []
    stride = 1
    for row, pair in enumerate(pairs):
        if unseen_sources:
            unseen_sources.discard(_source_key(pair[0]))
        if row % stride == 0:
            sample.append((pair[0], pair[1]))
            if len(sample) == 2 * SAMPLED_PAIRS:  # thinned out, it stays evenly spaced
                sample = sample[::2]
                stride *= 2
        yield pair

    is_copied = warn_if_copied(sample, "the training set")
    for name, corpus in sets.items():
        held_out_pairs = list(corpus.pairs())
        if not is_copied:  # or a dev set that was held out of it would repeat the warning
            warn_if_copied(held_out_pairs, name)
        _warn_if_trained_on(corpus, name, unseen_sources)
        _warn_if_unlike_training(held_out_pairs, name, sample)


def check_model_pairs(pairs: Sequence[Pair], score: Scorer, name: str = "the corpus") -> None:
    """Warns if the pairs that a model is given are copies, or have their languages swapped.

    Args:
        pairs: The whole corpus, of which a sample is looked at.
        score: The model's `Translator.score`.
        name: What the warnings call the corpus.
    """
    warn_if_copied(pairs, name)
    warn_if_swapped(pairs, score, name)


def check_model_stream(pairs: Iterable[P], score: Scorer, name: str = "the corpus") -> Iterator[P]:
    """Passes a stream through unchanged, after `check_model_pairs` on its beginning.

    The warnings thus come before the model's hours of work, and not after them.
    """
    rest = iter(pairs)
    beginning = list(itertools.islice(rest, PAIRS_READ_AHEAD))
    check_model_pairs([(pair[0], pair[1]) for pair in beginning], score, name)
    yield from beginning
    yield from rest


def warn_if_copied(pairs: Sequence[Pair], name: str) -> bool:
    """Whether most targets are their sources but for case, spaces and punctuation. If so, warns."""
    characters = copied_characters = 0
    for source, target in _excerpts(pairs):
        characters += len(source)
        if _is_copy(source, target):
            copied_characters += len(source)
    is_copied = copied_characters > MAX_COPIED_SHARE * characters
    if is_copied:
        warn(
            f"The source and the target of {name} are the same text, or nearly so. "
            "Check that one file or column was not given for both."
        )
    return is_copied


def warn_if_swapped(pairs: Sequence[Pair], score: Scorer, name: str) -> None:
    if seem_swapped(pairs, score):
        warn(
            f"The languages of {name} seem to be swapped: the model finds its pairs far likelier "
            f"the other way round. {SWAP_REMEDY}"
        )


def seem_swapped(pairs: Sequence[Pair], score: Scorer) -> bool:
    """Whether a model finds the pairs far likelier with their sides exchanged.

    A model's vocabulary is no evidence, as one vocabulary often serves both languages. Its decoder
    is: it has only ever written the target language. But it may also prefer one unknown language to
    another, so it must find as well that the exchanged sides translate each other.
    """
    sample = evenly_spaced(_differing(_excerpts(pairs)), MODEL_SCORED_PAIRS)
    if len(sample) < 2:
        return False
    sources = [source for source, _ in sample]
    targets = [target for _, target in sample]
    # A median of fewer pairs is noisier, so it must clear a wider margin.
    caution = math.sqrt(MODEL_SCORED_PAIRS / len(sample))
    exchanged = _log_probs_per_token(score, targets, sources)
    gains = exchanged - _log_probs_per_token(score, sources, targets)
    if np.mean(gains > 0) < MIN_SWAPPED_SHARE or np.median(gains) < caution * MIN_SWAPPED_NATS:
        return False
    middle = len(sample) // 2
    misaligned = _log_probs_per_token(score, targets[middle:] + targets[:middle], sources)
    return bool(np.median(exchanged - misaligned) >= caution * MIN_ALIGNED_NATS)


def _log_probs_per_token(score: Scorer, sources: list[str], targets: list[str]) -> np.ndarray:
    return np.array([each.log_prob / each.tokens for each in score(sources, targets)])


def _warn_if_trained_on(corpus: Corpus, name: str, unseen_sources: set[str]) -> None:
    """Each source counts once, and by its length, since greetings and the like recur by nature."""
    sources = {_source_key(text) for text in corpus.sources} - {""}
    trained = sources - unseen_sources
    if sum(map(len, trained)) > MAX_TRAINED_SHARE * sum(map(len, sources)):
        extent = "is" if trained == sources else "lies mostly"
        warn(
            f"{name.capitalize()} {extent} in the training set: {len(trained):,} of its "
            f"{len(sources):,} different sources are trained on, so its scores will be too high. "
            "Give sentences that the training set does not have."
        )


def _warn_if_unlike_training(pairs: Sequence[Pair], name: str, training: Sequence[Pair]) -> None:
    """Warns if the sources are spelled like the training set's targets, and the reverse."""
    spelling = telling_spelling(_differing(_excerpts(training)))
    sample = _differing(_excerpts(pairs))
    if spelling and sample and spelling.swapped_share(sample) >= MIN_SWAPPED_SHARE:
        warn(
            f"The languages of {name} seem to be swapped: its sources look like the training "
            f"set's targets, and its targets like the sources. {SWAP_REMEDY}"
        )


def seem_like_sources(texts: Sequence[str], training: Sequence[Pair]) -> bool:
    """Whether most of the `texts` are spelled like the training set's sources."""
    spelling = telling_spelling(_differing(_excerpts(training)))
    excerpts = [spaced(text)[:SAMPLED_CHARACTERS] for text in texts]
    return spelling is not None and spelling.source_share(excerpts) >= MIN_SWAPPED_SHARE


def _excerpts(pairs: Sequence[Pair]) -> list[Pair]:
    """The beginnings of evenly spaced pairs that have text on both sides."""
    with_text = [pair for pair in pairs if pair[0].strip() and pair[1].strip()]
    return [
        (spaced(source)[:SAMPLED_CHARACTERS], spaced(target)[:SAMPLED_CHARACTERS])
        for source, target in evenly_spaced(with_text, SAMPLED_PAIRS)
    ]


def _differing(pairs: Iterable[Pair]) -> list[Pair]:
    """Each pair once, less the copies, which are the same either way round."""
    return [pair for pair in dict.fromkeys(pairs) if not _is_copy(*pair)]


def _is_copy(source: str, target: str) -> bool:
    """Whether two excerpts differ in nothing but case, spaces and punctuation."""
    shorter, longer = sorted((_wording(source), _wording(target)), key=len)
    were_cut = min(len(source), len(target)) == SAMPLED_CHARACTERS  # perhaps at different words
    return longer.startswith(shorter) if were_cut else shorter == longer


def _wording(text: str) -> str:
    wording: str = _NOT_WORDING.sub("", text.casefold())
    return wording


def _source_key(text: str) -> str:
    """What a source is recognized by, in whatever case and spacing it comes."""
    return "".join(text.lower().split())
