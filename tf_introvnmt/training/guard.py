"""Keeps a fine-tuning run from ending with a worse model than the one that it began with."""

import numpy as np

from tf_introvnmt.console import warn
from tf_introvnmt.models.weights import Z_PROJECTION, Weights, warm_start, weights_of
from tf_introvnmt.storage.arrays import load_arrays
from tf_introvnmt.storage.folders import BASE, BEST
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.storage.stages import inference_model, load_weights
from tf_introvnmt.training.context import RunContext
from tf_introvnmt.training.starting import earlier_stages, starting_weights
from tf_introvnmt.training.validation import Validator


def undo_if_worse(run: RunContext, stage: str, validator: Validator, state: StageState) -> None:
    """If a finished stage is below the initial model's dev BLEU, gives up what it has learned."""
    settings = run.config.stage(stage)
    initial, trained = state.initial_bleu, state.best_bleu
    if initial is None or trained is None or trained >= initial or settings.keep == "last":
        return
    shortfall = (
        f"{stage} reached a greedy dev BLEU of {trained:.2f}, below the initial model's "
        f"{initial:.2f}"
    )

    # Where only z was trained, it is z that harms. Without it, E is still a trained judge.
    weights = load_weights(run.folder / stage)
    if settings.trains_only_z and Z_PROJECTION in weights:
        deaf_to_z = _without_z(weights)
        if validator.keep_if_better(deaf_to_z, state.best_step, state) >= initial:
            warn(f"{shortfall}, so it keeps its judge, but its translations do not use z.")
            return

    untrained = inference_model(validator.manifest, run.vocabularies)
    warm_start(untrained, starting_weights(run, stage) or {})
    if validator.keep_if_better(weights_of(untrained), 0, state) >= initial:
        outcome = "so it keeps the weights that it began with"
    else:  # a new z or new pieces have changed the model before any step
        outcome = f"and its first weights are too. The initial model is in {run.folder / BASE}"
    warn(f"{shortfall}, {outcome}. Try a new run with more time, more pairs or a lower rate.")


def with_z_left_out_as_before(run: RunContext, stage: str, weights: Weights) -> Weights:
    """If the stage before gave up z, so does this one. A trace of it would pass for a whole z."""
    earlier = earlier_stages(run, stage)
    if not (run.initial and earlier and run.config.stage(stage).trains_only_z):
        return weights
    # The stage before may have been deleted, once this one had a model of its own.
    latest = earlier[-1] if (earlier[-1] / BEST).exists() else run.folder / stage
    projection = load_arrays(latest / BEST, only=[Z_PROJECTION]).get(Z_PROJECTION)
    return weights if projection is None or projection.any() else _without_z(weights)


def _without_z(weights: Weights) -> Weights:
    return {**weights, Z_PROJECTION: np.zeros_like(weights[Z_PROJECTION])}
