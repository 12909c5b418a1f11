"""The prior and the posterior over z. The only module that uses TensorFlow Probability."""

from typing import Any

import keras
import tensorflow as tf
import tensorflow_probability as tfp  # loads lazily: a model without z never pays for it

from tf_introvnmt.layers.linear import linear
from tf_introvnmt.layers.noise import Noise

Distribution = Any  # a tfp.distributions.Distribution; naming the class would load the library


class DiagonalGaussian(keras.layers.Layer):
    """Maps sentence summaries to a Gaussian over z, always in float32."""

    def __init__(self, input_size: int, latent_size: int, **kwargs: Any) -> None:
        super().__init__(dtype="float32", **kwargs)
        self.input_size, self.latent_size = input_size, latent_size
        self.build()

    def build(self, input_shape: None = None) -> None:
        size, dtype = self.latent_size, self.dtype_policy
        # Both distributions start near N(0, I), so the first KL is small whatever the size of z.
        small = keras.initializers.RandomNormal(stddev=1 / size)
        self.hidden = linear("hidden", self.input_size, size, dtype=dtype)
        self.moments = linear("moments", size, 2 * size, initializer=small, dtype=dtype)

    def call(self, summary: tf.Tensor) -> tf.Tensor:
        """The mean and the log-variance, side by side: [B, 2 Z]."""
        return self.moments(tf.tanh(self.hidden(summary)))

    def distribution(self, summary: tf.Tensor) -> Distribution:
        """The distribution, with batch shape [B] and event shape [Z]."""
        mean, log_variance = tf.split(self(summary), 2, axis=-1)
        normal = tfp.distributions.Normal(mean, tf.exp(0.5 * log_variance))
        return tfp.distributions.Independent(normal, reinterpreted_batch_ndims=1)


def kl_divergence(posterior: Distribution, prior: Distribution) -> tf.Tensor:
    """Eq. 6, for each sentence: [B], in nats."""
    return tfp.distributions.kl_divergence(posterior, prior)


def sample(distribution: Distribution, noise: Noise) -> tf.Tensor:
    """One reparameterised draw [B, Z]."""
    mean = distribution.mean()
    epsilon = tf.ensure_shape(noise.normal(tf.shape(mean)), mean.shape)
    return mean + distribution.stddev() * epsilon
