"""What the report shows of a run's models, measured on held-out text."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.data.corpus import Corpus, evenly_spaced
from tf_introvnmt.evaluation.introspection import Verdicts, verdicts
from tf_introvnmt.evaluation.latents import some_pairs
from tf_introvnmt.evaluation.metrics import Scores, intervals, settled
from tf_introvnmt.evaluation.translating import batch_size_for, translate_held_out
from tf_introvnmt.inference.details import Details
from tf_introvnmt.inference.translator import (
    DEFAULT_SEED,
    Translator,
)
from tf_introvnmt.quality.pair_score import DOUBTFUL_RISK, Word, trust
from tf_introvnmt.report.checking import Catch, catches
from tf_introvnmt.runtime import release_memory
from tf_introvnmt.serving.loading import load_translator

MAX_SENTENCES = 3003  # as many as WMT's test sets have
JUDGED_PAIRS = 500
JUDGED_SHARE = 0.25  # of the sentences, where those are limited to save time
EXAMPLES = 8
ATTENTION_MAPS = 3
MAX_MAPPED_TOKENS = 80


class Example(NamedTuple):
    """A sentence with its reference, and what each stage made of it."""

    source: str
    reference: str
    translations: dict[str, str]  # by stage


class Stretch(NamedTuple):
    """A part of a text: one doubtful word, or all that lies between two."""

    text: str
    is_doubtful: bool


class Doubt(NamedTuple):
    """A translation that the model itself trusts little."""

    quality: float
    source: list[Stretch]
    translation: list[Stretch]
    reference: str
    warnings: Sequence[str]


class Findings(NamedTuple):
    """The `scores` and `examples` cover every stage, and the other findings only the last."""

    sentences: int
    scores: dict[str, Scores]
    examples: list[Example]
    verdicts: dict[str, Verdicts]
    attention: list[Details]
    doubts: list[Doubt]
    catches: list[Catch]


class Scope(NamedTuple):
    """How much a report measures. By default that is everything."""

    sentences: int = MAX_SENTENCES  # the most that it translates
    unscored_stages: Collection[str] = ()  # which have only their curves
    has_kls: bool = True  # of references, and of rival translations


def reported_sentences(validation_sentences: int | None) -> int:
    """How many a run's own report takes. It has every stage translate them, with the full beam."""
    if validation_sentences is None:
        return MAX_SENTENCES
    return min(math.ceil(validation_sentences / 2), MAX_SENTENCES)


def examine(stages: Sequence[Path], last: Translator, corpus: Corpus, scope: Scope) -> Findings:
    """Measures the `stages` on sentences of `corpus`, which all have a reference.

    The `last` of them is loaded already. The others are loaded in turn, to save memory.
    """
    *earlier, last_stage = stages
    earlier = [stage for stage in earlier if stage.name not in scope.unscored_stages]
    all_references = corpus.references()
    bleu = settled(last.manifest.bleu, all_references)
    rows = evenly_spaced(range(len(corpus)), scope.sentences)
    sources = [corpus.sources[row] for row in rows]
    references = [all_references[row] for row in rows]

    translations = {}
    for stage in earlier:
        translator = load_translator(stage, languages=last.manifest.languages)
        translations[stage.name] = translate_held_out(translator, sources)
        del translator
        release_memory()
    translations[last_stage.name] = translate_held_out(last, sources)
    scores = intervals(list(translations.values()), references, bleu)
    examples = [
        Example(
            source, references[i][0], {stage: texts[i] for stage, texts in translations.items()}
        )
        for i, source in enumerate(sources)
        if source.strip()
    ]
    differing = [example for example in examples if len(set(example.translations.values())) > 1]
    shown = evenly_spaced(differing or examples, EXAMPLES)
    doubts, caught = _judge(last, sources, translations[last_stage.name], references)
    return Findings(
        sentences=len(rows),
        scores=dict(zip(translations, scores, strict=True)),
        examples=shown,
        verdicts=_verdicts(last, corpus, scope.sentences) if scope.has_kls else {},
        attention=_attention(last, shown),
        doubts=doubts,
        catches=caught,
    )


def _verdicts(translator: Translator, corpus: Corpus, sentences: int) -> dict[str, Verdicts]:
    most = min(JUDGED_PAIRS, math.ceil(JUDGED_SHARE * sentences))
    pairs = some_pairs(corpus.all_pairs(), most, translator.manifest)
    return verdicts(translator, pairs, DEFAULT_SEED, batch_size_for(len(pairs)))


def _attention(translator: Translator, examples: Sequence[Example]) -> list[Details]:
    """Gives the details of the shortest `examples`, whose attention fits on the page."""
    shortest = sorted((example.source for example in examples), key=len)[:ATTENTION_MAPS]
    maps = []
    for (best,) in translator.n_best(shortest, 1, details=True):
        details = best.details
        if details and details.attention and len(details.tokens) <= MAX_MAPPED_TOKENS:
            maps.append(details)
    return maps


def _judge(
    translator: Translator, sources: list[str], translations: list[str], references: list[list[str]]
) -> tuple[list[Doubt], list[Catch]]:
    """The translations that the model trusts least, and what checking such lines would catch."""
    pairs = list(zip(sources, translations, strict=True))
    found = translator.try_scoring(pairs, batch_size=batch_size_for(len(pairs)))
    scores = {row: score for row, score in enumerate(found) if score and sources[row].strip()}
    doubts = [
        Doubt(
            quality=trust(scores[row]),
            source=stretches(sources[row], scores[row].source_words),
            translation=stretches(translations[row], scores[row].words),
            reference=references[row][0],
            warnings=scores[row].warnings,
        )
        for row in sorted(scores, key=lambda row: trust(scores[row]))[:EXAMPLES]
    ]
    return doubts, catches(
        [trust(score) for score in scores.values()],
        [translations[row] for row in scores],
        [references[row] for row in scores],
    )


def stretches(text: str, words: Sequence[Word]) -> list[Stretch]:
    """Cuts `text` around those of its `words` that are doubtful."""
    parts = []
    done = 0
    for word in words:
        if word.risk >= DOUBTFUL_RISK:
            parts += [Stretch(text[done : word.start], False), Stretch(word.text, True)]
            done = word.end
    return [*parts, Stretch(text[done:], False)]
