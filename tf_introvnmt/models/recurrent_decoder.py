"""What the recurrent decoders share: teacher forcing and the search step, over one recurrence."""

import abc
import dataclasses
from typing import NamedTuple

import keras
import tensorflow as tf

from tf_introvnmt.layers.attention import AdditiveAttention, AttendedSource
from tf_introvnmt.layers.embedding import previous_ids
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.loop import Tensors, unroll
from tf_introvnmt.layers.noise import Noise, dropout, noise_for
from tf_introvnmt.models.decoder import Decoder, WordLatent


class RecurrentCondition(NamedTuple):
    """What stays fixed while a sentence is decoded."""

    source: AttendedSource
    latent_gates: tf.Tensor  # [B, gates], what a sentence's z adds at every step
    latent_outputs: Tensors  # what it adds to the readout [B, W], if it enters there instead


@dataclasses.dataclass(frozen=True)
class Position:
    """All that the recurrence is given at one position of the target, besides its state."""

    source: AttendedSource
    inputs: Tensors
    words: WordLatent | None

    @property
    def gates(self) -> tf.Tensor:
        """[B, gates], what the last word and the sentence's z give to the gates of `word_rnn`."""
        return self.inputs["gates"]

    @property
    def embedded(self) -> tf.Tensor:
        """[B, W], the last word. Only a decoder that sets `LOOP_READS_WORD` has it."""
        return self.inputs["embedded"]

    def draw_z(self, features: tf.Tensor) -> tf.Tensor:
        """This word's z [B, Z], in a model that has one for each word."""
        assert self.words is not None
        return tf.cast(self.words.draw(features, self.inputs), features.dtype)


class RecurrentDecoder(Decoder):
    """A decoder that is defined by one `recurrence`, which training and search both run.

    The embeddings, their product with the gates and the readout do not depend on the state, so
    teacher forcing computes them outside its time loop.
    """

    LOOP_READS_WORD = False  # each input of the loop slows its gradient, so this one is optional

    sentence_readout: Linear | None = None  # z's projection, where z enters at the readout

    @abc.abstractmethod
    def build_recurrence(self) -> None:
        """Makes `word_rnn`, whose gates get the last word and z, and the subclass's other parts."""

    @abc.abstractmethod
    def first_state(self, source: Encoded, z: tf.Tensor | None) -> Tensors:
        """The state before the first word. Each of its parts is [B, ..., size]."""

    @abc.abstractmethod
    def recurrence(self, state: Tensors, position: Position) -> tuple[Tensors, Tensors]:
        """The next state and the outputs, each [B, size]. One output is the `attention`."""

    @abc.abstractmethod
    def output_sizes(self) -> dict[str, int]:
        """The size of each output of `recurrence` that is needed after the loop."""

    @abc.abstractmethod
    def pre_activation(self, outputs: Tensors) -> tf.Tensor:
        """The readout [..., W] before its activation. `outputs` also hold the `embedded` words."""

    def build_body(self) -> None:
        self.build_attention()
        self.build_recurrence()
        self.activation = tf.tanh
        if self.config.readout == "rms_norm":
            self.activation = keras.layers.RMSNormalization(
                name="rms_norm", dtype=self.dtype_policy
            )
            self.activation.build((None, self.config.embedding_size))
        if self.parts.has_z:
            self.build_latent()

    def build_attention(self) -> None:
        """Makes `attention`, and `initial_state`, which reads the source's summary."""
        h, m, dtype = self.config.decoder_size, self.memory_size, self.dtype_policy
        self.initial_state = Linear(m, h, name="initial_state", dtype=dtype)
        self.attention: keras.layers.Layer = AdditiveAttention(
            self.query_size(), m, self.config.attention_size, name="attention", dtype=dtype
        )

    def query_size(self) -> int:
        return self.config.decoder_size

    def build_latent(self) -> None:
        """Makes the weights through which z enters."""
        if self.config.z_enters == "readout" and self.parts.latent == "sentence":
            self.sentence_readout = self.z_projection(self.config.embedding_size, "latent")
        else:
            self.latent_gates = self.z_projection(self.word_rnn.input_gates.units, "latent")

    def sentence_gates(self, z: tf.Tensor | None) -> tf.Tensor | None:
        """What the sentence's z [B, Z] adds to the gates of `word_rnn` at every step."""
        if z is None or self.sentence_readout is not None:
            return None
        return self.latent_gates(z)

    def start(self, source: Encoded, z: tf.Tensor | None) -> tuple[RecurrentCondition, Tensors]:
        gates = self.sentence_gates(z)
        if gates is None:
            gates = self.zeros(source, self.word_rnn.input_gates.units)
        condition = RecurrentCondition(self.attention.prepare(source), gates, self._z_outputs(z))
        return condition, self.first_state(source, z)

    def step(
        self,
        previous: tf.Tensor,
        state: Tensors,
        condition: RecurrentCondition,
        words: WordLatent | None,
    ) -> tuple[tf.Tensor, Tensors]:
        embedded = self.embedding(previous)
        inputs = self._loop_inputs(embedded, condition.latent_gates, words)
        state, outputs = self.recurrence(state, Position(condition.source, inputs, words))
        return self.step_logits(outputs | condition.latent_outputs | {"embedded": embedded}), state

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
        noise = noise_for(training, noise)
        condition, state = self.start(source, z)
        embedded = dropout(self.embedding(previous_ids(target)), self.config.dropout, noise)
        inputs = self._loop_inputs(embedded, condition.latent_gates[:, None], words)
        sizes: dict[str, int | None] = {**self.output_sizes()}
        if keep_attention:
            sizes["attention"] = None

        def advance(state: Tensors, inputs: Tensors) -> tuple[Tensors, Tensors]:
            return self.recurrence(state, Position(condition.source, inputs, words))

        outputs = unroll(self, advance, state, inputs, sizes) | {"embedded": embedded}
        for name, of_sentence in condition.latent_outputs.items():
            outputs[name] = of_sentence[:, None] + tf.zeros_like(embedded)
        return outputs

    def read_out(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        hidden = self.pre_activation(outputs)
        if "sentence_readout" in outputs:
            hidden += outputs["sentence_readout"]
        return dropout(self.activation(hidden), self.config.dropout, noise)

    def zeros(self, source: Encoded, size: int) -> tf.Tensor:
        """Zeros [B, size], with a row for each sentence of `source`."""
        return tf.zeros([tf.shape(source.mask)[0], size], self.compute_dtype)

    def _z_outputs(self, z: tf.Tensor | None) -> Tensors:
        if self.sentence_readout is None:
            return {}
        return {"sentence_readout": self.sentence_readout(z)}

    def _loop_inputs(
        self, embedded: tf.Tensor, latent_gates: tf.Tensor, words: WordLatent | None
    ) -> Tensors:
        inputs = {"gates": self.word_rnn.input_gates(embedded) + latent_gates}
        if self.LOOP_READS_WORD:
            inputs["embedded"] = embedded
        return inputs | words.inputs if words else inputs
