"""What every decoder D offers: teacher forcing, one step of search, and the output layer."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.config.systems import Parts
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import Linear, faint
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.layers.prediction import Prediction


@dataclasses.dataclass(frozen=True)  # Keras refuses a tuple that mixes tensors with other things
class WordLatent:
    """How each word gets its z. The decoder does not know whether from a prior or a posterior."""

    choose: Callable[[tf.Tensor, Tensors], tf.Tensor]  # the decoder's features and the cues to z
    cues: Tensors  # each [B, T, size]; for one step of search, [B, K, size]


class Decoder(keras.layers.Layer, abc.ABC):
    """Gives p(y_t | y_<t, x, z). `call` and a series of `step`s must give the same logits."""

    # What z adds at first. Small, so that a warm start begins as good as the model it came from.
    Z_GAIN = 0.1
    MAX_HYPOTHESES = 2048  # searched at once, so that memory does not grow with the request

    def __init__(self, config: ModelConfig, vocab_size: int, parts: Parts, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config, self.vocab_size, self.parts = config, vocab_size, parts
        self.build()

    def build(self, input_shape: None = None) -> None:
        size, dtype = self.config.embedding_size, self.dtype_policy
        self.embedding = Embedding(self.vocab_size, size, name="embedding", dtype=dtype)
        self.output_bias = self.add_weight((self.vocab_size,), "zeros", name="output_bias")
        self.build_body()

    @abc.abstractmethod
    def build_body(self) -> None:
        """Makes all that lies between the embeddings and the output layer."""

    @abc.abstractmethod
    def start(self, source: Encoded, z: tf.Tensor | None) -> tuple[Any, Any]:
        """For `source` and its z [B, Z]: what stays fixed, and the first state. All is [B, ...]."""

    @abc.abstractmethod
    def step(
        self, previous: tf.Tensor, state: Any, condition: Any, words: WordLatent | None
    ) -> tuple[tf.Tensor, Any]:
        """From the last ids [B, K] and states [B, K, ...] to logits [B, K, V] and new states."""

    @abc.abstractmethod
    def call(
        self,
        source: Encoded,
        z: tf.Tensor | None,
        target: tf.Tensor,
        words: WordLatent | None = None,
        noise: Noise | None = None,
        keep_attention: bool = False,
    ) -> Tensors:
        """The outputs [B, T, size] at each position of `target` [B, T], given the ids before it.

        `read_out` reads them. On request they hold the `attention` [B, T, S]. With a z for each
        word they hold that `z`, and the `features` that it was chosen from.
        """

    @abc.abstractmethod
    def read_out(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        """What the output layer reads: [..., W]."""

    def predict(self, hidden: tf.Tensor) -> Prediction:
        """The output layer, which is tied to the embeddings."""
        return Prediction.of(hidden, self.embedding.read(), tf.cast(self.output_bias, tf.float32))

    def logits(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        """Float32 [..., V]."""
        return self.predict(self.read_out(outputs, noise)).logits

    def from_z(self, name: str, units: int) -> Linear:
        return faint(name, self.config.latent_size, units, self.Z_GAIN, dtype=self.dtype_policy)
