"""Runs that are given the same minutes, and share the stages that they begin with."""

import json
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app

import tf_introvnmt
from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.files import write_json
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.folders import CONFIG, LAST
from tf_introvnmt.training.checkpoint import read_state


class StepTime:
    """CPU seconds, less most of any pause, for a `Clock` that is read at each training step.

    Tracing and validation would weigh on a short stage as they never do on a long one.
    """

    LONGEST_STEP = 3.0  # seconds; no more of a pause is counted. Raise it for a slower model.

    def __init__(self) -> None:
        self._last, self._total = time.process_time(), 0.0

    def __call__(self) -> float:
        now = time.process_time()
        self._total += min(now - self._last, self.LONGEST_STEP)
        self._last = now
        return self._total


def timed_config(
    preset: str, settings: Mapping[str, Any], shares: Sequence[float], validate_every: int = 10**9
) -> Config:
    """The clock alone ends each stage, and the last weights are the ones scored.

    Args:
        shares: Of the minutes, for each stage in turn. The run's last stage gets all that is left.
    """
    names = list(stages_of(tf_introvnmt.load_config(preset, settings)))
    own = [*shares[: len(names) - 1], sum(shares[len(names) - 1 :])]
    by_clock = {"steps": 10**9, "keep": "last", "validate_every": validate_every}
    stages = {name: by_clock | {"share": share} for name, share in zip(names, own, strict=True)}
    for name in names[1:]:
        stages[name]["warmup_steps"] = 30
    dotted = {f"stages.{name}.{k}": v for name, stage in stages.items() for k, v in stage.items()}
    return tf_introvnmt.load_config(preset, dotted | dict(settings))


def borrow_stages(folder: Path, config: Config, warm_share: float) -> None:
    """Copies the warm start, and any stage between, from a run beside `folder` that had the same.

    The warm start had `warm_share` of the minutes.
    """
    first, *later = stages_of(config)
    for name in [first, *later[:-1]]:
        if (folder / name).exists():
            continue
        lenders = [s for s in sorted(folder.parent.glob(f"*/{name}")) if _can_lend(s, config)]
        if not lenders:
            continue
        draft = shutil.copytree(lenders[0], folder / ".draft", dirs_exist_ok=True)
        if not later:  # its own schedule would be here too, with the rest still to come
            arrays = load_arrays(draft / LAST)
            state = json.loads(arrays["state"].item()) | {"progress": warm_share, "finished": False}
            save_arrays(draft / LAST, arrays | {"state": np.array(json.dumps(state))})
        draft.rename(folder / name)


def _can_lend(stage: Path, borrower: Config) -> bool:
    lender = tf_introvnmt.load_config(stage.parent / CONFIG)
    if stage.name == lender.system or not read_state(stage).finished:
        return False
    if stage.name == borrower.system:  # a warm start, which goes on under a share of its own
        borrower = borrower.model_copy(update={"stages": lender.stages})
    return _course(lender, stage.name) == _course(borrower, stage.name)


def _course(config: Config, last: str) -> object:
    """All that decides a run up to the end of its stage `last`."""
    stages = stages_of(config)
    shared = config.model_dump(include={"seed", "data", "text", "model", "training"})
    return shared, list(stages.items())[: [*map(str, stages)].index(last) + 1]


def hold_to_one_budget(folder: Path, settings: Mapping[str, Any]) -> None:
    """Results and warm starts are reused, which is fair only under the same settings."""
    record = folder / "table.json"
    if record.exists() and (before := json.loads(record.read_bytes())) != settings:
        raise app.UsageError(f"{folder} was begun with {before}. Give those, or a new --run_dir.")
    folder.mkdir(parents=True, exist_ok=True)
    write_json(record, settings)
