"""BLEU, chrF and TER, as sacreBLEU computes them.

A blank reference is no reference, and a sentence that has none is left out of every score. It is
for the caller to say so, once, with `check_references`.
"""

import itertools
import logging
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.base import Metric
from sacrebleu.significance import PairedTest

from tf_introvnmt.config.schema import BleuConfig
from tf_introvnmt.console import note
from tf_introvnmt.data.bleu_tokenizers import TOKENIZERS, Writing, check_installed, writing_of
from tf_introvnmt.data.corpus import without_blanks
from tf_introvnmt.errors import UserError

BOOTSTRAP_SAMPLES = 1000
BLEU_CHUNK = 1000  # sacreBLEU holds the n-grams of all the references that it is given at once
MAX_TER_WORDS = 250  # a line of this many takes TER seconds, and one of thousands takes hours

Scores = dict[str, dict[str, Any]]  # by metric: score, signature, perhaps interval and p_value
References = Sequence[Sequence[str]]  # one or more for each sentence
Systems = Sequence[Sequence[str]]  # each system's translations


def settled(config: BleuConfig, references: References) -> BleuConfig:
    """Gives `config` a tokenizer: its own, or else the one that suits all the `references`.

    Raises:
        UserError: The tokenizer is not installed.
    """
    check_installed(config.tokenize)
    if config.tokenize is not None:
        return config
    return config.model_copy(update={"tokenize": TOKENIZERS[_writing(references)]})


def bleu(
    translations: Iterable[str], references: Iterable[Sequence[str]], config: BleuConfig
) -> float:
    """Corpus BLEU. With a `settled` config, its memory does not grow with the corpus."""
    if config.tokenize is None:  # one choice must hold for all the chunks
        references = list(references)
        config = settled(config, references)
    metric = _bleu(config)
    groups = map(without_blanks, references)
    rows = ((text, group) for text, group in zip(translations, groups, strict=True) if group)
    matching_ngrams = np.zeros(metric.max_ngram_order, int)
    all_ngrams = np.zeros(metric.max_ngram_order, int)
    translation_length = reference_length = 0
    while chunk := list(itertools.islice(rows, BLEU_CHUNK)):
        chunk_translations, chunk_references = zip(*chunk, strict=True)
        part = metric.corpus_score(chunk_translations, _streams(chunk_references))
        matching_ngrams += part.counts
        all_ngrams += part.totals
        translation_length += part.sys_len
        reference_length += part.ref_len
    whole = BLEU.compute_bleu(
        matching_ngrams.tolist(),
        all_ngrams.tolist(),
        translation_length,
        reference_length,
        metric.smooth_method,
    )
    return float(whole.score)


def corpus_scores(
    translations: Sequence[str], references: References, config: BleuConfig
) -> Scores:
    """Computes BLEU and chrF, which take little time whatever the text."""
    (translations,), references = _referenced([translations], references)
    return _scores(_quick_metrics(config, references), translations)


def compare(systems: Systems, references: References, config: BleuConfig) -> list[Scores]:
    """Scores each system, and tests all but the first against it by paired bootstrap."""
    systems, references = _referenced(systems, references)
    metrics = _quick_metrics(config, references)
    if ter := _ter(systems, references):
        metrics["TER"] = ter
    if len(systems) == 1:
        return [_scores(metrics, systems[0])]
    return _bootstrap(metrics, systems)


def intervals(systems: Systems, references: References, config: BleuConfig) -> list[Scores]:
    """Does as `compare` without TER, and adds half the width of each score's 95% `interval`."""
    systems, references = _referenced(systems, references)
    return _bootstrap(_quick_metrics(config, references), systems)


def _referenced(systems: Systems, references: References) -> tuple[Systems, References]:
    """Drops every blank reference, and then the sentences that have no reference left."""
    groups = [without_blanks(group) for group in references]
    if not any(groups):
        raise UserError("Every reference is blank, so nothing can be scored. Give translations.")
    kept_systems = [
        [text for text, group in zip(system, groups, strict=True) if group] for system in systems
    ]
    return kept_systems, [group for group in groups if group]


def _writing(references: References) -> Writing:
    return writing_of(without_blanks(itertools.chain.from_iterable(references)))


def _ter(systems: Systems, references: References) -> TER | None:
    """TER for these texts or, with a note, None where it would be meaningless or take hours."""
    writing = _writing(references)
    if writing is Writing.UNSPACED:
        # Its support for Asian text splits Chinese characters alone, and no kana or Thai.
        note("TER is left out, as it counts words, and the references have hardly any spaces.")
        return None
    is_chinese = writing is Writing.CHINESE
    options = {"normalized": is_chinese, "asian_support": is_chinese}
    tokenize = TER(**options).tokenizer
    lines = itertools.chain(*references, *systems)
    if any(len(tokenize(line).split()) > MAX_TER_WORDS for line in lines):
        unit = "Chinese characters or words" if is_chinese else "words"
        note(f"TER is left out, as a line has over {MAX_TER_WORDS} {unit}. Split it to get TER.")
        return None
    return TER(references=_streams(references), **options)


def _bootstrap(metrics: dict[str, Metric], systems: Systems) -> list[Scores]:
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


def _bleu(config: BleuConfig, references: References | None = None) -> BLEU:
    return BLEU(
        lowercase=config.lowercase,
        tokenize=config.tokenize,
        force=True,  # which only stops a warning about tokenized text, as Multi30k is by design
        references=None if references is None else _streams(references),
    )


def _quick_metrics(config: BleuConfig, references: References) -> dict[str, Metric]:
    return {
        "BLEU": _bleu(settled(config, references), references),
        "chrF": CHRF(references=_streams(references)),
    }


def _scores(metrics: dict[str, Metric], translations: Sequence[str]) -> Scores:
    return {
        name: {
            "score": metric.corpus_score(translations, None).score,
            "signature": str(metric.get_signature()),
        }
        for name, metric in metrics.items()
    }
