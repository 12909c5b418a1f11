"""last.npz: all that is needed to go on with a stage as if it had never stopped."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tf_introvnmt.console import warn
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.folders import KEPT, LAST, PREVIOUS, kept_checkpoints
from tf_introvnmt.storage.stage_state import STATE, StageState

Arrays = Mapping[str, np.ndarray]


def save_checkpoint(stage: Path, trainer_state: Arrays, state: StageState) -> None:
    """Writes one file, so that the weights, the optimizers and the state are of the same step."""
    save_arrays(stage / LAST, {**trainer_state, **state.as_arrays()}, old_to=stage / PREVIOUS)


def read_trainer_state(stage: Path) -> Arrays:
    """The last checkpoint's weights, averages and optimizers, as they were stored."""
    arrays = load_arrays(stage / LAST)
    del arrays[STATE]
    return arrays


def read_state(stage: Path) -> StageState:
    """How far the stage in that folder has come. Without a checkpoint it has not begun."""
    return StageState.read(stage / LAST) if (stage / LAST).exists() else StageState()


def replace_state(stage: Path, state: StageState) -> None:
    """Gives the last checkpoint another state of the same step."""
    save_arrays(stage / LAST, load_arrays(stage / LAST) | state.as_arrays())


def keep_for_averaging(stage: Path, weights: Arrays, step: int, most: int) -> None:
    """Keeps the weights of a validation, and deletes all but the `most` newest that are kept."""
    (stage / KEPT).mkdir(exist_ok=True)
    save_arrays(stage / KEPT / f"{step}.npz", weights)
    for path in kept_checkpoints(stage)[:-most]:
        path.unlink()


def recover(stage: Path) -> None:
    """If the last checkpoint is missing or damaged, puts the one before it in its place."""
    if not (stage / PREVIOUS).exists():
        return
    try:
        _verified_state(stage / LAST)
    except UserError:
        step = _verified_state(stage / PREVIOUS).step
        (stage / PREVIOUS).replace(stage / LAST)
        warn(f"{stage / LAST} was missing or damaged. Going back to the one of step {step:,}.")


def _verified_state(checkpoint: Path) -> StageState:
    load_arrays(checkpoint)  # which compares every array with its checksum
    return StageState.read(checkpoint)
