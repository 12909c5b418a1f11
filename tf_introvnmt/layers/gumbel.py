"""The straight-through Gumbel-softmax (Jang et al., 2017), which carries gradient from E to D."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.embedding import Embedding
from tf_introvnmt.layers.noise import Noise


class GumbelSample(NamedTuple):
    ids: tf.Tensor  # [B, T], an exact sample from softmax(logits). No gradient passes through it.
    relaxed: tf.Tensor  # [B, T, V], a differentiable stand-in for one_hot(ids)


def gumbel_softmax(logits: tf.Tensor, temperature: float, noise: Noise) -> GumbelSample:
    """Draws an id at each position of `logits` [B, T, V]."""
    perturbed = logits + tf.ensure_shape(noise.gumbel(tf.shape(logits)), logits.shape)
    ids = tf.argmax(perturbed, axis=-1, output_type=tf.int32)
    scaled = perturbed if temperature == 1 else perturbed / temperature
    return GumbelSample(ids, tf.nn.softmax(scaled))


def embed_straight_through(sample: GumbelSample, embedding: Embedding) -> tf.Tensor:
    """The embeddings [B, T, W] of the sampled ids, with the gradient of `relaxed @ table`.

    Written as a custom gradient, the forward pass is a lookup and not a product over the
    vocabulary. The gradient goes to the sample alone: the table is E's, and only D learns from it.
    """

    @tf.custom_gradient
    def straight_through(
        relaxed: tf.Tensor, embedded: tf.Tensor
    ) -> tuple[tf.Tensor, Callable[[tf.Tensor], tuple[tf.Tensor, None]]]:
        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, None]:
            return tf.cast(embedding.similarities(upstream * embedding.scale), relaxed.dtype), None

        return tf.identity(embedded), gradient

    return straight_through(sample.relaxed, embedding(sample.ids))
