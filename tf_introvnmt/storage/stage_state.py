"""How far a stage has come. It is stored in the checkpoint, beside the weights of the same step."""

import dataclasses
import json
from pathlib import Path
from typing import Any, Self

import numpy as np

from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.formats import damaged

STATE = "state"  # its name among a checkpoint's arrays


@dataclasses.dataclass
class StageState:
    step: int = 0  # also fixes the position in the data and all randomness
    steps_before: int = 0  # in the run's earlier stages
    progress: float = 0.0  # from 0 to 1, by steps or by the clock
    run_seconds: float = 0.0
    best_bleu: float | None = None
    best_step: int = 0
    initial_bleu: float | None = None  # of the model that a fine-tuning run began with
    stale_validations: int = 0  # since the best
    skipped_updates: int = 0
    finished: bool = False
    metrics: dict[str, float] = dataclasses.field(default_factory=dict)  # the last logged means

    @classmethod
    def read(cls, checkpoint: Path) -> Self:
        """Reads none of the checkpoint's weights."""
        try:
            return cls(**json.loads(load_arrays(checkpoint, only=[STATE])[STATE].item()))
        except (KeyError, ValueError, TypeError):
            raise damaged(checkpoint, "it holds no training state") from None

    def as_arrays(self) -> dict[str, np.ndarray]:
        return {STATE: np.array(json.dumps(dataclasses.asdict(self)))}

    def summary(self) -> dict[str, Any]:
        """What results.json says of the stage."""
        initial = (
            {} if self.initial_bleu is None else {"initial_greedy_dev_bleu": self.initial_bleu}
        )
        return {
            "steps": self.step,
            "best_step": self.best_step,
            "greedy_dev_bleu": self.best_bleu,
            **initial,
            "skipped_updates": self.skipped_updates,
            "last_metrics": self.metrics,
        }
