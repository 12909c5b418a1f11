"""The Transformer (Vaswani et al., 2017). Its sublayers are in `layers/transformer.py`.

With VNMT's z (`vnmt.py`), a projection of z is added to every input of the decoder. In search, the
keys and values of each position are computed once, and cached. T5 and Marian are settings of
`model.transformer`, which `pretrained/` reads from their checkpoints.
"""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.errors import UserError
from tf_introvnmt.layers.attention import MASKED_ENERGY, padding_bias
from tf_introvnmt.layers.embedding import Embedding, previous_ids
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.linear import Linear
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.layers.noise import Noise, dropout, noise_for
from tf_introvnmt.layers.positions import relative_bias, with_positions
from tf_introvnmt.layers.transformer import (
    CrossAttention,
    FeedForward,
    KeysAndValues,
    SelfAttention,
    TransformerEncoder,
    final_norm,
)
from tf_introvnmt.models.decoder import Decoder, WordLatent
from tf_introvnmt.models.vnmt import VNMTInferer

Cache = Sequence[KeysAndValues]  # for each layer, of the positions so far


class TransformerCondition(NamedTuple):
    """What stays fixed while a sentence is decoded."""

    sources: Sequence[KeysAndValues]  # for each layer, [B, N, S, W / N]
    padding_bias: tf.Tensor  # [B, 1, 1, S]
    latent_input: tf.Tensor  # [B, W], what z adds to every position's input


class TransformerInferer(VNMTInferer):
    """The inferer of the Transformer systems. With a z, its one encoder reads both sentences."""

    def make_encoder(self) -> TransformerEncoder:
        return TransformerEncoder(
            size=self.config.embedding_size,
            depth=self.config.layers,
            heads=self.config.heads,
            feedforward_size=self.config.feedforward_size,
            dropout=self.config.dropout,
            placement=self.config.norm,
            style=self.config.transformer,
            name="encoder",
            dtype=self.dtype_policy,
        )


class TransformerDecoder(Decoder):
    """The decoder of the Transformer systems. The encoder's states must have its width."""

    MAX_HYPOTHESES = 512  # each holds its cache

    def build_body(self) -> None:
        config, w = self.config, self.config.embedding_size
        if self.memory_size != w:
            raise UserError(
                f"The Transformer's decoder needs an encoder of size {w}, which is "
                f"model.embedding_size, and this one has {self.memory_size}. Change either."
            )
        style = config.transformer
        layers = range(style.decoder_layers or config.layers)
        heads = style.decoder_heads or config.heads
        units = style.decoder_feedforward_size or config.feedforward_size
        common = {
            "dropout": config.dropout,
            "placement": config.norm,
            "style": style,
            "dtype": self.dtype_policy,
        }
        self.self_attentions = [
            SelfAttention(w, heads, name=f"self_attention_{i}", **common) for i in layers
        ]
        self.source_attentions = [
            CrossAttention(w, heads, name=f"source_attention_{i}", **common) for i in layers
        ]
        self.feedforwards = [
            FeedForward(w, units, name=f"feedforward_{i}", **common) for i in layers
        ]
        self.final_norm = final_norm(w, config.norm, style)
        self.relative_bias = relative_bias(style, heads, two_sided=False)
        if not style.tied_output:
            self.output_embedding = self.make_embedding("target", "output_embedding")
        if self.parts.has_z:
            self.latent = self._make_latent()

    def start(self, source: Encoded, z: tf.Tensor | None) -> tuple[TransformerCondition, Cache]:
        sources = [attention.keys_and_values(source.memory) for attention in self.source_attentions]
        latent_input = tf.zeros_like(source.summary) if z is None else self.latent(z)
        condition = TransformerCondition(
            sources, padding_bias(source.mask)[:, None], tf.cast(latent_input, tf.float32)
        )
        no_positions = sources[0].keys[:, :, :0]
        return condition, [KeysAndValues(no_positions, no_positions)] * len(sources)

    def step(
        self,
        previous: tf.Tensor,
        state: Cache,
        condition: TransformerCondition,
        words: WordLatent | None,
    ) -> tuple[tf.Tensor, Cache]:
        position = tf.shape(state[0].keys)[2]
        x = self._stream(self.embedding(previous), position, condition.latent_input)
        bias = self._with_relative_bias(None, position[None], tf.range(position + 1))
        new_state = []
        for layer, source in enumerate(condition.sources):
            x, cache = self.self_attentions[layer].step(x, state[layer], bias)
            x = self.source_attentions[layer].step(x, source, condition.padding_bias)
            x = self.feedforwards[layer](x)
            new_state.append(cache)
        return self.step_logits({"stream": x}), new_state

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
        """The `attention` is the mean over all layers and heads, which aligns words best."""
        noise = noise_for(training, noise)
        condition, _ = self.start(source, z)
        positions = tf.range(tf.shape(target)[1])
        causal_bias = tf.where(positions > positions[:, None], MASKED_ENERGY, 0.0)
        bias = self._with_relative_bias(causal_bias, positions, positions)
        embedded = dropout(self.embedding(previous_ids(target)), self.config.dropout, noise)
        x = self._stream(embedded, positions, condition.latent_input[:, None])
        attentions = []
        for layer, attended in enumerate(condition.sources):
            x = self.self_attentions[layer](x, bias, noise=noise)
            x, weights = self.source_attentions[layer](
                x, attended, condition.padding_bias, noise=noise
            )
            x = self.feedforwards[layer](x, noise=noise)
            attentions.append(weights)
        if keep_attention:
            by_layer = [tf.reduce_mean(weights, 1) for weights in attentions]
            return {"stream": x, "attention": tf.add_n(by_layer) / len(by_layer)}
        return {"stream": x}

    def read_out(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        return tf.cast(self.final_norm(outputs["stream"]), self.compute_dtype)

    def output_table(self) -> Embedding:
        return self.embedding if self.config.transformer.tied_output else self.output_embedding

    def _make_latent(self) -> Linear:
        """In a pretrained model it starts at zero, so that adding z changes no output."""
        size = self.config.embedding_size
        if self.config.pretrained_pieces is None:
            return self.z_projection(size, "latent")
        return Linear(
            self.config.latent_size,
            size,
            use_bias=False,
            initializer="zeros",
            name="latent",
            dtype=self.dtype_policy,
        )

    def _with_relative_bias(
        self, bias: tf.Tensor | None, queries: tf.Tensor, keys: tf.Tensor
    ) -> tf.Tensor | None:
        """`bias` of self-attention, plus any that lies between these positions [T] and [S]."""
        if self.relative_bias is None:
            return bias
        relative = self.relative_bias(queries, keys)
        return relative if bias is None else bias + relative

    def _stream(
        self, embedded: tf.Tensor, positions: tf.Tensor, latent_input: tf.Tensor
    ) -> tf.Tensor:
        """The residual stream as it enters the first layer."""
        x = with_positions(embedded, positions, self.config.transformer)
        if not self.parts.has_z:
            return x
        if self.config.pretrained_pieces is None:
            return x + latent_input
        # Pretrained embeddings may have any size: T5's are 20 times ours. z is scaled to match.
        size = tf.sqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True))
        return x + latent_input * tf.stop_gradient(size)
