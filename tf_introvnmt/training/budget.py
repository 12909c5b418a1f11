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
from tf_introvnmt.report.findings import MAX_SENTENCES
from tf_introvnmt.storage.folders import (
    BEST,
    KEPT,
    REPORT,
    RESULTS,
    RUN,
    SUPERSEDED,
    VOCABULARIES,
    latest_stage,
    trained_stages,
)
from tf_introvnmt.storage.manifest import MANIFEST
from tf_introvnmt.storage.records import read_record
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.training.checkpoint import read_state, recover, replace_state
from tf_introvnmt.training.clock import MAX_RESERVED_SHARE, Clock

# Kept back from max_minutes for the export, the scores and the report, on two slow cores.
EXPORT_SECONDS = 30
REPORT_SECONDS_PER_STAGE = 5
SECONDS_PER_SCORED_SENTENCE = 0.012


class Continuation(NamedTuple):
    """The stage from which a run with more time goes on, and the state to go on from."""

    system: str
    state: StageState


def closing_seconds(config: Config, splits: Splits) -> float:
    """The time that the export, the final scores and the report are expected to take."""
    stages = len(stages_of(config))
    scored = len(splits.dev) + len(splits.test or ()) + stages * min(len(splits.dev), MAX_SENTENCES)
    return EXPORT_SECONDS + REPORT_SECONDS_PER_STAGE * stages + SECONDS_PER_SCORED_SENTENCE * scored


def use_added_time(run: Path, config: Config, clock: Clock) -> None:
    """If `config` gives `run` more time than it had, makes it a run that goes on with that time.

    The new budget is recorded only afterwards, so a process that is killed in here leaves a run
    that the same command takes up again.
    """
    if not _has_more_time(run, config):
        return
    if not (run / RESULTS).exists():
        for system in stages_of(config):
            recover(run / system)
    if (continuation := plan_continuation(run, config, clock)) is None:
        return
    system, state = continuation
    if read_state(run / system).finished:
        kept = _set_aside(run, list(stages_of(config)), system)
        note(
            f"The run has more time, so {system} goes on from step {state.step:,}. The models and "
            f"results that this replaces are kept in {kept}, which --model takes meanwhile."
        )
    replace_state(run / system, state)


def plan_continuation(run: Path, config: Config, clock: Clock) -> Continuation | None:
    """How `run` would use a larger budget. None if it has none, or no stage that time held back.

    It changes nothing, so a worker that is not the chief may ask too.

    Raises:
        UserError: The run is finished, and what was added is too little to go on with.
    """
    if not _has_more_time(run, config):
        return None
    stages = stages_of(config)
    states = {system: read_state(run / system) for system in stages}
    is_finished = (run / RESULTS).exists()
    in_progress = None if is_finished else latest_stage(run)
    held_back = [
        system
        for system, state in states.items()
        if _could_train_longer(state, stages[system]) and (state.finished or system == in_progress)
    ]
    # A model whose checkpoint is gone no longer tells how long it trained, so it is not replaced.
    untimed = [s for s in stages if (run / s / BEST).exists() and not states[s].step]
    if untimed:
        replaceable = list(stages)[list(stages).index(untimed[-1]) :]
        held_back = [system for system in held_back if system in replaceable]
    if not held_back:
        return None
    trained_stages(run)  # which refuses a run that has lost its newest model

    spent = seconds_spent(states)
    if is_finished:
        # Starting alone overruns a tiny budget. That must not eat the time that is now added.
        spent = min(spent, _recorded_seconds(run))
    left, trained = clock.left() - spent, _training_seconds(states)

    shortfalls = []
    for system in held_back:
        onward = list(stages)[list(stages).index(system) :]
        shares = sum(stages[each].share for each in onward)
        # `system` keeps its training. With the time that is left, that is shared out anew.
        available = left + trained[system]
        needed = shares * max(trained[each] / stages[each].share for each in onward)
        if available <= needed:
            shortfalls.append(needed - available)
            continue
        by_time = trained[system] / (available * stages[system].share / shares)
        by_steps = states[system].step / stages[system].steps
        state = dataclasses.replace(
            states[system],
            progress=min(states[system].progress, max(by_steps, by_time)),
            run_seconds=spent,
            stale_validations=0,  # the learning rate rises again, which costs BLEU for a while
            finished=False,
        )
        return Continuation(system, state)
    if is_finished:
        raise _too_little_time(run, config, min(shortfalls))
    return None  # it resumes where it stopped


def seconds_spent(states: Mapping[str, StageState]) -> float:
    """The run's time up to its newest checkpoint."""
    begun = [state for state in states.values() if state.step]
    return begun[-1].run_seconds if begun else 0.0


def _recorded_seconds(run: Path) -> float:
    return 60 * (read_record(run / RUN).config.max_minutes or math.inf)


def _has_more_time(run: Path, config: Config) -> bool:
    if latest_stage(run) is None:
        return False
    return 60 * (config.max_minutes or math.inf) > _recorded_seconds(run)


def _could_train_longer(state: StageState, stage: StageConfig) -> bool:
    """Whether the stage has a checkpoint, and neither its steps nor its patience ended it."""
    return 0 < state.step < stage.steps and state.stale_validations < stage.patience


def _training_seconds(states: Mapping[str, StageState]) -> dict[str, float]:
    """About how long each stage has spent on its steps.

    Checkpoints give two measures, and either can be far too high: the time since the stage before
    includes starting up, and the speed of the last steps may include a validation.
    """
    seconds, previous_end = {}, 0.0
    for system, state in states.items():
        seconds[system] = max(state.run_seconds - previous_end, 0.0)
        if speed := state.metrics.get("tokens_per_second"):
            seconds[system] = min(seconds[system], state.step * state.metrics["tokens"] / speed)
        previous_end = state.run_seconds or previous_end
    return seconds


def _set_aside(run: Path, systems: Sequence[str], reopened: str) -> Path:
    """Keeps all that going on from `reopened` would replace, in a new folder, which it gives."""
    folders = (run / SUPERSEDED / str(number) for number in itertools.count(1))
    kept = next(folder for folder in folders if not folder.exists())
    (kept / reopened).mkdir(parents=True)
    for name in MANIFEST, *VOCABULARIES, BEST:
        if (run / reopened / name).exists():
            shutil.copy2(run / reopened / name, kept / reopened)
    if (run / reopened / KEPT).exists():
        shutil.copytree(run / reopened / KEPT, kept / reopened / KEPT)
    # In this order, what remains is at every moment a run that has simply come less far.
    later = systems[systems.index(reopened) + 1 :]
    for name in REPORT, RESULTS, *reversed(later):
        if (run / name).exists():
            shutil.move(run / name, kept / name)
    return kept


def _too_little_time(run: Path, config: Config, shortfall_seconds: float) -> UserError:
    minutes = config.max_minutes or 0.0  # without a limit no time is ever short
    enough = math.floor(minutes + shortfall_seconds / 60 / (1 - MAX_RESERVED_SHARE)) + 1
    return UserError(
        f"The run in {run} ran out of time, but max_minutes={minutes:g} adds too little to train "
        f"it further, and it is unchanged. The budget is for the whole run: give "
        f"--max_minutes={enough} or more."
    )
