"""last.npz: all that is needed to go on with a stage as if it had never stopped."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tf_introvnmt.console import warn
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.folders import KEPT, LAST, PREVIOUS, kept_checkpoints
from tf_introvnmt.storage.manifest import damaged

if TYPE_CHECKING:  # a checkpoint's state is read without TensorFlow
    from tf_introvnmt.models.model import Weights
    from tf_introvnmt.training.trainer import Trainer


@dataclasses.dataclass
class StageState:
    step: int = 0  # also fixes the position in the data and all randomness
    steps_before: int = 0  # in the run's earlier stages
    progress: float = 0.0
    run_seconds: float = 0.0
    best_bleu: float | None = None
    best_step: int = 0
    stale_validations: int = 0
    skipped_updates: int = 0
    finished: bool = False
    metrics: dict[str, float] = dataclasses.field(default_factory=dict)  # the last logged means

    def summary(self) -> dict[str, Any]:
        return {
            "steps": self.step,
            "best_step": self.best_step,
            "greedy_dev_bleu": self.best_bleu,
            "skipped_updates": self.skipped_updates,
            "last_metrics": self.metrics,
        }


def save_checkpoint(folder: Path, trainer: "Trainer", state: StageState) -> None:
    # One file, so that the weights, the optimizers and the state are always of the same step.
    arrays = trainer.model.named_weights()
    arrays |= {name: variable.numpy() for name, variable in trainer.state().items()}
    save_arrays(folder / LAST, arrays | _as_arrays(state), old_to=folder / PREVIOUS)


def replace_state(folder: Path, state: StageState) -> None:
    """Gives the last checkpoint another state of the same step."""
    save_arrays(folder / LAST, load_arrays(folder / LAST) | _as_arrays(state))


def keep_for_averaging(folder: Path, weights: "Weights", step: int, most: int) -> None:
    (folder / KEPT).mkdir(exist_ok=True)
    save_arrays(folder / KEPT / f"{step}.npz", weights)
    for path in kept_checkpoints(folder)[:-most]:
        path.unlink()


def recover(folder: Path) -> None:
    """If the last checkpoint is missing or damaged, puts the one before it in its place."""
    if (folder / PREVIOUS).exists():
        try:
            load_arrays(folder / LAST)  # which compares every array with its checksum
            _state_in(folder / LAST)
        except UserError:
            load_arrays(folder / PREVIOUS)
            step = _state_in(folder / PREVIOUS).step
            (folder / PREVIOUS).replace(folder / LAST)
            warn(f"{folder / LAST} was missing or damaged. Going back to the one of step {step:,}.")


def restore_checkpoint(folder: Path, trainer: "Trainer") -> None:
    arrays = load_arrays(folder / LAST)
    try:
        trainer.model.assign_weights(arrays)
        for name, variable in trainer.state().items():
            variable.assign(arrays[name])
    except (KeyError, ValueError):
        raise damaged(folder / LAST, "its weights do not fit the run's config") from None


def read_state(folder: Path) -> StageState:
    """The state of the stage in `folder`; that of a new stage if it has no checkpoint."""
    return _state_in(folder / LAST) if (folder / LAST).exists() else StageState()


def _as_arrays(state: StageState) -> dict[str, np.ndarray]:
    return {"state": np.array(json.dumps(dataclasses.asdict(state)))}


def _state_in(path: Path) -> StageState:
    try:
        return StageState(**json.loads(load_arrays(path, only=["state"])["state"].item()))
    except (KeyError, ValueError, TypeError):
        raise damaged(path, "it holds no training state") from None
