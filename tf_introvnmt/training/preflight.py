"""Finds, before the first stage, what would otherwise stop a run only later."""

from collections.abc import Sequence
from typing import Any

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.config.stages import ADDED_BY_Z
from tf_introvnmt.console import warn
from tf_introvnmt.errors import UserError
from tf_introvnmt.models.weights import outline_of
from tf_introvnmt.training import freezing
from tf_introvnmt.training.callbacks import check_callbacks
from tf_introvnmt.training.memory import check_memory
from tf_introvnmt.training.optimizer import keras_optimizer


def check_can_train(config: Config, vocab_sizes: tuple[int, int], callbacks: Sequence[Any]) -> None:
    """Checks the callbacks, the optimizer, the frozen parts and the memory. It makes no weight."""
    check_callbacks(callbacks)
    keras_optimizer(config.training, config.training.learning_rate)  # which checks its options
    # No earlier stage has a part, or a plugin's class, that the last one lacks.
    last_model = outline_of(config.parts(), config.model, vocab_sizes)
    freezing.check_names(config.training.freeze, last_model, "training.freeze")
    freezing.freeze(last_model, config.training.freeze)
    _check_translator_trains(config)
    for number, (stage, settings) in enumerate(stages_of(config).items()):
        if settings.train_only or (config.training.freeze and number == 0):
            _check_something_trains(config, stage, vocab_sizes)
    if config.training.freeze and config.init_from is None:
        warn(
            "The parts in training.freeze will keep their random first weights. To freeze parts "
            "that have been trained, give --init_from."
        )
    check_memory(config, last_model)


def _check_translator_trains(config: Config) -> None:
    """The config.yaml of a default run would otherwise fine-tune nothing but z."""
    stage, *_ = stages_of(config)
    if config.stage(stage).train_only == (ADDED_BY_Z,):
        raise UserError(
            f"stages.{stage}.train_only is {ADDED_BY_Z}, and that is this run's first stage, so "
            "the translator would learn nothing. Give a preset or no --config. To train z alone, "
            f"name its parts: --set=stages.{stage}.train_only=prior,posterior,latent."
        )


def _check_something_trains(config: Config, stage: str, vocab_sizes: tuple[int, int]) -> None:
    model = outline_of(config.parts(stage), config.model, vocab_sizes)
    names = config.stage(stage).train_only
    if config.parts(stage).has_z:
        names = tuple(name for name in names if name != ADDED_BY_Z)
    freezing.check_names(names, model, f"stages.{stage}.train_only")
    freezing.freeze_for_stage(model, config, stage)
    if not model.trainable_weights:
        raise UserError(f"training.freeze leaves nothing of {stage} to train. Name fewer parts.")
