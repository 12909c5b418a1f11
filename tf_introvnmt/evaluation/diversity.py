"""The quality and the diversity of several translations a sentence (Shen et al., 2019)."""

import itertools
import statistics
from collections.abc import Sequence

from tf_introvnmt.config.schema import BleuConfig
from tf_introvnmt.evaluation.metrics import References, bleu, settled

MAX_COMPARED = 32  # translations a sentence, since every ordered pair of them is scored


def diversity(
    translations: Sequence[Sequence[str]], references: References, config: BleuConfig
) -> dict[str, float]:
    """Measures two or more `translations` of each sentence.

    Returns:
        `multi_reference_bleu`, of every translation against all its sentence's references;
        `pairwise_bleu`, of every translation against each other one, so lower is more diverse;
        and `distinct`, the mean number of different translations a sentence, blank lines aside.
    """
    config = settled(config, references)  # so that the samples have no say in the tokenizer
    counts = [len(set(group)) for group in translations if any(group)]
    repeated = (refs for group, refs in zip(translations, references, strict=True) for _ in group)
    one, other = itertools.tee(
        p for group in translations for p in itertools.permutations(group, 2)
    )
    return {
        "multi_reference_bleu": bleu(itertools.chain(*translations), repeated, config),
        "pairwise_bleu": bleu((a for a, _ in one), ([b] for _, b in other), config),
        "distinct": statistics.fmean(counts or [0]),
    }
