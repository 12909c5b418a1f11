"""The Transformer's decoder. In search, each position's keys and values are computed once."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.attention import padding_bias
from tf_introvnmt.layers.embedding import shifted
from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.loop import Tensors, merge_beams, split_beams
from tf_introvnmt.layers.noise import Noise, dropout
from tf_introvnmt.layers.transformer import (
    FeedForward,
    Memory,
    MultiHeadAttention,
    final_norm,
    sinusoids,
    sublayers,
)
from tf_introvnmt.models.decoder import Decoder, WordLatent

Cache = Sequence[Memory]  # for each layer, of the positions so far


class Condition(NamedTuple):
    memories: Sequence[Memory]  # of the source, for each layer
    bias: tf.Tensor  # [B, 1, 1, S]
    offset: tf.Tensor  # [B, 1, W], what z adds to every position's input


class TransformerDecoder(Decoder):
    MAX_HYPOTHESES = 512  # each holds its cache

    def build_body(self) -> None:
        self.self_attentions = sublayers(MultiHeadAttention, "self_attention", self)
        self.source_attentions = sublayers(MultiHeadAttention, "source_attention", self)
        self.feedforwards = sublayers(FeedForward, "feedforward", self)
        self.final_norm = final_norm(self.config)
        if self.parts.has_z:
            self.latent = self.from_z("latent", self.config.embedding_size)

    def start(self, source: Encoded, z: tf.Tensor | None) -> tuple[Condition, Cache]:
        memories = [attention.remember(source.memory) for attention in self.source_attentions]
        offset = tf.zeros_like(source.summary) if z is None else self.latent(z)
        bias, empty = padding_bias(source.mask)[:, None], memories[0].keys[:, :, :0]
        condition = Condition(memories, bias, tf.cast(offset, tf.float32)[:, None])
        return condition, [Memory(empty, empty)] * len(memories)

    def step(
        self, previous: tf.Tensor, state: Cache, condition: Condition, words: WordLatent | None
    ) -> tuple[tf.Tensor, Cache]:
        beams, cache = tf.shape(previous), []
        x = self._inputs(self.embedding(previous), tf.shape(state[0].keys)[3], condition)
        for i, past in enumerate(merge_beams(state)):
            x, new = self.self_attentions[i].to_self(merge_beams(x)[:, None], past, 0.0, None)
            # To the source, K hypotheses are as K positions, so they share its keys and values.
            x, _ = self._read_source(i, split_beams(x[:, 0], beams), condition, None)
            cache.append(new)
        return self.logits({"stream": x}), split_beams(cache, beams)

    def call(
        self,
        source: Encoded,
        z: tf.Tensor | None,
        target: tf.Tensor,
        words: WordLatent | None = None,
        noise: Noise | None = None,
        keep_attention: bool = False,
    ) -> Tensors:
        """The `attention` is the last layer's, averaged over its heads."""
        condition, positions = self.start(source, z)[0], tf.range(tf.shape(target)[1])
        embedded = dropout(self.embedding(shifted(target)), self.config.dropout, noise)
        x = self._inputs(embedded, positions, condition)
        future = tf.where(positions > positions[:, None], -1e9, 0.0)
        for i, attention in enumerate(self.self_attentions):
            x, _ = attention.to_self(x, None, future, noise)
            x, weights = self._read_source(i, x, condition, noise)
        return {"stream": x} | ({"attention": tf.reduce_mean(weights, 1)} if keep_attention else {})

    def read_out(self, outputs: Tensors, noise: Noise | None = None) -> tf.Tensor:
        return tf.cast(self.final_norm(outputs["stream"]), self.compute_dtype)

    def _inputs(self, embedded: tf.Tensor, positions: tf.Tensor, condition: Condition) -> tf.Tensor:
        x = tf.cast(embedded, tf.float32) + sinusoids(positions, self.config.embedding_size)
        return x + condition.offset if self.parts.has_z else x

    def _read_source(
        self, layer: int, x: tf.Tensor, condition: Condition, noise: Noise | None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The rest of a layer, after its self-attention."""
        attention, memory = self.source_attentions[layer], condition.memories[layer]
        x, weights = attention.to_source(x, memory, condition.bias, noise)
        return self.feedforwards[layer](x, noise=noise), weights
