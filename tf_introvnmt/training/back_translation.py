"""Back-translation (Sennrich et al., 2016): a backward model gives monolingual targets a source."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.config.dotted_keys import flatten, nest
from tf_introvnmt.config.loading import config_of
from tf_introvnmt.config.schema import Config, DataConfig, stages_of
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.cached_corpus import cache_corpus
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.run_languages import bleu_settings, language_codes
from tf_introvnmt.data.synthetic_pairs import SyntheticPairs
from tf_introvnmt.errors import UserError
from tf_introvnmt.serving.loading import load_translator
from tf_introvnmt.storage.folders import JUDGE, RUN, latest_stage
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.records import read_record, write_record
from tf_introvnmt.training.budget import closing_seconds, seconds_spent
from tf_introvnmt.training.calibrating import calibrate_stage
from tf_introvnmt.training.choices import with_chosen_settings
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.cluster import this_task
from tf_introvnmt.training.cost import overhead_seconds
from tf_introvnmt.training.directions import check_directions
from tf_introvnmt.training.pair_writer import PairWriter
from tf_introvnmt.training.resumption import read_states, recover_checkpoints
from tf_introvnmt.training.stage_choices import Settings

TRAINING_SHARE = 2 / 3  # of `back_translation.share`; the rest is for its judge and for translating
MIN_TRAINING_MINUTES = 1  # that must be left for the run's own stages


class BackwardRun(NamedTuple):
    config: Config
    splits: Splits
    folder: Path

    def seconds_spent(self) -> float:
        recover_checkpoints(self.config, self.folder)
        return seconds_spent(read_states(self.config, self.folder))


def check_can_back_translate(config: Config, initial: Manifest | None) -> None:
    if config.data.monolingual is None:
        return
    if this_task().total > 1:
        raise UserError(
            "data.monolingual works on one machine only. Train there, or add the pairs that such "
            "a run has written to the corpus of this one."
        )
    try:
        check_directions(_backward_config(config), initial)
    except UserError as error:
        raise UserError(f"For data.monolingual, init_from learns both ways. {error}") from None


def check_has_time(config: Config, splits: Splits) -> None:
    """Refuses a budget that back-translation and the run's fixed costs would use up."""
    fixed_seconds = closing_seconds(config, splits) + overhead_seconds(config, [*stages_of(config)])
    own_share = 1 - config.back_translation.share
    least = math.ceil((fixed_seconds / 60 + MIN_TRAINING_MINUTES) / own_share)
    if config.max_minutes is not None and config.max_minutes < least:
        raise UserError(
            f"max_minutes={config.max_minutes:g} would leave no time to train after "
            f"back-translating. Give --max_minutes={least} or more, or no monolingual text."
        )


def backward_run(
    config: Config, given: Settings | None, splits: Splits, folder: Path
) -> BackwardRun:
    """The run's first stage the other way round. An initial model learns that beside its own.

    Where all but the `given` settings were chosen, they are chosen again for its smaller corpus.
    """
    if config.init_from is None:
        splits = _exchanged(splits)
    own = _backward_config(config)
    if latest_stage(folder):
        own = read_record(folder / RUN).config.model_copy(update={"max_minutes": own.max_minutes})
    else:
        if given is not None:
            note("The backward model has settings of its own.")
            own = with_chosen_settings(own, given, splits)
        folder.mkdir(exist_ok=True)
        write_record(folder / RUN, own, splits)
    return BackwardRun(own, splits, folder)


def _exchanged(splits: Splits) -> Splits:
    cached = cache_corpus(
        lambda: ((target, source) for source, target in splits.train.pairs()),
        key=("exchanged", splits.train.fingerprint()),
    )
    return Splits(cached.train, splits.dev.referenced().reversed(), None)


def _backward_config(config: Config) -> Config:
    codes = language_codes(config.data)
    changes: dict[str, object] = {"system": next(iter(stages_of(config))), "first_stage": None}
    if config.max_minutes:
        changes["max_minutes"] = config.max_minutes * config.back_translation.share * TRAINING_SHARE
    if config.init_from is not None:
        changes |= {"training.both_directions": True, "training.freeze": ()}
    else:
        codes = (codes[1], codes[0]) if codes else None
        is_tokenized = bleu_settings(config).tokenize == "none"
        changes["training.both_directions"] = False
        changes["bleu.tokenize"] = "none" if is_tokenized else None
    settings = nest(flatten(config.model_dump()) | changes)
    return config_of(settings | {"data": DataConfig(langs=codes).model_dump()})


def translate_back(
    lines: Iterable[str], backward: BackwardRun, into: SyntheticPairs, clock: Clock
) -> None:
    """Translates and judges the `lines` that are not yet `into` the file, while there is time."""
    stage = backward.folder / backward.config.system
    _fit_judge(stage, backward)
    translator = load_translator(stage)
    if translator.manifest.has_both_directions:
        translator = translator.reversed()
    # Greedy search is several times as fast, and a source need not be the best there is.
    writer = PairWriter(
        translator, is_judged=(stage / JUDGE).exists(), beam_size=1, writes="source"
    )
    if not writer.write(lines, into, clock):
        note(
            f"The time for back-translation has run out after {into.progress.lines:,} lines. "
            "For more, give a new run more time or a larger back_translation.share."
        )


def time_for_back_translation(config: Config, clock: Clock) -> Clock:
    """A clock that shows the run's time, and runs out once back-translation has had its share."""
    own = Clock((config.max_minutes or math.inf) * config.back_translation.share)
    own.add(clock.elapsed())
    return own


def _fit_judge(stage: Path, backward: BackwardRun) -> None:
    if (stage / JUDGE).exists():
        return
    try:
        calibrate_stage(stage, backward.splits, backward.config)
    except UserError as error:
        warn(f"The backward model has no judge, so none of its pairs is dropped. {error}")
