"""`max_minutes`: what is kept back from it, and how a run goes on when it is raised.

A stage starts from the model of the stage before it. So more training for one stage means that
the later ones are trained afresh, and that is done only if there is time to do them no worse.
"""

import dataclasses
import itertools
import math
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.config.stages import StageConfig
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.errors import UserError
from tf_introvnmt.report.findings import reported_sentences
from tf_introvnmt.storage.folders import (
    BEST,
    KEPT,
    REPORT,
    RESULTS,
    RUN,
    SUPERSEDED,
    latest_stage,
    model_files,
    trained_stages,
)
from tf_introvnmt.storage.records import read_record
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.training.calibrating import calibrated_pairs
from tf_introvnmt.training.checkpoint import read_state, recover, replace_state
from tf_introvnmt.training.clock import MAX_RESERVED_SHARE, Clock
from tf_introvnmt.training.cost import overhead_seconds, slowness, unreported_stages

# Kept back from max_minutes for all that follows training, on two slow cores.
JUDGE_SECONDS = 15
SECONDS_PER_CALIBRATED_PAIR = 0.025
EXPORT_SECONDS = 30
REPORT_SECONDS_PER_STAGE = 5
SECONDS_PER_SCORED_SENTENCE = 0.012


class Continuation(NamedTuple):
    """The stage from which a run with more time goes on, and the state to go on from."""

    stage: str
    state: StageState


def closing_seconds(config: Config, splits: Splits) -> float:
    """The time that the judge, the export, the final scores and the report are expected to take."""
    stages = len(stages_of(config)) - len(unreported_stages(config))
    stages += config.init_from is not None
    scored_for_results = len(splits.dev) + len(splits.test or ())
    reported = min(len(splits.dev), reported_sentences(config.training.validation_sentences))
    scored = scored_for_results + stages * reported
    usual_seconds = REPORT_SECONDS_PER_STAGE * stages + SECONDS_PER_SCORED_SENTENCE * scored
    directions = 2 if config.training.both_directions else 1
    seconds = directions * EXPORT_SECONDS + slowness(config) * usual_seconds
    if config.parts().has_z:
        calibrated = min(len(splits.dev), calibrated_pairs(config))
        usual_seconds = directions * SECONDS_PER_CALIBRATED_PAIR * calibrated
        seconds += JUDGE_SECONDS + slowness(config) * usual_seconds
    return seconds


def use_added_time(run: Path, config: Config, clock: Clock) -> None:
    """If `config` gives `run` more time than it had, makes it a run that goes on with that time.

    The new budget is recorded only afterwards, so a process that is killed in here leaves a run
    that the same command takes up again.
    """
    if not _has_more_time(run, config):
        return
    if not (run / RESULTS).exists():
        for stage in stages_of(config):
            recover(run / stage)
    continuation = plan_continuation(run, config, clock)
    if continuation is None:
        return
    stage, state = continuation
    if read_state(run / stage).finished:
        kept = _set_aside(run, list(stages_of(config)), stage)
        note(
            f"The run has more time, so {stage} goes on from step {state.step:,}. The models and "
            f"results that this replaces are kept in {kept}, which --model takes meanwhile."
        )
    replace_state(run / stage, state)


def plan_continuation(run: Path, config: Config, clock: Clock) -> Continuation | None:
    """Chooses the earliest stage that the clock cut short, and that the added time suffices for.

    It changes nothing, so a worker that is not the chief may ask too.

    Returns:
        None if the budget has not grown, or if the run should simply resume where it stopped.

    Raises:
        UserError: The run is finished, and what was added is too little to go on with.
    """
    if not _has_more_time(run, config):
        return None
    settings = stages_of(config)
    states = {stage: read_state(run / stage) for stage in settings}
    candidates = _stages_cut_short(run, settings, states)
    if not candidates:
        return None
    trained_stages(run)  # which refuses a run that has lost its newest model

    is_finished = (run / RESULTS).exists()
    spent = seconds_spent(states)
    if is_finished:
        # Starting alone overruns a tiny budget. That must not eat the time that is now added.
        spent = min(spent, _recorded_seconds(run))
    seconds_left = clock.left() - spent
    seconds_trained = _training_seconds(states)

    all_shares = sum(each.share for each in settings.values())
    shortfalls = []
    for stage in candidates:
        shares = {each: settings[each].share for each in _from(stage, list(settings))}
        total_share = sum(shares.values())
        # This stage keeps its training. That and the time that is left are shared out anew.
        available = seconds_left + seconds_trained[stage] - overhead_seconds(config, list(shares))
        # No stage may get less time than it has had. A short one may have had many times its share,
        # which the others had left, and it has no claim to that.
        as_whole_run = max(seconds_trained[each] / shares[each] for each in shares)
        needed = total_share * min(as_whole_run, max(spent, _recorded_seconds(run)) / all_shares)
        if available <= needed:
            shortfalls.append(needed - available)
            if states[stage].step < settings[stage].warmup_steps:
                break  # it has hardly begun to learn, so more time for a later stage is wasted
            if all(settings[each].trains_only_z for each in list(shares)[1:]):
                break  # the later stages could not make it translate any better
            continue
        allotted = available * shares[stage] / total_share
        progress_by_time = seconds_trained[stage] / allotted
        progress_by_steps = states[stage].step / settings[stage].steps
        progress = max(progress_by_time, progress_by_steps)
        return Continuation(stage, _reopened(states[stage], progress, spent))
    if is_finished:
        raise _too_little_time(run, config, min(shortfalls))
    return None


