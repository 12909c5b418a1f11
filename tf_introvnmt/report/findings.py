"""What the report shows of a run's models, measured on held-out text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tf_introvnmt.data.corpus import Corpus, evenly_spaced
from tf_introvnmt.evaluation.introspection import Verdicts, verdicts
from tf_introvnmt.evaluation.latents import some_pairs
from tf_introvnmt.evaluation.metrics import Scores, intervals, settled
from tf_introvnmt.inference.details import Details
from tf_introvnmt.inference.translator import (
    DEFAULT_BATCH_SIZE,
    DEFAULT_SEED,
    Translator,
)
from tf_introvnmt.quality.pair_score import trust

MAX_SENTENCES = 3003  # as many as WMT's test sets have
JUDGED_PAIRS = 500
EXAMPLES = 8
ATTENTION_MAPS = 3
MAX_MAPPED_TOKENS = 80


class Example(NamedTuple):
    """A sentence with its reference, and what each stage made of it."""

    source: str
    reference: str
    translations: dict[str, str]  # by stage


class Doubt(NamedTuple):
    """A translation that the model itself trusts little."""

    quality: float
    source: str
    translation: str
    reference: str


class Findings(NamedTuple):
    """The `scores` and `examples` cover every stage, and the other findings only the last."""

    sentences: int
    scores: dict[str, Scores]
    examples: list[Example]
    verdicts: dict[str, Verdicts]
    attention: list[Details]
    doubts: list[Doubt]


def examine(stages: Mapping[str, Translator], corpus: Corpus) -> Findings:
    """Measures the `stages` on `corpus`, in which every sentence has a reference."""
    last_stage, last = list(stages.items())[-1]
    all_references = corpus.references()
    bleu = settled(last.manifest.bleu, all_references)
    rows = evenly_spaced(range(len(corpus)), MAX_SENTENCES)
    sources = [corpus.sources[row] for row in rows]
    references = [all_references[row] for row in rows]

    translations = {stage: translator.translate(sources) for stage, translator in stages.items()}
    scores = intervals(list(translations.values()), references, bleu)
    examples = [
        Example(source, references[i][0], {stage: translations[stage][i] for stage in stages})
        for i, source in enumerate(sources)
        if source.strip()
    ]
    differing = [example for example in examples if len(set(example.translations.values())) > 1]
    shown = evenly_spaced(differing or examples, EXAMPLES)
    judged_pairs = some_pairs(corpus.all_pairs(), JUDGED_PAIRS, last.manifest)
    return Findings(
        sentences=len(rows),
        scores=dict(zip(stages, scores, strict=True)),
        examples=shown,
        verdicts=verdicts(last, judged_pairs, DEFAULT_SEED, DEFAULT_BATCH_SIZE),
        attention=_attention(last, shown),
        doubts=_least_trusted(last, last_stage, examples),
    )


def _attention(translator: Translator, examples: Sequence[Example]) -> list[Details]:
    """Gives the details of the shortest `examples`, whose attention fits on the page."""
    shortest = sorted((example.source for example in examples), key=len)[:ATTENTION_MAPS]
    maps = []
    for (best,) in translator.n_best(shortest, 1, details=True):
        details = best.details
        if details and details.attention and len(details.tokens) <= MAX_MAPPED_TOKENS:
            maps.append(details)
    return maps


def _least_trusted(translator: Translator, stage: str, examples: Sequence[Example]) -> list[Doubt]:
    pairs = [(example.source, example.translations[stage]) for example in examples]
    doubts = [
        Doubt(trust(score), example.source, example.translations[stage], example.reference)
        for example, score in zip(examples, translator.try_scoring(pairs), strict=True)
        if score is not None
    ]
    return sorted(doubts)[:EXAMPLES]
