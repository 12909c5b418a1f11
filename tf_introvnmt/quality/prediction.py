"""What D makes of each piece of a sentence, as it is made to write that sentence."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.encoder import Encoded
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.text.vocabulary import PAD, Vocabulary


class Prediction(NamedTuple):
    """Any z is at its prior's mean, as in search."""

    source: Encoded
    target: tf.Tensor  # [B, T], the ids
    log_probs: tf.Tensor  # [B, T], 0 on padding
    entropies: tf.Tensor  # [B, T]
    attention: tf.Tensor  # [B, T, S]

    def unsurprised_at(self, is_certain: tf.Tensor | bool) -> "Prediction":
        return self._replace(log_probs=tf.where(is_certain, 0.0, self.log_probs))


def predict(model: TranslationModel, source: tf.Tensor, target: tf.Tensor) -> Prediction:
    """Runs the model on the ids `source` [B, S], which have their prefix, and `target` [B, T]."""
    encoded = model.encode(source)
    outputs = model.generate(encoded, target, model.epsilon(target, None), keep_attention=True)
    every_log_prob = tf.nn.log_softmax(model.decoder.logits(outputs))
    log_probs = tf.gather(every_log_prob, target, batch_dims=2)
    return Prediction(
        source=encoded,
        target=target,
        log_probs=tf.where(tf.not_equal(target, PAD), log_probs, 0.0),
        entropies=-tf.reduce_sum(tf.exp(every_log_prob) * every_log_prob, -1),
        attention=tf.cast(outputs["attention"], tf.float32),
    )


def pair_scores(model: TranslationModel, prediction: Prediction) -> Tensors:
    """Each pair's `log_prob` and `tokens` and, with a z, its `kl`. All are [B]."""
    mask = tf.not_equal(prediction.target, PAD)
    scores = {
        "log_prob": tf.reduce_sum(prediction.log_probs, 1),
        "tokens": tf.math.count_nonzero(mask, 1, dtype=tf.int32),
    }
    if model.parts.has_z:
        scores["kl"] = model.judge(prediction.source, prediction.target, mask)
    return scores


def with_prefix(ids: tf.Tensor, vocabulary: Vocabulary) -> tf.Tensor:
    """The padded `ids` [B, S] as a source of that vocabulary."""
    prefix = tf.constant([vocabulary.prefix_ids], tf.int32)
    return tf.concat([tf.repeat(prefix, tf.shape(ids)[0], axis=0), ids], 1)
