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
    source: str
    reference: str
    translations: dict[str, str]  # by stage


class Doubt(NamedTuple):
    quality: float
    source: str
    translation: str
    reference: str


class Findings(NamedTuple):
    """All but `scores` and `examples` are of the last stage."""

    sentences: int
    scores: dict[str, Scores]
    examples: list[Example]
    verdicts: dict[str, Verdicts]
    attention: list[Details]
    doubts: list[Doubt]


def examine(stages: Mapping[str, Translator], corpus: Corpus) -> Findings:
    """Measures the `stages` on `corpus`, in which every sentence has a reference."""
    name, last = list(stages.items())[-1]
    manifest = last.manifest
    rows = evenly_spaced(range(len(corpus)), MAX_SENTENCES)
    sources, every = [corpus.sources[i] for i in rows], corpus.references()
    references = [every[i] for i in rows]
    bleu = settled(manifest.bleu, every)
    texts = {name: translator.translate(sources) for name, translator in stages.items()}
    scores = intervals(list(texts.values()), references, bleu)
    examples = [
        Example(source, references[row][0], {name: lines[row] for name, lines in texts.items()})
        for row, source in enumerate(sources)
        if source.strip()
    ]
    differing = [each for each in examples if len(set(each.translations.values())) > 1]
    shown = evenly_spaced(differing or examples, EXAMPLES)
    pairs = some_pairs(corpus.all_pairs(), JUDGED_PAIRS, manifest)
    return Findings(
        len(rows),
        dict(zip(stages, scores, strict=True)),
        shown,
        verdicts(last, pairs, DEFAULT_SEED, DEFAULT_BATCH_SIZE),
        _attention(last, shown),
        _least_trusted(last, name, examples),
    )


def _attention(translator: Translator, examples: Sequence[Example]) -> list[Details]:
    shortest = sorted((each.source for each in examples), key=len)[:ATTENTION_MAPS]
    found = [best.details for (best,) in translator.n_best(shortest, 1, details=True)]
    return [
        each for each in found if each and each.attention and len(each.tokens) <= MAX_MAPPED_TOKENS
    ]


def _least_trusted(translator: Translator, stage: str, examples: Sequence[Example]) -> list[Doubt]:
    rows = [(each.source, each.translations[stage], each.reference) for each in examples]
    scores = translator.try_scoring([row[:2] for row in rows])
    doubts = [Doubt(trust(score), *row) for score, row in zip(scores, rows, strict=True) if score]
    return sorted(doubts)[:EXAMPLES]
