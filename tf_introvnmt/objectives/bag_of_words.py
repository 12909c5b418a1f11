"""The bag-of-words loss (Zhao et al., 2017), which gives z work that no decoder can take over."""

from typing import Any

import tensorflow as tf

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.objectives.cross_entropy import sum_over_words


class BagOfWords(SizedLayer):
    """Predicts a target's pieces, in any order, from z and the source."""

    def __init__(self, input_size: int, units: int, vocab_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.input_size = input_size
        self.units = units
        self.vocab_size = vocab_size
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        self.hidden = Linear(self.input_size, self.units, name="hidden", dtype=self.dtype_policy)
        self.logits = Linear(self.units, self.vocab_size, name="logits", dtype=self.dtype_policy)

    def call(self, z: tf.Tensor, source_summary: tf.Tensor) -> tf.Tensor:
        """From z [B, Z] and h_x [B, M] to logits [B, V]."""
        return self.logits(tf.tanh(self.hidden(tf.concat([z, source_summary], -1))))


def bag_of_words_loss(logits: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
    """The cross-entropy [B] of all the ids of `target` [B, T] under the same `logits` [B, V]."""
    log_probs = tf.gather(tf.nn.log_softmax(logits), target, batch_dims=1)
    return -sum_over_words(log_probs, target)
