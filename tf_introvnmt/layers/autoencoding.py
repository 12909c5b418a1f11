"""The layers that AEVNMT (Eikema and Aziz, 2019) adds, in which z gives a first state."""

from typing import Any

import keras
import tensorflow as tf

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gru import GRU
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.recurrent_decoder import Condition
from tf_introvnmt.models.rnnsearch import GRUDecoder


class LanguageModel(keras.layers.Layer):
    """The body of p(x | z). Its embeddings and its output layer are the source's table."""

    def __init__(self, config: ModelConfig, vocab_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config, self.vocab_size = config, vocab_size
        self.build()

    def build(self, input_shape: None = None) -> None:
        config, dtype = self.config, self.dtype_policy
        w, h = config.embedding_size, config.decoder_size
        self.initial_state = linear("initial_state", config.latent_size, h, dtype=dtype)
        self.gru = GRU(w, h, name="gru", dtype=dtype)
        self.readout = linear("readout", h, w, dtype=dtype)
        self.output_bias = self.add_weight((self.vocab_size,), "zeros", name="output_bias")

    def call(self, previous: tf.Tensor, z: tf.Tensor) -> tf.Tensor:
        """From the last words [B, S, W] and z [B, Z] to what the output layer reads [B, S, W]."""
        return self.readout(self.gru(previous, tf.tanh(self.initial_state(z))))


class AutoEncodingDecoder(GRUDecoder):
    """RNNSearch's decoder, with s_0 = tanh(W h_x + W_z z). z enters nowhere else."""

    def _build_latent(self) -> None:
        self.latent_state = self.from_z("latent_state", self.config.decoder_size)

    def start(self, source: Encoded, z: tf.Tensor | None) -> tuple[Condition, Tensors]:
        first = tf.tanh(self.initial_state(source.summary) + self.latent_state(z))
        return super().start(source, None)[0], {"s": first}
