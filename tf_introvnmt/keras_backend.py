"""Telling Keras about this package, without importing Keras before it is needed."""

import os
import sys
from typing import Any

import wrapt

from tf_introvnmt.errors import UserError

BACKEND = "tensorflow"


def prefer_tensorflow() -> None:
    """Our layers hold TensorFlow ops, whichever backend the user's keras.json names."""
    os.environ.setdefault("KERAS_BACKEND", BACKEND)


def check_backend() -> None:
    """Refuses a process in which Keras runs, or would run, on another backend."""
    keras = sys.modules.get("keras")
    backend = keras.config.backend() if keras else os.environ.get("KERAS_BACKEND") or BACKEND
    if backend != BACKEND:
        raise UserError(
            f"Keras is set to the {backend} backend, and tf_introvnmt needs TensorFlow's. "
            f"Set KERAS_BACKEND={BACKEND} before Keras is first imported."
        )


def register_model_lazily() -> None:
    """Lets `keras.saving.load_model` read a .keras file after a bare `import tf_introvnmt`."""

    def register(keras: Any) -> None:
        keras.saving.get_custom_objects().setdefault("tf_introvnmt>TranslationModel", _LazyModel)

    wrapt.register_post_import_hook(register, "keras")


class _LazyModel:
    """Stands in for `TranslationModel` until its module is imported, which replaces it."""

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        check_backend()
        from tf_introvnmt.models.model import TranslationModel

        return TranslationModel.from_config(config)
