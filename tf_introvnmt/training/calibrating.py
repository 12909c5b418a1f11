"""Gives a stage its judge: at the end of a run, or at any later time."""

from collections.abc import Iterable
from pathlib import Path

from tf_introvnmt.config.schema import Config, TextConfig
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.corpus import Corpus, Splits, evenly_spaced
from tf_introvnmt.data.readers.reading import Pair
from tf_introvnmt.data.run_languages import language_codes
from tf_introvnmt.data.sampling import clean_sample
from tf_introvnmt.data.selection import Selection
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.folders import JUDGE
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.vocabulary import Vocabularies

MIN_DEV_PAIRS = 20
MAX_DEV_PAIRS = 600
LEAST_USEFUL_AUC = 0.75
MAX_TRAINING_PAIRS = 60_000  # more than E's verdicts have time to learn from

Ids = tuple[list[int], list[int]]


def calibrated_pairs(config: Config) -> int:
    """The most dev pairs that the judge of a run with this config is fitted on."""
    most = config.training.validation_sentences or MAX_DEV_PAIRS
    return min(max(most, MIN_DEV_PAIRS), MAX_DEV_PAIRS)


def pairs_to_fit_on(dev: Corpus, config: Config) -> list[Pair]:
    """A dev set held out from a crawl has copies, which would pass for sound translations."""
    distinct = dict.fromkeys(dev.all_pairs())
    sound = [pair for pair in distinct if pair[0].lower().split() != pair[1].lower().split()]
    return evenly_spaced(sound, calibrated_pairs(config))


def calibrate_stage(
    stage: Path, splits: Splits, config: Config, with_verdicts: bool = True
) -> None:
    """Trains E's verdicts on the training set, fits the judge on the dev set, and stores it.

    A judge that is not `with_verdicts` shows what they add.

    Raises:
        UserError: There are too few pairs, the model has diverged, or a poor judge would replace
            another. Nothing is changed then.
    """
    from tf_introvnmt.quality.fitting import fit_judge
    from tf_introvnmt.storage.judges import save_judge
    from tf_introvnmt.storage.stages import load_stage

    model, vocabularies, manifest = load_stage(stage)
    is_reverse = manifest.is_reverse(language_codes(config.data))
    if is_reverse:
        vocabularies = vocabularies.reversed()
    dev = _as_ids(pairs_to_fit_on(splits.dev, config), vocabularies, manifest)
    training = _as_ids(clean_sample(splits.train, MAX_TRAINING_PAIRS), vocabularies, manifest)
    if min(len(dev), len(training)) < MIN_DEV_PAIRS:
        raise UserError(
            f"A judge needs {MIN_DEV_PAIRS} different dev pairs and as many training pairs, that "
            f"are no copies and not too long, and there are {len(dev):,} and {len(training):,}. "
            "Give 'introvnmt calibrate' more, with --corpus and --dev_corpus."
        )
    note(f"Fitting the judge on {len(training):,} training pairs and {len(dev):,} dev pairs.")
    judge = fit_judge(model, vocabularies, training, dev, config.seed, with_verdicts)
    _report_fit(judge.weights.auc or 0.0, replaces_one=(stage / JUDGE).exists())
    save_judge(stage, judge.reversed() if is_reverse else judge)


def _report_fit(auc: float, replaces_one: bool) -> None:
    fit = f"The judge tells those dev pairs from faulty versions of them with an AUC of {auc:.2f}."
    doubt = "Check that the dev pairs are sound, and that the model can translate them."
    if auc >= LEAST_USEFUL_AUC:
        note(fit)
    elif replaces_one:
        raise UserError(f"{fit} That is too low to replace the judge that the model has. {doubt}")
    else:
        warn(f"{fit} That is little better than a guess. {doubt}")


def _as_ids(pairs: Iterable[Pair], vocabularies: Vocabularies, manifest: Manifest) -> list[Ids]:
    """Those of the `pairs` that the model could have been trained on."""
    limits = TextConfig(max_length=manifest.max_length, target_unit=manifest.target_unit)
    chunks = Selection(limits, vocabularies, manifest.text.cleaning).chunks(pairs)
    return [ids for chunk in chunks for ids in zip(chunk.source_ids, chunk.target_ids, strict=True)]
