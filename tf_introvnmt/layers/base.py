"""What all our layers have in common."""

import inspect
from typing import Any

import keras

PACKAGE = "tf_introvnmt"


class SizedLayer(keras.layers.Layer):
    """A layer that is told its sizes, so that it has its weights as soon as it is made.

    A model can then be counted, loaded and given an optimizer without being run first. A subclass
    keeps each argument in an attribute of the same name, and then calls `build_now`.
    """

    trainable: bool

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith(f"{PACKAGE}."):
            keras.saving.register_keras_serializable(PACKAGE)(cls)

    def build_now(self) -> None:
        self.build(None)
        if not self.trainable:
            self.trainable = False  # which reaches the sublayers, now that they exist

    def get_config(self) -> dict[str, Any]:
        arguments = inspect.signature(type(self).__init__).parameters.keys() - {"self", "kwargs"}
        return {**super().get_config(), **{name: getattr(self, name) for name in arguments}}
