"""Several models of one vocabulary that translate as one.

    p(y_t | y_<t, x) = mean_m p_m(y_t | y_<t, x)

Each has a z of its own, so an `epsilon` is the first model's. The others take their prior's mean.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from tf_introvnmt.models.model import TranslationModel

OfEach = tuple[Any, ...]  # one for each model


class Ensemble:
    """It has the `start` and the `step` of a `TranslationModel`, so the same search runs it."""

    def __init__(self, models: Sequence[TranslationModel]) -> None:
        self.models = models

    def max_hypotheses(self) -> int:
        """How many may be searched at once, in no more memory than one model would take."""
        return min(model.decoder.MAX_HYPOTHESES for model in self.models) // len(self.models)

    def start(self, source: tf.Tensor, epsilon: tf.Tensor) -> tuple[OfEach, OfEach]:
        starts = [model.start(source, own) for model, own in self._with_epsilons(epsilon)]
        conditions, states = zip(*starts, strict=True)
        return conditions, states

    def step(
        self, previous: tf.Tensor, states: OfEach, conditions: OfEach
    ) -> tuple[tf.Tensor, OfEach]:
        """From the last ids [B] to logits [B, V]."""
        steps = [
            model.step(previous, state, condition)
            for model, state, condition in zip(self.models, states, conditions, strict=True)
        ]
        logits, states = zip(*steps, strict=True)
        if len(logits) == 1:  # which need not be normalised
            return logits[0], states
        return _log_of_mean([tf.nn.log_softmax(each) for each in logits]), states

    def explain(
        self, source: tf.Tensor, target: tf.Tensor, epsilon: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The log-probabilities [B, T] of the ids `target`, and the mean attention [B, T, S]."""
        log_probs = []
        attentions = []
        for model, own in self._with_epsilons(epsilon):
            outputs = model.generate(model.encode(source), target, own, keep_attention=True)
            log_probs.append(model.log_probs(outputs, target))
            attentions.append(outputs["attention"])
        return _log_of_mean(log_probs), tf.reduce_mean(attentions, 0)

    def _with_epsilons(self, epsilon: tf.Tensor) -> Iterator[tuple[TranslationModel, tf.Tensor]]:
        first, *others = self.models
        yield first, epsilon
        for model in others:
            yield model, tf.zeros([tf.shape(epsilon)[0], 0, model.config.latent_size])


def _log_of_mean(log_probs: Sequence[tf.Tensor]) -> tf.Tensor:
    return tf.reduce_logsumexp(tf.stack(log_probs), 0) - math.log(len(log_probs))
