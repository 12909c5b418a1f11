"""What every decoder D shares: teacher forcing and the search step, over one recurrence."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.config import ModelConfig, Parts
from tf_introvnmt.data.pieces import BOS
from tf_introvnmt.layers.attention import AdditiveAttention, Attendable
from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import Linear, linear
from tf_introvnmt.layers.loop import Tensors, unroll
from tf_introvnmt.layers.noise import Noise, dropout
from tf_introvnmt.layers.prediction import Prediction


class Condition(NamedTuple):
    """What stays fixed while a sentence is decoded."""

    source: Attendable
    latent_gates: tf.Tensor  # [B, 1, gates], what a sentence's z adds at every step


@dataclasses.dataclass(frozen=True)  # Keras refuses a tuple that mixes tensors with other things
class WordLatent:
    """How each word gets its z. The decoder does not know whether from a prior or a posterior."""

    choose: Callable[[tf.Tensor, Tensors], tf.Tensor]  # the decoder's features and the cues to z
    cues: Tensors  # each [B, T, size]; for one step of search, [B, K, size]


Choose = Callable[[tf.Tensor], tf.Tensor]
# (state, one position's inputs, source, features to z or None) -> (next state, outputs)
Recurrence = Callable[[Tensors, Tensors, Attendable, Choose | None], tuple[Tensors, Tensors]]


class Decoder(keras.layers.Layer, abc.ABC):
    """Gives p(y_t | y_<t, x, z).

    Teacher forcing (`call`) and search (`step`) are both `_inputs`, `_recurrence` and `logits`.
    The first and the last do not depend on the state, so they stay outside the time loop.
    """

    # What z adds at first. Small, so that a warm start begins as good as the model it came from.
    Z_GAIN = 0.1

    def __init__(self, config: ModelConfig, vocab_size: int, parts: Parts, **kwargs: Any) -> None:
        super().__init__(autocast=False, **kwargs)
        self.config, self.vocab_size, self.parts = config, vocab_size, parts
        self.build()

    def build(self, input_shape: None = None) -> None:
        config, dtype = self.config, self.dtype_policy
        w, h, m = config.embedding_size, config.decoder_size, 2 * config.encoder_size
        self.embedding = Embedding(self.vocab_size, w, name="embedding", dtype=dtype)
        self.initial_state = linear("initial_state", m, h, dtype=dtype)
        self.attention = AdditiveAttention(
            h, m, config.attention_size, name="attention", dtype=dtype
        )
        self._build_recurrence()
        self.activation = tf.tanh
        if config.readout == "rms_norm":
            self.activation = keras.layers.RMSNormalization(name="rms_norm", dtype=dtype)
            self.activation.build((None, w))
        self.output_bias = self.add_weight((self.vocab_size,), "zeros", name="output_bias")
        if self.parts.has_z:
            self.latent_gates = self._from_z("latent", self.word_rnn.input_gates.units)

    def start(self, source: Encoded, z: tf.Tensor | None) -> tuple[Condition, Tensors]:
        """The condition and the first state, each [B, size], for `source` and its z [B, Z]."""
        state = self._first_state(tf.tanh(self.initial_state(source.summary)))
        rows, dtype = tf.shape(source.summary)[0], self.compute_dtype
        gates = tf.zeros([rows, self.word_rnn.input_gates.units], dtype)
        if self.parts.word_z:  # the sentence's z, if there is one, only begins the chain
            no_z = tf.zeros([rows, self.config.latent_size], dtype)
            state["z"] = no_z if z is None else tf.cast(z, dtype)
        elif z is not None:
            gates = self.latent_gates(z)
        return Condition(self.attention.prepare(source), tf.expand_dims(gates, 1)), state

    def step(
        self, previous: tf.Tensor, state: Tensors, condition: Condition, words: WordLatent | None
    ) -> tuple[tf.Tensor, Tensors]:
        """From the last ids [B, K] and states [B, K, size] to logits [B, K, V] and new states."""
        embedded = self.embedding(previous)
        flat = tf.nest.map_structure(
            lambda x: tf.reshape(x, [-1, x.shape[-1]]),
            (state, self._inputs(embedded, condition, words)),
        )
        state, outputs = self._bind(condition, words)(*flat)
        state, outputs = tf.nest.map_structure(
            lambda x: tf.reshape(x, [*tf.unstack(tf.shape(previous)), x.shape[-1]]),
            (state, {name: outputs[name] for name in self._output_sizes()}),
        )
        return self.logits(outputs | {"embedded": embedded}), state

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

        `logits` reads them. With a z for each word they hold that `z`, and the `features` that it
        was chosen from.
        """
        condition, state = self.start(source, z)
        previous = tf.pad(target[:, :-1], [[0, 0], [1, 0]], constant_values=BOS)
        embedded = dropout(self.embedding(previous), self.config.dropout, noise)
        keep: dict[str, int | None] = {**self._output_sizes()}
        if keep_attention:
            keep["attention"] = None
        inputs, step = self._inputs(embedded, condition, words), self._bind(condition, words)
        return unroll(step, state, inputs, keep, self.compute_dtype) | {"embedded": embedded}

    def read_out(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        """What the output layer reads: [..., W]."""
        return dropout(self.activation(self._readout(outputs)), self.config.dropout, noise)

    def predict(self, hidden: tf.Tensor) -> Prediction:
        """The output layer, which is tied to the embeddings."""
        return Prediction.of(hidden, self.embedding.read(), tf.cast(self.output_bias, tf.float32))

    def logits(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        """Float32 [..., V]."""
        return self.predict(self.read_out(outputs, noise)).logits

    def _inputs(
        self, embedded: tf.Tensor, condition: Condition, words: WordLatent | None
    ) -> Tensors:
        gates = {"gates": self.word_rnn.input_gates(embedded) + condition.latent_gates}
        return gates if words is None else gates | {"embedded": embedded} | words.cues

    def _bind(
        self, condition: Condition, words: WordLatent | None
    ) -> Callable[[Tensors, Tensors], tuple[Tensors, Tensors]]:
        recurrence = self._recurrence()
        if words is None:
            return lambda state, inputs: recurrence(state, inputs, condition.source, None)

        def step(state: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
            def choose(features: tf.Tensor) -> tf.Tensor:
                return tf.cast(words.choose(features, inputs), self.compute_dtype)

            return recurrence(state, inputs, condition.source, choose)

        return step

    def _from_z(self, name: str, units: int) -> Linear:
        size = self.config.latent_size
        small = keras.initializers.RandomNormal(stddev=self.Z_GAIN * size**-0.5)
        return linear(name, size, units, use_bias=False, initializer=small, dtype=self.dtype_policy)

    @abc.abstractmethod
    def _build_recurrence(self) -> None:
        """Makes `word_rnn`, whose gates get the last word and z, and the subclass's other parts."""

    @abc.abstractmethod
    def _first_state(self, hidden: tf.Tensor) -> Tensors:
        """The state whose hidden part is `hidden` [B, H]."""

    @abc.abstractmethod
    def _recurrence(self) -> Recurrence:
        """One step on tensors [B K, size]. Besides the outputs below it gives `attention`."""

    @abc.abstractmethod
    def _output_sizes(self) -> dict[str, int]:
        """What a step gives for the readout and for the KL."""

    @abc.abstractmethod
    def _readout(self, outputs: Tensors) -> tf.Tensor:
        """[..., W], before the activation."""
