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
    scores_within_limit,
)
from tf_introvnmt.quality.filtering import trust
from tf_introvnmt.storage.manifest import Manifest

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


def examine(stages: Mapping[str, Translator], manifest: Manifest, corpus: Corpus) -> Findings:
    """`manifest` is that of the last of `stages`. Every sentence of `corpus` has a reference."""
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
    name, last = list(stages.items())[-1]
    pairs = some_pairs(corpus.all_pairs(), JUDGED_PAIRS, manifest)
    return Findings(
        len(rows),
        dict(zip(stages, scores, strict=True)),
        shown,
        verdicts(last, manifest, pairs, DEFAULT_SEED, DEFAULT_BATCH_SIZE),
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
    scores = scores_within_limit(translator, [row[:2] for row in rows])
    doubts = [Doubt(trust(score), *row) for score, row in zip(scores, rows, strict=True) if score]
    return sorted(doubts)[:EXAMPLES]
