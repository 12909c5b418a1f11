"""The decoder D: a conditional GRU with attention, optionally conditioned on z."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.config import ModelConfig
from tf_introvnmt.data.pieces import BOS
from tf_introvnmt.layers.attention import AdditiveAttention, Attendable
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.gru import GRU, swap_batch_and_time
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.noise import Noise, dropout


class Condition(NamedTuple):
    """What stays fixed while a sentence is decoded."""

    source: Attendable
    latent_gates: tf.Tensor  # [B, 1, 3 H], what z adds to the first GRU's gates at every step


Recurrence = Callable[[tf.Tensor, tf.Tensor, Attendable], tuple[tf.Tensor, tf.Tensor]]


class Decoder(keras.layers.Layer):
    """Gives p(y_t | y_<t, x, z).

    Teacher forcing (`call`) and search (`step`) are both `_gates`, `_recurrence` and `_logits`.
    The first and the last do not depend on the state, so `call` runs them outside its loop.
    """

    def __init__(self, config: ModelConfig, vocab_size: int, latent: bool, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config, self.vocab_size, self.latent = config, vocab_size, latent
        self.build()

    def build(self, input_shape: None = None) -> None:
        config, dtype = self.config, self.dtype_policy
        w, h, m = config.embedding_size, config.decoder_size, 2 * config.encoder_size
        self.embedding = Embedding(self.vocab_size, w, name="embedding", dtype=dtype)
        self.initial_state = linear("initial_state", m, h, dtype=dtype)
        self.word_gru = GRU(w, h, name="word_gru", dtype=dtype)
        self.attention = AdditiveAttention(
            h, m, config.attention_size, name="attention", dtype=dtype
        )
        self.context_gru = GRU(m, h, name="context_gru", dtype=dtype)
        self.readout = linear("readout", w + h + m, w, dtype=dtype)
        self.activation = tf.tanh
        if config.readout == "rms_norm":
            self.activation = keras.layers.RMSNormalization(name="rms_norm", dtype=dtype)
            self.activation.build((None, w))
        self.output_bias = self.add_weight((self.vocab_size,), "zeros", name="output_bias")
        if self.latent:
            # Small, so that a warm-started model begins as good as the one it came from.
            small = keras.initializers.RandomNormal(stddev=0.1 * config.latent_size**-0.5)
            self.latent_gates = linear(
                "latent", config.latent_size, 3 * h, use_bias=False, initializer=small, dtype=dtype
            )

    def start(self, source: Encoded, z: tf.Tensor | None) -> tuple[Condition, tf.Tensor]:
        """The condition and the first state [B, 1, H] for `source` and z [B, Z]."""
        state = tf.tanh(self.initial_state(source.summary))
        if z is None:
            gates = tf.zeros([tf.shape(state)[0], 3 * self.config.decoder_size], state.dtype)
        else:
            gates = self.latent_gates(z)
        condition = Condition(self.attention.prepare(source), tf.expand_dims(gates, 1))
        return condition, tf.expand_dims(state, 1)

    def step(
        self, previous: tf.Tensor, state: tf.Tensor, condition: Condition
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """From the last ids [B, K] and states [B, K, H] to logits [B, K, V] and the next states."""
        embedded = self.embedding(previous)
        gates = self._gates(embedded, condition)
        flat = [tf.reshape(x, [-1, x.shape[-1]]) for x in (state, gates)]
        state, context = (
            tf.reshape(x, [*tf.unstack(tf.shape(previous)), x.shape[-1]])
            for x in self._recurrence()(flat[0], flat[1], condition.source)
        )
        return self._logits(embedded, state, context, noise=None), state

    def call(
        self,
        source: Encoded,
        z: tf.Tensor | None,
        target: tf.Tensor,
        noise: Noise | None = None,
    ) -> tf.Tensor:
        """Float32 logits [B, T, V] for each position of `target` [B, T], given those before it."""
        condition, state = self.start(source, z)
        previous = tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=BOS)
        embedded = dropout(self.embedding(previous), self.config.dropout, noise)
        recurrence = self._recurrence()
        states, contexts = tf.scan(
            lambda last, gates: recurrence(last[0], gates, condition.source),
            swap_batch_and_time(self._gates(embedded, condition)),
            (tf.squeeze(state, 1), tf.zeros_like(source.summary)),
        )
        return self._logits(
            embedded, swap_batch_and_time(states), swap_batch_and_time(contexts), noise
        )

    def _gates(self, embedded: tf.Tensor, condition: Condition) -> tf.Tensor:
        return self.word_gru.input_gates(embedded) + condition.latent_gates

    def _recurrence(self) -> Recurrence:
        """The map from states [B K, H] and gates [B K, 3 H] to next states and contexts."""
        read_word, attend = self.word_gru.bind(), self.attention.bind()
        context_gates, read_context = self.context_gru.input_gates.bind(), self.context_gru.bind()

        def recurrence(
            state: tf.Tensor, gates: tf.Tensor, source: Attendable
        ) -> tuple[tf.Tensor, tf.Tensor]:
            state = read_word(state, gates)
            context = attend(state, source)
            return read_context(state, context_gates(context)), context

        return recurrence

    def _logits(
        self, embedded: tf.Tensor, state: tf.Tensor, context: tf.Tensor, noise: Noise | None
    ) -> tf.Tensor:
        hidden = self.activation(self.readout(tf.concat([embedded, state, context], -1)))
        logits = self.embedding.similarities(dropout(hidden, self.config.dropout, noise))
        return tf.nn.bias_add(tf.cast(logits, tf.float32), tf.cast(self.output_bias, tf.float32))
