"""Where a run goes on from."""

from collections.abc import Mapping
from pathlib import Path

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.folders import latest_stage
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.training.budget import seconds_spent
from tf_introvnmt.training.checkpoint import read_state, recover
from tf_introvnmt.training.clock import Clock


def recover_checkpoints(config: Config, run: Path) -> None:
    for stage in stages_of(config):
        recover(run / stage)


def read_states(config: Config, run: Path) -> dict[str, StageState]:
    return {stage: read_state(run / stage) for stage in stages_of(config)}


def pending_stages(
    config: Config, run: Path, states: Mapping[str, StageState], clock: Clock
) -> list[str]:
    """The stages that are still to be trained. The time that the run has had goes on the `clock`.

    Raises:
        UserError: There are some, and no time is left for them.
    """
    spent = seconds_spent(states)
    clock.add(spent)
    stages = list(states)
    latest = latest_stage(run)
    # Stages before the latest are over, even if they have since been deleted to save space.
    first = stages.index(latest) if latest else 0
    pending = [stage for stage in stages[first:] if not states[stage].finished]
    # A late run is in the time that was kept back for its end. It must still be able to resume.
    is_spent = config.max_minutes is not None and spent >= 60 * config.max_minutes
    if pending and latest and is_spent:
        raise UserError(
            f"The run in {run} has already taken {spent / 60:.1f} minutes, which "
            f"leaves none of max_minutes={config.max_minutes:g} to train in. The budget is for "
            "the whole run: give a larger --max_minutes."
        )
    return pending
