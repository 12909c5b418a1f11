"""BLEU, chrF and TER, as sacreBLEU computes them."""

import itertools
import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from tf_introvnmt.config import BleuConfig
from tf_introvnmt.console import note

BOOTSTRAP_SAMPLES = 1000
BLEU_CHUNK = 1000  # sacreBLEU holds the n-grams of all the references that it is given at once
MAX_TER_WORDS = 250  # a line of this many takes TER seconds, and one of thousands takes hours

Scores = dict[str, dict[str, Any]]  # by metric: score, signature, perhaps interval and p_value
References = Sequence[Sequence[str]]  # one or more for each sentence


def bleu(
    translations: Iterable[str], references: Iterable[Sequence[str]], config: BleuConfig
) -> float:
    """Corpus BLEU, in memory that does not grow with the corpus."""
    metric, rows = _bleu(config), zip(translations, references, strict=True)
    ngrams, lengths = np.zeros([2, metric.max_ngram_order], int), np.zeros(2, int)
    while chunk := list(itertools.islice(rows, BLEU_CHUNK)):
        texts, groups = zip(*chunk, strict=True)
        part = metric.corpus_score(texts, _streams(groups))
        ngrams += part.counts, part.totals
        lengths += part.sys_len, part.ref_len
    return float(BLEU.compute_bleu(*ngrams.tolist(), *lengths.tolist(), metric.smooth_method).score)


def corpus_scores(
    translations: Sequence[str], references: References, config: BleuConfig
) -> Scores:
    """BLEU and chrF, which take little time whatever the text."""
    return _scores(_quick_metrics(config, references), translations)


def compare(
    systems: Sequence[Sequence[str]], references: References, config: BleuConfig
) -> list[Scores]:
    """Each system's scores and, for all but the first, a paired bootstrap test against it."""
    metrics = _quick_metrics(config, references)
    if all(len(line.split()) <= MAX_TER_WORDS for line in itertools.chain(*references, *systems)):
        metrics["TER"] = TER(references=_streams(references))
    else:
        note(f"TER is left out, as a line has over {MAX_TER_WORDS} words. Split it to get TER.")
    if len(systems) == 1:
        return [_scores(metrics, systems[0])]
    return _bootstrap(metrics, systems)


def intervals(
    systems: Sequence[Sequence[str]], references: References, config: BleuConfig
) -> list[Scores]:
    """`compare` without TER, and with half the width of each score's 95% `interval`."""
    return _bootstrap(_quick_metrics(config, references), systems)


def _bootstrap(metrics: dict[str, Any], systems: Sequence[Sequence[str]]) -> list[Scores]:
    logging.getLogger("sacrebleu").setLevel(logging.WARNING)
    named = [(str(number), system) for number, system in enumerate(systems)]
    signatures, results = PairedTest(named, metrics, None, "bs", BOOTSTRAP_SAMPLES)()
    scores: list[Scores] = [{} for _ in systems]
    for name, (key, signature) in zip(metrics, signatures.items(), strict=True):
        for system, result in zip(scores, results[key], strict=True):
            system[name] = {"score": result.score, "signature": str(signature)}
            system[name]["interval"] = float(result.ci)
            if result.p_value is not None:
                # sacreBLEU gives two identical systems its smallest p-value.
                is_tie = result.score == results[key][0].score
                system[name]["p_value"] = 1.0 if is_tie else float(result.p_value)
    return scores


def _streams(references: References) -> list[tuple[str | None, ...]]:
    """sacreBLEU's layout: the n-th references of all sentences, with None where there is none."""
    return list(itertools.zip_longest(*references))


def _bleu(config: BleuConfig, **kwargs: Any) -> BLEU:
    # `force` only stops sacreBLEU's warning about tokenized text, which Multi30k is by design.
    return BLEU(lowercase=config.lowercase, tokenize=config.tokenize, force=True, **kwargs)


def _quick_metrics(config: BleuConfig, references: References) -> dict[str, Any]:
    return {
        "BLEU": _bleu(config, references=_streams(references)),
        "chrF": CHRF(references=_streams(references)),
    }


def _scores(metrics: dict[str, Any], translations: Sequence[str]) -> Scores:
    return {
        name: {
            "score": metric.corpus_score(translations, None).score,
            "signature": str(metric.get_signature()),
        }
        for name, metric in metrics.items()
    }
