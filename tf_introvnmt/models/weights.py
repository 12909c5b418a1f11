"""A model's weights as named arrays: reading them, loading them strictly, and warm starts."""

from collections.abc import Iterable, Mapping, Sequence

import keras
import numpy as np
import tensorflow as tf

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.config.systems import Parts
from tf_introvnmt.errors import UserError
from tf_introvnmt.layers.names import named_variables
from tf_introvnmt.models.model import TranslationModel

Weights = Mapping[str, np.ndarray]
Shapes = Mapping[str, tuple[int, ...]]

ROOT = "model"  # the first part of every name, whatever the model itself is called
DECODER_TABLE = f"{ROOT}/decoder/embedding/table"
Z_PROJECTION = f"{ROOT}/decoder/latent/kernel"  # of a sentence's z
INFERER_TABLES = f"{ROOT}/inferer/source_embedding/table", f"{ROOT}/inferer/target_embedding/table"


class WeightMismatchError(ValueError):
    """Stored weights are not exactly those of the model. The message names one that differs."""


def variables_of(model: TranslationModel) -> dict[str, keras.Variable]:
    return named_variables(model, ROOT)


def weights_of(model: TranslationModel) -> dict[str, np.ndarray]:
    return {name: variable.numpy() for name, variable in variables_of(model).items()}


def shapes_of(tensors: Mapping[str, keras.Variable | np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: tuple(tensor.shape) for name, tensor in tensors.items()}


def check_shapes(stored: Shapes, wanted: Shapes) -> None:
    """Raises `WeightMismatchError` unless the two have the same names, with the same shapes."""
    if missing := wanted.keys() - stored.keys():
        raise WeightMismatchError(f"it lacks {_first_of(missing)}")
    if unknown := stored.keys() - wanted.keys():
        raise WeightMismatchError(f"the model has no place for {_first_of(unknown)}")
    for name, shape in wanted.items():
        if stored[name] != shape:
            raise WeightMismatchError(f"{name} has the shape {stored[name]}, and not {shape}")


def assign_weights(model: TranslationModel, weights: Weights) -> None:
    """Gives the model these weights. Unless they are exactly its own, it changes nothing."""
    variables = variables_of(model)
    check_shapes(shapes_of(weights), shapes_of(variables))
    for name, variable in variables.items():
        variable.assign(weights[name])


def outline_of(parts: Parts, config: ModelConfig, vocab_sizes: Sequence[int]) -> TranslationModel:
    """Such a model, with the names and shapes of its weights, but no values and no memory."""
    with tf.Graph().as_default():  # which is never run
        return TranslationModel(parts, config, vocab_sizes, dtype="float32")


def warm_start(model: TranslationModel, earlier: Weights) -> None:
    """Takes over the weights of an earlier model. The parts that it lacked stay as initialised."""
    weights = weights_of(model)
    # E has not read the target language before; D's embeddings are a better start than noise.
    # The earlier model lacks a source table only if it shared D's.
    inherited = dict.fromkeys(INFERER_TABLES, earlier[DECODER_TABLE]) | dict(earlier)
    for name in weights.keys() & inherited.keys():
        if weights[name].shape != inherited[name].shape:
            raise UserError(
                f"{name} has the shape {weights[name].shape}, but {inherited[name].shape} in the "
                "model to start from. Start from one with the same parts, or without a z."
            )
        weights[name] = inherited[name]
    assign_weights(model, weights)


def _first_of(names: Iterable[str]) -> str:
    first, *others = sorted(names)
    return f"{first} and {len(others)} more" if others else first
