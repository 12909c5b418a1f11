"""What the model, its inferer and its decoder are each made from."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import keras

from tf_introvnmt.config.plugins import options_class
from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.config.systems import Parts
from tf_introvnmt.layers.embedding import Embedding, PretrainedEmbedding
from tf_introvnmt.layers.names import children
from tf_introvnmt.text.cleaning import Side


class ModelPart(keras.layers.Layer):
    """A layer that is built from the `model` section of a config.

    Args:
        parts: The backbone and the kind of z, as `Parts` or as a dict of those two keys.
        config: The sizes, as a `ModelConfig` or as a dict of any of its keys.
        vocab_sizes: Of the source and of the target.

    Attributes:
        options: The config's `model.options`, as the backbone's own `Options` class.
    """

    def __init__(
        self,
        parts: Parts | Mapping[str, Any],
        config: ModelConfig | Mapping[str, Any],
        vocab_sizes: Sequence[int],
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.parts = parts if isinstance(parts, Parts) else Parts(**parts)
        self.config = ModelConfig.model_validate(config)
        self.vocab_sizes = tuple(vocab_sizes)
        options = options_class("backbone", self.parts.backbone, "model.backbone")
        self.options: Any = options.model_validate(self.config.options)

    @property
    def layers(self) -> list[keras.layers.Layer]:
        """The layers directly within this one, which `summary` shows."""
        return children(self)

    def make_embedding(self, side: Side, name: str) -> Embedding:
        """A new table for the pieces of that side."""
        index = 0 if side == "source" else 1
        sizes = self.vocab_sizes[index], self.config.embedding_size
        if self.config.pretrained_pieces is None:
            return Embedding(*sizes, name=name, dtype=self.dtype_policy)
        pretrained_size = self.config.pretrained_pieces[index]
        return PretrainedEmbedding(*sizes, pretrained_size, name=name, dtype=self.dtype_policy)

    def get_config(self) -> dict[str, Any]:
        return {
            **keras.layers.Layer.get_config(self),
            "parts": dataclasses.asdict(self.parts),
            "config": self.config.model_dump(),
            "vocab_sizes": list(self.vocab_sizes),
        }
