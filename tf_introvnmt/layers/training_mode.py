"""Runs any code as if it were one call of a Keras model with `training=True`.

An objective calls the model's parts one by one. To Keras each of those would be a call by itself,
which forgets the `add_loss` of the one before, and is in training only if it is told so.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import keras

from tf_introvnmt.errors import UserError
from tf_introvnmt.layers.noise import explicit_noise

Result = TypeVar("Result")


def in_training(layers: Sequence[keras.layers.Layer], function: Callable[[], Result]) -> Result:
    """The result of `function`, during which `layers` are in training and gather their losses."""
    results: list[Result] = []
    errors: list[UserError] = []

    def run() -> None:
        try:
            results.append(function())
        except UserError as error:  # to which Keras would add the arguments of the outer call
            errors.append(error)

    with explicit_noise():
        _OuterCall(layers)(function=run, training=True)
    if errors:
        raise errors[0]
    return results[0]


class _OuterCall(keras.layers.Layer):
    def __init__(self, layers: Sequence[keras.layers.Layer]) -> None:
        super().__init__(name="step", dtype="float32")
        self.inner_layers = list(layers)  # whose earlier losses Keras clears as the call begins
        self.built = True

    def call(self, function: Callable[[], None], training: bool) -> None:
        function()
