"""VRNMT (Su et al., 2018): RNNSearch with one z per target word.

    s'_i = GRU(s_{i-1}, y_{i-1}, z_{i-1})    c_i = attention(s'_i)    s_i = GRU(s'_i, c_i)
    p(z_i) = N(f([y_{i-1}; s_i; c_i]))       q(z_i) = N(g([y_{i-1}; s_i; c_i; y_i]))
    logits = W_o tanh(W [y_{i-1}; s_i; c_i; z_i])

z_0 is zero. The paper has a single GRU; ours is conditional, so that RNNSearch can warm-start it.
"""

import tensorflow as tf

from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.latent import GaussianNetwork
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.inferer import Reading
from tf_introvnmt.models.recurrent_decoder import Position
from tf_introvnmt.models.rnnsearch import GRUDecoder, GRUInferer


class VRNMTInferer(GRUInferer):
    def build_latent(self) -> None:
        w, z = self.config.embedding_size, self.config.latent_size
        features = w + self.config.decoder_size + self.encoder.size
        self.word_prior = GaussianNetwork(features, z, name="word_prior")
        self.word_posterior = GaussianNetwork(features + w, z, name="word_posterior")

    def read_pair(self, source: Encoded, embedded: tf.Tensor, mask: tf.Tensor) -> Reading:
        return Reading(posterior=None, cues=embedded)  # q(z_i) is told y_i


class VRNMTDecoder(GRUDecoder):
    LOOP_READS_WORD = True

    def build_latent(self) -> None:
        self.latent_readout = self.z_projection(self.config.embedding_size, "latent_readout")
        super().build_latent()

    def first_state(self, source: Encoded, z: tf.Tensor | None) -> Tensors:
        return super().first_state(source, z) | {"z": self.zeros(source, self.config.latent_size)}

    def recurrence(self, state: Tensors, position: Position) -> tuple[Tensors, Tensors]:
        gates = position.gates + self.latent_gates(state["z"])
        s, c, attention = self.conditional_gru(state["s"], gates, position.source)
        features = tf.concat([position.embedded, s, c], -1)
        z = position.draw_z(features)
        return {"s": s, "z": z}, {"features": features, "z": z, "attention": attention}

    def output_sizes(self) -> dict[str, int]:
        return {"features": self.readout.input_size, "z": self.config.latent_size}

    def pre_activation(self, outputs: Tensors) -> tf.Tensor:
        return self.readout(outputs["features"]) + self.latent_readout(outputs["z"])
