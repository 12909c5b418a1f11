"""Pushes a model's D where its z enters, and measures what that does to each pair's loss."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.models.weights import ROOT, Z_PROJECTION, warm_start, weights_of
from tf_introvnmt.objectives.cross_entropy import cross_entropy
from tf_introvnmt.text.vocabulary import PAD
from tf_introvnmt.tracing import IDS, traced_once

PRIOR_KERNEL = f"{ROOT}/inferer/prior/moments/kernel"

IdBatch = tuple[np.ndarray, np.ndarray]  # the source [B, S] and the target [B, T]


class GradientProbe:
    """It runs a twin of the model, whose epsilon is itself the vector [U] that z adds to D."""

    def __init__(self, model: TranslationModel, label_smoothing: float) -> None:
        weights = weights_of(model)
        units = weights[Z_PROJECTION].shape[1]
        config = model.config.model_copy(update={"latent_size": units})
        self._twin = TranslationModel(model.parts, config, model.vocab_sizes, dtype="float32")
        shapes = {name: array.shape for name, array in weights_of(self._twin).items()}
        shared = {name: array for name, array in weights.items() if array.shape == shapes[name]}
        transparent = {Z_PROJECTION: np.eye(units), PRIOR_KERNEL: np.zeros([units, 2 * units])}
        warm_start(self._twin, shared | transparent)

        self._label_smoothing = label_smoothing
        self._traced_probe = traced_once(self._probe, source=IDS, target=IDS)
        pushes = tf.TensorSpec([None, units])
        self._traced_loss = traced_once(self._total_loss, source=IDS, target=IDS, pushes=pushes)

    def gradients_and_features(self, batches: Iterable[IdBatch]) -> tuple[np.ndarray, np.ndarray]:
        """The push [N, U] that would help each pair most, and what its posterior reads [N, 2 M]."""
        gradients, features = zip(*(self._traced_probe(*batch) for batch in batches), strict=True)
        return np.concatenate(gradients), np.concatenate(features)

    def loss(self, source: np.ndarray, target: np.ndarray, pushes: np.ndarray) -> float:
        """The cross-entropy of a whole batch, when each pair gets one of the `pushes` [B, U]."""
        return float(self._traced_loss(source, target, pushes.astype(np.float32)))

    def _probe(self, source: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        twin = self._twin
        encoded = twin.encode(source)
        no_pushes = twin.epsilon(target, None)[:, 0]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(no_pushes)
            losses = self._losses(encoded, target, no_pushes)
        embedded = twin.inferer.target_embedding(target)
        features = twin.inferer.pair_features(encoded, embedded, tf.not_equal(target, PAD))
        return -tape.gradient(losses, no_pushes), features

    def _total_loss(self, source: tf.Tensor, target: tf.Tensor, pushes: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self._losses(self._twin.encode(source), target, pushes))

    def _losses(self, source: Encoded, target: tf.Tensor, pushes: tf.Tensor) -> tf.Tensor:
        outputs = self._twin.generate(source, target, pushes[:, None])
        return cross_entropy(self._twin.decoder.logits(outputs), target, self._label_smoothing)
