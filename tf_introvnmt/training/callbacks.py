"""Keras callbacks. To them a stage is one call of `fit`, and a validation ends an epoch."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence

import keras

from tf_introvnmt.config.stages import StageConfig
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.training.trainer import Trainer

SET_THE_RATE = keras.callbacks.LearningRateScheduler, keras.callbacks.ReduceLROnPlateau


def check_callbacks(callbacks: Sequence[object]) -> None:
    for callback in callbacks:
        if not isinstance(callback, keras.callbacks.Callback):
            raise UserError(
                f"{callback!r} is no Keras callback. Give instances of keras.callbacks.Callback."
            )
        if isinstance(callback, SET_THE_RATE):
            raise UserError(
                f"{type(callback).__name__} cannot set the learning rate, which follows the run's "
                "schedule. Leave it out, and set training.learning_rate and training.decay."
            )


class StageCallbacks:
    """Tells the callbacks of each step. Their `batch` is the step's number in the stage, from 0.

    Args:
        epochs_before: Those of the run's earlier stages. Epochs are counted on from there, so that
            a file which is named after one does not overwrite an earlier stage's.
    """

    def __init__(
        self,
        callbacks: Sequence[keras.callbacks.Callback],
        trainer: Trainer,
        stage: str,
        state: StageState,
        epochs_before: int,
    ) -> None:
        settings = trainer.config.stage(stage)
        self._state = state
        self._epoch = epochs_before + state.step // settings.validate_every
        self._is_in_epoch = False
        self._last_logs: dict[str, float] = {}
        self._model = trainer.model
        self._model.stop_training = False
        self._model.optimizer = trainer.first_keras_optimizer()
        self._callbacks = keras.callbacks.CallbackList(
            list(callbacks),
            model=self._model,
            stage=stage,
            steps=min(settings.validate_every, settings.steps),
            epochs=epochs_before + epochs_in(settings, settings.steps),
            verbose=0,
        )

    @property
    def want_to_stop(self) -> bool:
        return bool(self._model.stop_training)

    @contextlib.contextmanager
    def training(self) -> Iterator[None]:
        self._callbacks.on_train_begin()
        try:
            yield
        finally:
            self._callbacks.on_train_end(self._last_logs)

    def before_step(self) -> None:
        if not self._is_in_epoch:
            self._callbacks.on_epoch_begin(self._epoch)
            self._is_in_epoch = True
        self._callbacks.on_train_batch_begin(self._state.step)

    def after_step(self, metrics: Mapping[str, float]) -> None:
        self._callbacks.on_train_batch_end(self._state.step - 1, _logs(metrics))

    def after_validation(self, dev: Mapping[str, float]) -> None:
        """The logs have the means of the last steps, and `val_bleu` with the other dev measures."""
        validation = {f"val_{name}": value for name, value in dev.items()}
        self._last_logs = _logs(self._state.metrics) | validation
        self._callbacks.on_epoch_end(self._epoch, self._last_logs)
        self._epoch += 1
        self._is_in_epoch = False


def epochs_in(stage: StageConfig, steps: int) -> int:
    return math.ceil(steps / stage.validate_every)


def _logs(metrics: Mapping[str, float]) -> dict[str, float]:
    return {"loss": metrics.get("loss/total", math.nan), **metrics}
