"""BLEU, chrF and TER, as sacreBLEU computes them."""

import logging
from collections.abc import Sequence
from typing import Any

from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from tf_introvnmt.config import BleuConfig

BOOTSTRAP_SAMPLES = 1000

Scores = dict[str, dict[str, Any]]  # by metric: its score and signature, and perhaps a p_value


def bleu(translations: Sequence[str], references: Sequence[str], config: BleuConfig) -> float:
    return float(_bleu(config).corpus_score(translations, [references]).score)


def corpus_scores(
    translations: Sequence[str], references: Sequence[str], config: BleuConfig
) -> Scores:
    return {
        name: {
            "score": metric.corpus_score(translations, [references]).score,
            "signature": str(metric.get_signature()),
        }
        for name, metric in _metrics(config, references).items()
    }


def compare(
    systems: Sequence[Sequence[str]], references: Sequence[str], config: BleuConfig
) -> list[Scores]:
    """Each system's scores and, for all but the first, a paired bootstrap test against it."""
    if len(systems) == 1:
        return [corpus_scores(systems[0], references, config)]
    logging.getLogger("sacrebleu").setLevel(logging.WARNING)
    metrics = _metrics(config, references)
    named = [(str(number), system) for number, system in enumerate(systems)]
    signatures, results = PairedTest(named, metrics, None, "bs", BOOTSTRAP_SAMPLES)()
    scores: list[Scores] = [{} for _ in systems]
    for name, (key, signature) in zip(metrics, signatures.items(), strict=True):
        for system, result in zip(scores, results[key], strict=True):
            system[name] = {"score": result.score, "signature": str(signature)}
            if result.p_value is not None:
                system[name]["p_value"] = float(result.p_value)
    return scores


def _bleu(config: BleuConfig, **kwargs: Any) -> BLEU:
    # `force` only stops sacreBLEU's warning about tokenized text, which Multi30k is by design.
    return BLEU(lowercase=config.lowercase, tokenize=config.tokenize, force=True, **kwargs)


def _metrics(config: BleuConfig, references: Sequence[str]) -> dict[str, Any]:
    return {
        "BLEU": _bleu(config, references=[references]),
        "chrF": CHRF(references=[references]),
        "TER": TER(references=[references]),
    }