def seconds_spent(states: Mapping[str, StageState]) -> float:
    """The time that the run had taken when it saved its newest checkpoint."""
    started = [state for state in states.values() if state.step]
    return started[-1].run_seconds if started else 0.0


def _recorded_seconds(run: Path) -> float:
    """The budget that the run was last given."""
    return 60 * (read_record(run / RUN).config.max_minutes or math.inf)


def _has_more_time(run: Path, config: Config) -> bool:
    if latest_stage(run) is None:
        return False
    return 60 * (config.max_minutes or math.inf) > _recorded_seconds(run)


def _stages_cut_short(
    run: Path, settings: Mapping[str, StageConfig], states: Mapping[str, StageState]
) -> list[str]:
    """The stages that more time would train further, in the order of training."""
    stages = list(settings)
    # A model whose checkpoint is gone no longer tells how long it trained, so it is not replaced.
    untimed = [each for each in stages if (run / each / BEST).exists() and not states[each].step]
    if untimed:
        stages = _from(untimed[-1], stages)
    in_progress = None if (run / RESULTS).exists() else latest_stage(run)
    return [
        stage
        for stage in stages
        if _has_steps_and_patience_left(states[stage], settings[stage])
        and (_ran_to_its_end(states[stage]) if states[stage].finished else stage == in_progress)
    ]


def _has_steps_and_patience_left(state: StageState, settings: StageConfig) -> bool:
    return 0 < state.step < settings.steps and state.stale_validations < settings.patience


def _ran_to_its_end(state: StageState) -> bool:
    """A stage that a callback stopped has not, and more time is no reason to undo that."""
    return state.progress == 1


def _from(first: str, stages: Sequence[str]) -> list[str]:
    """The stage `first`, and those after it."""
    return list(stages[stages.index(first) :])


def _reopened(state: StageState, progress: float, run_seconds: float) -> StageState:
    return dataclasses.replace(
        state,
        progress=min(state.progress, progress),
        run_seconds=run_seconds,
        stale_validations=0,  # the learning rate rises again, which costs BLEU for a while
        finished=False,
    )


def _training_seconds(states: Mapping[str, StageState]) -> dict[str, float]:
    """Estimates how long each stage has spent on its steps.

    Checkpoints give two measures, and either can be far too high: the time since the stage before
    includes starting up, and the speed of the last steps may include a validation.
    """
    seconds = {}
    previous_end = 0.0
    for stage, state in states.items():
        seconds[stage] = max(state.run_seconds - previous_end, 0.0)
        if tokens_per_second := state.metrics.get("tokens_per_second"):
            tokens = state.step * state.metrics["tokens"]
            seconds[stage] = min(seconds[stage], tokens / tokens_per_second)
        previous_end = state.run_seconds or previous_end
    return seconds


def _set_aside(run: Path, stages: Sequence[str], reopened: str) -> Path:
    """Keeps all that going on from `reopened` would replace in a new folder, and gives that."""
    folders = (run / SUPERSEDED / str(number) for number in itertools.count(1))
    kept = next(folder for folder in folders if not folder.exists())
    (kept / reopened).mkdir(parents=True)
    for path in model_files(run / reopened):
        shutil.copy2(path, kept / reopened)
    if (run / reopened / KEPT).exists():
        shutil.copytree(run / reopened / KEPT, kept / reopened / KEPT)
    # In this order, what remains is at every moment a run that has simply come less far.
    later_stages = _from(reopened, stages)[1:]
    for name in REPORT, RESULTS, *reversed(later_stages):
        if (run / name).exists():
            shutil.move(run / name, kept / name)
    return kept


def _too_little_time(run: Path, config: Config, shortfall_seconds: float) -> UserError:
    minutes = config.max_minutes or 0.0  # without a limit no time is ever short
    minutes_to_add = shortfall_seconds / 60 / (1 - MAX_RESERVED_SHARE)  # some may be kept back
    enough = math.floor(minutes + minutes_to_add) + 1
    return UserError(
        f"The run in {run} ran out of time, but max_minutes={minutes:g} adds too little to train "
        f"it further, and it is unchanged. The budget is for the whole run: give "
        f"--max_minutes={enough} or more."
    )
