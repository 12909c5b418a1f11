"""Sets a stage's trainer to go on from its checkpoint, or to start from the model before it."""

from pathlib import Path

from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.console import note
from tf_introvnmt.models.weights import WeightMismatchError, variables_of, warm_start
from tf_introvnmt.storage.folders import LAST, find_stage
from tf_introvnmt.storage.formats import damaged
from tf_introvnmt.storage.migrations import upgraded_checkpoint, upgraded_names
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.storage.stages import load_weights
from tf_introvnmt.training.checkpoint import read_state, read_trainer_state
from tf_introvnmt.training.context import RunContext
from tf_introvnmt.training.freezing import warn_of_frozen_new_parts
from tf_introvnmt.training.trainer import Trainer


def start_or_resume(run: RunContext, stage: str, trainer: Trainer) -> StageState:
    """Gives the state that the stage goes on from."""
    state = read_state(run.folder / stage)
    if state.step > 0:
        resume(run.folder / stage, trainer)
        note(f"{stage}: resuming at step {state.step:,}.")
    elif earlier := earlier_stages(run, stage):
        before = read_state(earlier[-1])
        state.steps_before = before.steps_before + before.step
        warm_start(trainer.model, load_weights(earlier[-1]))
    elif run.config.init_from is not None:
        initial = load_weights(find_stage(run.config.init_from))
        warm_start(trainer.model, initial)
        warn_of_frozen_new_parts(trainer.model, initial)
    return state


def resume(stage: Path, trainer: Trainer) -> None:
    stored = upgraded_names(read_trainer_state(stage), variables_of(trainer.model))
    try:
        trainer.restore(upgraded_checkpoint(stored, trainer.config.training.accumulate))
    except WeightMismatchError as error:
        raise damaged(stage / LAST, f"its weights do not fit the run's config: {error}") from None


def earlier_stages(run: RunContext, stage: str) -> list[Path]:
    """The folders of the run's stages before that one."""
    stages = list(stages_of(run.config))
    return [run.folder / name for name in stages[: stages.index(stage)]]
