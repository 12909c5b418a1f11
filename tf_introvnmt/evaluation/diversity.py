"""The quality and the diversity of several translations per sentence (Shen et al., 2019)."""

import itertools
import statistics
from collections.abc import Iterator, Sequence

from tf_introvnmt.config.schema import BleuConfig
from tf_introvnmt.evaluation.metrics import References, bleu, settled

MAX_COMPARED = 32  # translations per sentence, since every ordered pair of them is scored


def diversity(
    translations: Sequence[Sequence[str]], references: References, config: BleuConfig
) -> dict[str, float]:
    """Measures two or more `translations` of each sentence.

    Returns:
        `multi_reference_bleu`, of every translation against all its sentence's references;
        `pairwise_bleu`, of every translation against each other one, so lower is more diverse;
        and `distinct`, the mean number of different translations per sentence, blank lines aside.
    """
    config = settled(config, references)  # so that the samples have no say in the tokenizer
    distinct_counts = [len(set(group)) for group in translations if any(group)]
    return {
        "multi_reference_bleu": _multi_reference_bleu(translations, references, config),
        "pairwise_bleu": _pairwise_bleu(translations, config),
        "distinct": statistics.fmean(distinct_counts or [0]),
    }


def _multi_reference_bleu(
    translations: Sequence[Sequence[str]], references: References, config: BleuConfig
) -> float:
    sentences = zip(translations, references, strict=True)
    repeated_references = (own_references for group, own_references in sentences for _ in group)
    return bleu(itertools.chain.from_iterable(translations), repeated_references, config)


def _pairwise_bleu(translations: Sequence[Sequence[str]], config: BleuConfig) -> float:
    hypotheses = (first for first, _ in _ordered_pairs(translations))
    references = ([second] for _, second in _ordered_pairs(translations))
    return bleu(hypotheses, references, config)


def _ordered_pairs(translations: Sequence[Sequence[str]]) -> Iterator[tuple[str, str]]:
    for group in translations:
        yield from itertools.permutations(group, 2)
