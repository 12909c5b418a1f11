"""Priors and posteriors over z. The only module that uses TensorFlow Probability."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import tensorflow as tf
import tensorflow_probability as tfp  # loads lazily: a model without z never pays for it

from tf_introvnmt.layers.base import SizedLayer
from tf_introvnmt.layers.linear import Linear, normal


class Gaussian(NamedTuple):
    """A diagonal Gaussian as two tensors, which can pass through a loop.

    Attributes:
        mean: Float32 [..., Z].
        stddev: Float32 [..., Z].
    """

    mean: tf.Tensor
    stddev: tf.Tensor

    def draw(self, epsilon: tf.Tensor) -> tf.Tensor:
        """A reparameterised sample if `epsilon` is standard normal, and the mean if it is 0."""
        return self.mean + self.stddev * epsilon

    def distribution(self) -> Any:
        """The same as a tfp distribution, with the event shape [Z]."""
        return tfp.distributions.Independent(tfp.distributions.Normal(self.mean, self.stddev), 1)


def kl_divergence(posterior: Gaussian, prior: Gaussian) -> tf.Tensor:
    """KL(posterior || prior) in nats, summed over the last axis. It is IntroVNMT's Eq. 6."""
    return tfp.distributions.kl_divergence(posterior.distribution(), prior.distribution())


class Latents(NamedTuple):
    """The L latent variables of each pair: the sentence's z first, and then each word's.

    Attributes:
        z: [B, L, Z], drawn from the posterior.
        prior: The prior of each z.
        posterior: The posterior of each z.
        mask: [B, L], False on padding.
    """

    z: tf.Tensor
    prior: Gaussian
    posterior: Gaussian
    mask: tf.Tensor

    @classmethod
    def of_sentence(
        cls, z: tf.Tensor, prior: Gaussian, posterior: Gaussian, mask: tf.Tensor
    ) -> "Latents":
        """One latent variable per pair, from a `z` [B, Z], its Gaussians and a `mask` [B]."""
        return cls(*tf.nest.map_structure(lambda x: x[:, None], (z, prior, posterior, mask)))

    @classmethod
    def joined(cls, groups: Sequence["Latents"]) -> "Latents":
        return cls(*tf.nest.map_structure(lambda *tensors: tf.concat(tensors, 1), *groups))

    def kl(self) -> tf.Tensor:
        """Each pair's KL [B]: the sum over its latent variables."""
        return self._sum(kl_divergence(self.posterior, self.prior))

    def log_ratio(self) -> tf.Tensor:
        """Each pair's log p(z) - log q(z): [B]."""
        log_p = self.prior.distribution().log_prob(self.z)
        log_q = self.posterior.distribution().log_prob(self.z)
        return self._sum(log_p - log_q)

    def mean_z(self) -> tf.Tensor:
        """The mean [B, Z] of each pair's z."""
        weights = tf.cast(self.mask, tf.float32)[:, :, None]
        return tf.reduce_sum(weights * self.z, 1) / tf.maximum(tf.reduce_sum(weights, 1), 1)

    def _sum(self, values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.where(self.mask, values, 0.0), axis=1)


class GaussianNetwork(SizedLayer):
    """VNMT's network from features [..., input_size] to a `Gaussian` over [..., latent_size].

    One tanh layer of z's size gives the mean and the log-variance. It starts near N(0, I), so the
    first KL is small whatever the size of z. It always computes in float32.
    """

    def __init__(self, input_size: int, latent_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.input_size = input_size
        self.latent_size = latent_size
        self.build_now()

    def build(self, input_shape: None = None) -> None:
        size, dtype = self.latent_size, self.dtype_policy
        self.hidden = Linear(self.input_size, size, name="hidden", dtype=dtype)
        self.moments = Linear(
            size, 2 * size, initializer=normal(1 / size), name="moments", dtype=dtype
        )

    def call(self, x: tf.Tensor) -> Gaussian:
        mean, log_variance = tf.split(self.moments(tf.tanh(self.hidden(x))), 2, -1)
        return Gaussian(mean, tf.exp(0.5 * log_variance))


class SoftplusGaussianNetwork(GaussianNetwork):
    """Schulz et al.'s network: the mean and the scale each have a tanh layer of twice z's size."""

    INITIAL_STDDEV = 1.0

    def build(self, input_shape: None = None) -> None:
        size, dtype = self.latent_size, self.dtype_policy
        for_mean, for_scale = normal(self._mean_weights_stddev()), normal(1 / size)
        self.hidden = Linear(self.input_size, 4 * size, name="hidden", dtype=dtype)  # both layers
        self.mean = Linear(2 * size, size, initializer=for_mean, name="mean", dtype=dtype)
        self.scale = Linear(2 * size, size, initializer=for_scale, name="scale", dtype=dtype)
        inverse_softplus = math.log(math.expm1(self.INITIAL_STDDEV))
        self.scale.bias.assign(tf.fill([size], inverse_softplus))

    def call(self, x: tf.Tensor) -> Gaussian:
        for_mean, for_scale = tf.split(tf.tanh(self.hidden(x)), 2, -1)
        return Gaussian(self.mean(for_mean), tf.nn.softplus(self.scale(for_scale)))

    def _mean_weights_stddev(self) -> float:
        return 1 / self.latent_size


class SoftplusPosteriorNetwork(SoftplusGaussianNetwork):
    """It starts narrow and with means that differ, or D would take z for noise and shut it out."""

    INITIAL_STDDEV = 0.3

    def _mean_weights_stddev(self) -> float:
        return 1 / math.sqrt(2 * self.latent_size)
