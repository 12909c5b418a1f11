"""What every decoder D offers: teacher forcing, one step of search, and the output layer."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import Linear, normal
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.models.part import ModelPart


@dataclasses.dataclass(frozen=True)  # Keras refuses a tuple that mixes tensors with other things
class WordLatent:
    """How each word gets its z. The decoder does not know whether from a prior or a posterior."""

    # From the decoder's features and one position of `inputs` to that position's z.
    draw: Callable[[tf.Tensor, Tensors], tf.Tensor]
    inputs: Tensors  # each [B, T, size] or, for one step of search, [B, size]


class Decoder(ModelPart, SizedLayer, abc.ABC):
    """Gives p(y_t | y_<t, x, z). `call` and a series of `step`s must give the same logits.

    Attributes:
        memory_size: M, the size of the encoder's states.
        embedding: The target's `Embedding`, to which the output layer is tied.
    """

    ROLE = "decoder"
    # What z adds at first. Small, so that a warm start begins as good as the model it came from.
    Z_GAIN = 0.1
    MAX_HYPOTHESES = 2048  # searched at once, so that memory does not grow with the request

    def __init__(
        self,
        *args: Any,
        memory_size: int,
        shared_embedding: Embedding | None = None,
        **kwargs: Any,
    ) -> None:
        kwargs["autocast"] = False  # z and the words' epsilon stay float32
        super().__init__(*args, **kwargs)
        self.memory_size = memory_size
        self.vocab_size = self.vocab_sizes[1]
        self._shared_embedding = shared_embedding
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        self.embedding = self._shared_embedding or self.make_embedding("target", "embedding")
        self.output_bias = self.add_weight(
            (self.vocab_size,), "zeros", name="output_bias", autocast=False
        )
        self.build_body()

    @abc.abstractmethod
    def build_body(self) -> None:
        """Makes all that lies between the embeddings and the output layer."""

    @abc.abstractmethod
    def start(self, source: Encoded, z: tf.Tensor | None) -> tuple[Any, Any]:
        """The condition, which stays fixed for a sentence, and the first state.

        Both are tensors [B, ...], or nests of them. `z` [B, Z] is the sentence's, if it has one.
        """

    @abc.abstractmethod
    def step(
        self, previous: tf.Tensor, state: Any, condition: Any, words: WordLatent | None
    ) -> tuple[tf.Tensor, Any]:
        """From the last ids [B] and states [B, ...] to logits [B, V] and new states.

        A search gives each hypothesis a row of its own, in the state and in the condition.
        """

    @abc.abstractmethod
    def call(
        self,
        source: Encoded,
        z: tf.Tensor | None,
        target: tf.Tensor,
        words: WordLatent | None = None,
        noise: Noise | None = None,
        keep_attention: bool = False,
        training: bool = False,
    ) -> Tensors:
        """The outputs [B, T, size] at each position of `target` [B, T], given the ids before it.

        `read_out` reads them. On request they hold the `attention` [B, T, S]. With a z for each
        word they hold that `z`, and the `features` from which it was drawn.
        """

    @abc.abstractmethod
    def read_out(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        """What the output layer reads [B, T, W], in training and in search alike."""

    def output_layer(self, hidden: tf.Tensor) -> tf.Tensor:
        """From the result [..., W] of `read_out` to float32 logits [..., V]."""
        return self.output_table().logits(hidden, self.output_bias)

    def output_table(self) -> Embedding:
        """The table whose rows are the output layer's weights."""
        return self.embedding

    def logits(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        """Float32 logits [..., V], from the outputs of `call`."""
        return self.output_layer(self.read_out(outputs, noise))

    def step_logits(self, outputs: Tensors) -> tf.Tensor:
        """Logits [B, V] for one position's outputs [B, size]. To `read_out` they have a T of 1."""
        hidden = self.read_out({name: tf.expand_dims(x, 1) for name, x in outputs.items()})
        return self.output_layer(tf.squeeze(hidden, 1))

    def z_projection(self, units: int, name: str) -> Linear:
        """A map from z to `units`, which at first adds little."""
        return weak_projection(
            self.config.latent_size, units, self.Z_GAIN, name=name, dtype=self.dtype_policy
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"memory_size": self.memory_size}


def weak_projection(input_size: int, units: int, gain: float, **kwargs: Any) -> Linear:
    """A map with no bias that at first turns inputs of size 1 into outputs of size `gain`."""
    initializer = normal(gain * input_size**-0.5)
    return Linear(input_size, units, use_bias=False, initializer=initializer, **kwargs)
