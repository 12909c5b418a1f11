"""What the import needs to know of each family of models."""

import abc
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.pretrained.checkpoint import Checkpoint
from tf_introvnmt.pretrained.directions import Direction
from tf_introvnmt.pretrained.tensors import Tensors
from tf_introvnmt.text.vocabulary import Vocabularies

Weights = dict[str, np.ndarray]

ENCODER = "model/inferer/encoder"
DECODER = "model/decoder"
NEVER_WRITTEN = -1000.0  # an output bias that leaves an id no probability

# Ours by the names that transformers gives them.
ACTIVATIONS = {
    "relu": "relu",
    "swish": "swish",
    "silu": "swish",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}


class Converted(NamedTuple):
    model: ModelConfig
    weights: Weights  # by our names


class Family(abc.ABC):
    """Reads a checkpoint's small files as it is made, and refuses one that it cannot import."""

    ACCEPTS_KERAS_WEIGHTS: ClassVar[bool] = False

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint

    @abc.abstractmethod
    def directions(self) -> Sequence[Direction]:
        """Those that the model was trained on, with its default first."""

    def learnable_directions(self) -> Sequence[Direction]:
        """Any others that tuning can teach it."""
        return ()

    @abc.abstractmethod
    def beam_size(self) -> int:
        """The one that the model's authors recommend."""

    @abc.abstractmethod
    def vocabularies(self, direction: Direction) -> Vocabularies:
        """Both sides, with the prefix that asks for `direction`."""

    @abc.abstractmethod
    def convert(self, tensors: Tensors, vocabularies: Vocabularies) -> Converted:
        """Our model that gives the same logits. Its tables' rows are in `vocabularies`' order."""

    def activation(self, name: str) -> str:
        if name not in ACTIVATIONS:
            raise self.checkpoint.unsupported(f"its activation is {name}")
        return ACTIVATIONS[name]
