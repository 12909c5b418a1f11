"""What all our layers have in common."""

import inspect
from typing import Any

import keras
import pydantic

from tf_introvnmt.layers.names import children

PACKAGE = "tf_introvnmt"


class SizedLayer(keras.layers.Layer):
    """A layer that is told its sizes, so that it has its weights as soon as it is made.

    A model can then be counted, loaded and given an optimizer without being run first. A subclass
    keeps each argument in an attribute of the same name, and then calls `build_now`.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith(f"{PACKAGE}."):
            keras.saving.register_keras_serializable(PACKAGE)(cls)

    def build_now(self) -> None:
        self.build(None)
        pass_on_freezing(self)

    def get_config(self) -> dict[str, Any]:
        arguments = inspect.signature(type(self).__init__).parameters.keys() - {"self", "kwargs"}
        config: dict[str, Any] = super().get_config()
        for name in arguments:
            value = getattr(self, name)
            config[name] = value.model_dump() if isinstance(value, pydantic.BaseModel) else value
        return config


def pass_on_freezing(layer: keras.layers.Layer) -> None:
    """Keras's `trainable=False`, given as an argument, misses the sublayers that are made later."""
    if not layer.trainable:
        for child in children(layer):
            child.trainable = False
