"""Finds, before the first stage, what would otherwise stop a run only later."""

from collections.abc import Sequence
from typing import Any

from tf_introvnmt.config.schema import Config, stages_of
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
    if config.training.freeze:
        freezing.check_names(config.training.freeze, last_model)
        freezing.freeze(last_model, config.training.freeze)
        _check_something_trains(config, vocab_sizes)
    check_memory(config, last_model)


def _check_something_trains(config: Config, vocab_sizes: tuple[int, int]) -> None:
    first_stage = next(iter(stages_of(config)))
    model = outline_of(config.parts(first_stage), config.model, vocab_sizes)
    freezing.freeze(model, config.training.freeze)
    if not model.trainable_weights:
        raise UserError(
            f"training.freeze leaves nothing of {first_stage} to train. Name fewer parts."
        )
    if config.init_from is None:
        warn(
            "The parts in training.freeze will keep their random first weights. To freeze parts "
            "that have been trained, give --init_from."
        )
