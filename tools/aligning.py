"""An inferer that aligns the two sentences before it pools them, for the ablation."""

import tensorflow as tf

from tf_introvnmt.extending import GaussianNetwork, GRUInferer, Reading, masked_mean, register
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import linear

SIZE = 128


@register
class AligningInferer(GRUInferer):
    def build_latent(self) -> None:
        m, z, dtype = self.encoder.size, self.config.latent_size, self.dtype_policy
        self.prior_network = GaussianNetwork(m, z, name="prior")
        self.posterior_network = GaussianNetwork(2 * m + 2 * SIZE, z, name="posterior")
        self.keys = linear("keys", m, SIZE, dtype=dtype)
        self.queries = linear("queries", m, SIZE, dtype=dtype)
        self.compare = linear("compare", 3 * SIZE, SIZE, dtype=dtype)

    def read_pair(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        target = self.encoder(embedded, mask)
        x, y = self.keys(source.memory), self.queries(target.memory)

        def mismatch(own: tf.Tensor, other: tf.Tensor, is_text: tf.Tensor) -> tf.Tensor:
            likeness = tf.matmul(own, other, transpose_b=True) * SIZE**-0.5
            found = tf.nn.softmax(tf.where(is_text[:, None], likeness, likeness.dtype.min)) @ other
            return tf.nn.relu(self.compare(tf.concat([own, found, own * found], -1)))

        both = [
            masked_mean(mismatch(y, x, source.mask), mask),
            masked_mean(mismatch(x, y, mask), source.mask),
        ]
        features = tf.concat([source.summary, target.summary, *both], -1)
        return Reading(self.posterior_network(features), cues=None)
