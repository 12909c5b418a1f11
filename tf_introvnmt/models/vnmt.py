"""VNMT (Zhang et al., 2016): one z per sentence. IntroVNMT (Sheng et al., 2020) has this model too.

    h_x = summary(encoder(x))          h_y = summary(encoder(y))
    p(z | x) = N(f(h_x))               q(z | x, y) = N(g([h_x; h_y]))

The source and the target share the encoder, but not the embeddings. Any backbone can have this z.
A recurrent decoder adds a projection of it to its first gates or, under `model.z_enters`, to its
readout. A Transformer adds it to its inputs.
"""

import tensorflow as tf

from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.latent import GaussianNetwork
from tf_introvnmt.models.inferer import Inferer, Reading


class VNMTInferer(Inferer):
    """An inferer that has VNMT's z wherever the system asks for one. It lacks only an encoder."""

    def build_latent(self) -> None:
        m, z = self.encoder.size, self.config.latent_size
        self.prior_network = GaussianNetwork(m, z, name="prior")
        self.posterior_network = GaussianNetwork(2 * m, z, name="posterior")

    def read_pair(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        return Reading(self.posterior_network(self.pair_features(source, embedded, mask)))

    def pair_features(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        """[h_x; h_y], which is [B, 2 M]. The arguments are those of `read_pair`."""
        target = self.encoder(embedded, mask)
        return tf.concat([source.summary, target.summary], -1)
