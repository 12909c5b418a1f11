"""What the recurrent decoders share: teacher forcing and the search step, over one recurrence."""

import abc
from collections.abc import Callable
from typing import NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.layers.attention import AdditiveAttention, Attendable
from tf_introvnmt.layers.embedding import shifted
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.loop import Tensors, merge_beams, split_beams, unroll
from tf_introvnmt.layers.noise import Noise, dropout
from tf_introvnmt.models.decoder import Decoder, WordLatent


class Condition(NamedTuple):
    """What stays fixed while a sentence is decoded."""

    source: Attendable
    latent_gates: tf.Tensor  # [B, 1, gates], what a sentence's z adds at every step


Choose = Callable[[tf.Tensor], tf.Tensor]
# (state, one position's inputs, source, features to z or None) -> (next state, outputs)
Recurrence = Callable[[Tensors, Tensors, Attendable, Choose | None], tuple[Tensors, Tensors]]


class RecurrentDecoder(Decoder):
    """Teacher forcing (`call`) and search (`step`) are both `_inputs`, `_recurrence` and `logits`.

    The first and the last do not depend on the state, so they stay outside the time loop.
    """

    ATTENDS_WITH_WORD = False  # whether attention reads the last word's embedding

    def build_body(self) -> None:
        self._build_attention()
        self._build_recurrence()
        self.activation = tf.tanh
        if self.config.readout == "rms_norm":
            self.activation = keras.layers.RMSNormalization(
                name="rms_norm", dtype=self.dtype_policy
            )
            self.activation.build((None, self.config.embedding_size))
        if self.parts.has_z:
            self._build_latent()

    def start(self, source: Encoded, z: tf.Tensor | None) -> tuple[Condition, Tensors]:
        state = self._first_state(source)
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
        embedded = self.embedding(previous)
        flat = merge_beams((state, self._inputs(embedded, condition, words)))
        state, outputs = self._bind(condition, words)(*flat)
        outputs = {name: outputs[name] for name in self._output_sizes()}
        state, outputs = split_beams((state, outputs), tf.shape(previous))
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
        condition, state = self.start(source, z)
        embedded = dropout(self.embedding(shifted(target)), self.config.dropout, noise)
        keep: dict[str, int | None] = {**self._output_sizes()}
        if keep_attention:
            keep["attention"] = None
        inputs, step = self._inputs(embedded, condition, words), self._bind(condition, words)
        return unroll(step, state, inputs, keep, self.compute_dtype) | {"embedded": embedded}

    def read_out(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        return dropout(self.activation(self._readout(outputs)), self.config.dropout, noise)

    def _inputs(
        self, embedded: tf.Tensor, condition: Condition, words: WordLatent | None
    ) -> Tensors:
        inputs = {"gates": self.word_rnn.input_gates(embedded) + condition.latent_gates}
        if words or self.ATTENDS_WITH_WORD:  # each input of the loop slows its gradient
            inputs["embedded"] = embedded
        return inputs | words.cues if words else inputs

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

    def _build_attention(self) -> None:
        """Makes `attention`, and whatever else reads the source."""
        config, dtype = self.config, self.dtype_policy
        h, m = config.decoder_size, 2 * config.encoder_size
        query = h + config.embedding_size * self.ATTENDS_WITH_WORD
        self.initial_state = linear("initial_state", m, h, dtype=dtype)
        self.attention: keras.layers.Layer = AdditiveAttention(
            query, m, config.attention_size, name="attention", dtype=dtype
        )

    def _build_latent(self) -> None:
        self.latent_gates = self.from_z("latent", self.word_rnn.input_gates.units)

    def _first_hidden(self, source: Encoded) -> tf.Tensor:
        return tf.tanh(self.initial_state(source.summary))

    @abc.abstractmethod
    def _build_recurrence(self) -> None:
        """Makes `word_rnn`, whose gates get the last word and z, and the subclass's other parts."""

    @abc.abstractmethod
    def _first_state(self, source: Encoded) -> Tensors:
        """Each part is [B, ..., size]."""

    @abc.abstractmethod
    def _recurrence(self) -> Recurrence:
        """One step on tensors [B K, size]. Besides the outputs below it gives `attention`."""

    @abc.abstractmethod
    def _output_sizes(self) -> dict[str, int]:
        """What a step gives for the readout and for the KL."""

    @abc.abstractmethod
    def _readout(self, outputs: Tensors) -> tf.Tensor:
        """[..., W], before the activation."""
