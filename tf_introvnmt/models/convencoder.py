"""The convolutional encoder of Gehring et al. (2017), and the LSTM decoder that reads it.

Word and position embeddings enter two stacks of width-3 convolutions. A layer is tanh(conv(x) + x),
and the last has no residual. CNN-a gives the keys k_j, and CNN-c the values v_j.

    a_ij = softmax_j((W s_{i-1} + y_{i-1}) . k_j / sqrt(width))
    c_i = sum_j a_ij v_j                     s_i = LSTM(s_{i-1}, [y_{i-1}; c_i])
"""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from tf_introvnmt.layers.attention import AttendedSource, attend, padding_bias
from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.encoder import Encoded, masked_mean
from tf_introvnmt.layers.linear import Linear, normal
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.noise import Noise
from tf_introvnmt.layers.recurrent import LSTM
from tf_introvnmt.models.recurrent_decoder import Position, RecurrentDecoder
from tf_introvnmt.models.vnmt import VNMTInferer

POSITIONS = 256  # that have an embedding of their own; later ones share the last


class ConvEncoder(SizedLayer):
    """CNN-a with `depth` layers and CNN-c with half as many. The memory is keys beside values."""

    def __init__(self, width: int, depth: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width = width
        self.depth = depth
        self.size = 2 * width
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        initializer = normal(0.5 * self.width**-0.5)
        self.positions = self.add_weight(
            (POSITIONS, self.width), initializer, name="positions", autocast=False
        )
        self.cnn_a = [self._convolution(f"cnn_a_{i}") for i in range(self.depth)]
        self.cnn_c = [self._convolution(f"cnn_c_{i}") for i in range(max(self.depth // 2, 1))]

    def call(self, embedded: tf.Tensor, is_text: tf.Tensor, noise: Noise | None = None) -> Encoded:
        places = tf.minimum(tf.range(tf.shape(embedded)[1]), POSITIONS - 1)
        positions = tf.gather(tf.identity(self.positions), places) * self.width**0.5
        x = embedded + tf.cast(positions, embedded.dtype)
        mask = tf.cast(is_text, x.dtype)[:, :, None]
        keys = _run_stack(self.cnn_a, x, mask)
        values = _run_stack(self.cnn_c, x, mask)
        memory = tf.concat([keys, values], -1)
        return Encoded(memory, is_text, masked_mean(memory, is_text))

    def _convolution(self, name: str) -> Linear:
        return Linear(3 * self.width, self.width, name=name, dtype=self.dtype_policy)


def _run_stack(layers: Sequence[Linear], x: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
    for layer in layers[:-1]:
        x = tf.tanh(_convolve(layer, x * mask) + x)
    return tf.tanh(_convolve(layers[-1], x * mask))


def _convolve(layer: Linear, x: tf.Tensor) -> tf.Tensor:
    """One product over each word and its neighbours, which needs no set-up for each new shape."""
    padded = tf.pad(x, [[0, 0], [1, 1], [0, 0]])
    return layer(tf.concat([padded[:, :-2], x, padded[:, 2:]], -1))


class ConvInferer(VNMTInferer):
    def make_encoder(self) -> ConvEncoder:
        width, depth = self.config.embedding_size, self.config.layers
        return ConvEncoder(width, depth, name="encoder", dtype=self.dtype_policy)


class DotAttention(SizedLayer):
    """The attention above, over a memory that holds keys beside values."""

    def __init__(self, state_size: int, width: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})  # the source's bias must stay float32
        self.state_size = state_size
        self.width = width
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        self.query = Linear(self.state_size, self.width, name="query", dtype=self.dtype_policy)

    def prepare(self, source: Encoded) -> AttendedSource:
        keys, values = tf.split(source.memory, 2, -1)
        # Our embeddings have unit variance, so unscaled the softmax would begin saturated.
        return AttendedSource(keys * self.width**-0.5, values, padding_bias(source.mask))

    def call(
        self, state: tf.Tensor, word: tf.Tensor, source: AttendedSource
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """From states [B, state_size] and words [B, W] to contexts [B, W] and weights [B, S]."""
        queries = tf.expand_dims(self.query(state) + word, 1)
        return attend(tf.matmul(queries, source.keys, transpose_b=True), source)


class ConvDecoder(RecurrentDecoder):
    LOOP_READS_WORD = True

    def build_attention(self) -> None:
        h, w = self.config.decoder_size, self.config.embedding_size
        self.attention = DotAttention(h, w, name="attention", dtype=self.dtype_policy)

    def build_recurrence(self) -> None:
        w, h, dtype = self.config.embedding_size, self.config.decoder_size, self.dtype_policy
        self.word_rnn = LSTM(w, h, name="lstm", dtype=dtype)
        self.context_gates = Linear(w, LSTM.GATES * h, use_bias=False, name="context", dtype=dtype)
        self.readout = Linear(h, w, name="readout", dtype=dtype)

    def first_state(self, source: Encoded, z: tf.Tensor | None) -> Tensors:
        zeros = self.zeros(source, self.config.decoder_size)
        return {"s": zeros, "cell": zeros}

    def recurrence(self, state: Tensors, position: Position) -> tuple[Tensors, Tensors]:
        c, attention = self.attention(state["s"], position.embedded, position.source)
        gates = position.gates + self.context_gates(c)
        s, cell = self.word_rnn.step(state["s"], state["cell"], gates)
        return {"s": s, "cell": cell}, {"s": s, "attention": attention}

    def output_sizes(self) -> dict[str, int]:
        return {"s": self.config.decoder_size}

    def pre_activation(self, outputs: Tensors) -> tf.Tensor:
        return self.readout(outputs["s"])
