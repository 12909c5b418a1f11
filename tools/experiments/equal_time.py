"""Runs that are given the same minutes, and share the stages that they begin with."""

import dataclasses
import json
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import app

import tf_introvnmt
from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.config.stages import z_fit_tokens
from tf_introvnmt.files import write_json
from tf_introvnmt.storage.folders import CONFIG
from tf_introvnmt.training.checkpoint import read_state, replace_state

COMPARED_CONFIG = str(Path(__file__).with_name("systems.yaml"))
UNREACHED_STEPS = 10**9
LATER_WARMUP_STEPS = 30  # of the learning rate, in the short stages after the warm start


class StepTime:
    """CPU seconds, less most of any pause, for a `Clock` that is read at each training step.

    Tracing and validation would weigh on a short stage as they never do on a long one.
    """

    LONGEST_STEP = 3.0  # seconds; no more of a pause is counted. Raise it for a slower model.

    def __init__(self) -> None:
        self._last = time.process_time()
        self._total = 0.0

    def __call__(self) -> float:
        now = time.process_time()
        self._total += min(now - self._last, self.LONGEST_STEP)
        self._last = now
        return self._total


def timed_config(
    preset: str,
    settings: Mapping[str, Any],
    shares: Sequence[float],
    validate_every: int = UNREACHED_STEPS,
) -> Config:
    """Gives a config in which each stage trains the whole model until the clock ends it.

    Each keeps its last weights.

    Args:
        preset: The preset or file to start from.
        settings: Changes to it. They win over those that this function makes.
        shares: Each stage's share of the minutes. The run's last stage gets all that is left.
        validate_every: The steps between validations. By default a stage has one, at its end.
    """
    config = tf_introvnmt.load_config(preset, settings)
    *earlier, last = stages_of(config)
    share_of = dict(zip(earlier, shares, strict=False))
    share_of[last] = sum(shares[len(earlier) :])

    by_the_clock: dict[str, Any] = {}
    for position, (name, share) in enumerate(share_of.items()):
        by_the_clock[f"stages.{name}.share"] = share
        by_the_clock[f"stages.{name}.steps"] = UNREACHED_STEPS
        by_the_clock[f"stages.{name}.keep"] = "last"
        by_the_clock[f"stages.{name}.train_only"] = []
        by_the_clock[f"stages.{name}.learning_rate"] = None
        by_the_clock[f"stages.{name}.validate_every"] = validate_every
        if position > 0:
            by_the_clock[f"stages.{name}.warmup_steps"] = LATER_WARMUP_STEPS
        if z_fit_tokens(config.stage(name)):  # which `StepTime` would take for a pause
            by_the_clock[f"stages.{name}.z_fit_tokens"] = 0
            # A random z is treated as in the run that ends with this stage.
            alone = tf_introvnmt.load_config(preset, {**settings, "system": name})
            kl_warmup_steps = alone.stage(name).model_dump()["kl_warmup_steps"]
            by_the_clock[f"stages.{name}.kl_warmup_steps"] = kl_warmup_steps
            by_the_clock["model.z_enters"] = alone.model.z_enters
    return tf_introvnmt.load_config(preset, by_the_clock | dict(settings))


def borrow_stages(folder: Path, config: Config, warm_share: float) -> None:
    """Copies each stage before the last from a run beside `folder` that has trained the same one.

    A run whose only stage is a warm start takes that too. The copy has had `warm_share` of the
    minutes, and so it goes on for the rest of them.
    """
    stages = list(stages_of(config))
    has_one_stage = len(stages) == 1
    for name in stages if has_one_stage else stages[:-1]:
        if (folder / name).exists():
            continue
        candidates = sorted(folder.parent.glob(f"*/{name}"))
        lent = next((stage for stage in candidates if _can_lend(stage, config)), None)
        if lent is None:
            continue
        draft = shutil.copytree(lent, folder / ".draft", dirs_exist_ok=True)
        if has_one_stage:
            unfinished = dataclasses.replace(read_state(draft), progress=warm_share, finished=False)
            replace_state(draft, unfinished)
        draft.rename(folder / name)


def _can_lend(stage: Path, borrower: Config) -> bool:
    lender = tf_introvnmt.load_config(stage.parent / CONFIG)
    if stage.name == lender.system or not read_state(stage).finished:
        return False
    if stage.name == borrower.system:  # a warm start, which goes on under a share of its own
        borrower = borrower.model_copy(update={"stages": lender.stages})
    return _settings_up_to(stage.name, lender) == _settings_up_to(stage.name, borrower)


def _settings_up_to(last_stage: str, config: Config) -> dict[str, Any]:
    """Gives all that decides a run up to the end of one of its stages."""
    settings = config.model_dump(include={"seed", "data", "text", "model", "training"})
    for name, stage in stages_of(config).items():
        settings[f"stages.{name}"] = stage
        if name == last_stage:
            break
    return settings


def hold_to_one_budget(folder: Path, settings: Mapping[str, Any]) -> None:
    """Refuses other settings than `folder` first had, since its results are reused."""
    record = folder / "table.json"
    if record.exists():
        recorded = json.loads(record.read_bytes())
        if recorded != settings:
            raise app.UsageError(
                f"{folder} was started with {recorded}. Give those, or a new --run_dir."
            )
    folder.mkdir(parents=True, exist_ok=True)
    write_json(record, settings)
