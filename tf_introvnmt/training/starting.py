"""Sets a stage's trainer to go on from its checkpoint, or to start from the model before it."""

import collections
from pathlib import Path

import numpy as np

from tf_introvnmt.config.schema import stages_of
from tf_introvnmt.config.stages import z_fit_tokens
from tf_introvnmt.console import note
from tf_introvnmt.models.added_pieces import with_added_pieces
from tf_introvnmt.models.weights import (
    Z_PROJECTION,
    WeightMismatchError,
    Weights,
    assign_weights,
    variables_of,
    warm_start,
)
from tf_introvnmt.storage.folders import LAST
from tf_introvnmt.storage.formats import damaged
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.migrations import upgraded_checkpoint, upgraded_names
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.storage.stages import load_weights
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.training.checkpoint import read_state, read_trainer_state
from tf_introvnmt.training.context import RunContext
from tf_introvnmt.training.freezing import warn_of_frozen_new_parts
from tf_introvnmt.training.trainer import Trainer
from tf_introvnmt.training.z_fitting import with_fitted_z

COUNTED_TOKENS = 100_000  # enough to tell which letters a language uses


def start_or_resume(run: RunContext, stage: str, trainer: Trainer) -> StageState:
    """Gives the state that the stage goes on from."""
    state = read_state(run.folder / stage)
    if state.step > 0:
        resume(run.folder / stage, trainer)
        note(f"{stage}: resuming at step {state.step:,}.")
        return state
    if weights := starting_weights(run, stage):
        warm_start(trainer.model, weights)
        tokens = z_fit_tokens(run.config.stage(stage))
        if tokens and Z_PROJECTION not in weights:
            assign_weights(trainer.model, with_fitted_z(run, trainer.model, tokens))
    if earlier := earlier_stages(run, stage):
        before = read_state(earlier[-1])
        state.steps_before = before.steps_before + before.step
        state.initial_bleu = before.initial_bleu
    elif weights:
        warn_of_frozen_new_parts(trainer.model, weights)
    return state


def starting_weights(run: RunContext, stage: str) -> Weights | None:
    """Those of the model before that stage. There are none if the stage starts from nothing."""
    if earlier := earlier_stages(run, stage):
        return load_weights(earlier[-1])
    if run.initial is None:
        return None
    weights = load_weights(run.initial)
    own_vocabularies = load_vocabularies(run.initial, Manifest.load(run.initial))
    some_targets = run.vocabularies.target.decode(run.train.target.ids[:COUNTED_TOKENS])
    characters = collections.Counter(some_targets)
    return with_added_pieces(weights, own_vocabularies, run.vocabularies, characters)


def mixed(weights: Weights, start: Weights, share: float) -> Weights:
    """`weights`, taken that `share` of the way back to those of `start` (Wortsman et al., 2022)."""
    return {
        name: weight + np.float32(share) * (start[name] - weight) if name in start else weight
        for name, weight in weights.items()
    }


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
