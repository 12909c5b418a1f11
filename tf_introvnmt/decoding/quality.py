"""A pair's `quality`: the chance that it is a sound translation, and not a damaged one."""

import tensorflow as tf

from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.manifest import Calibration


def text_evidence(source: tf.Tensor, target: tf.Tensor) -> Tensors:
    """What the clean strings [B] of a pair show without a model."""
    x, y = (tf.strings.lower(side, "utf-8") for side in (source, target))
    lengths = [tf.cast(tf.strings.length(side, "UTF8_CHAR") + 1, tf.float32) for side in (x, y)]
    return {
        "log_length_ratio": tf.math.log(lengths[1] / lengths[0]),
        "is_copy": tf.cast(tf.equal(x, y), tf.float32),
    }


def features(scores: Tensors, usual_ratios: tuple[float, float]) -> Tensors:
    """What a calibration weighs, each [B], from the model's scores and the text's evidence."""
    ratio = scores["log_length_ratio"]
    return {
        # Not the mean log-probability, which a few unknown names or terms would decide.
        "mean_probability": scores["mean_probability"],
        "end_log_prob": scores["end_log_prob"],
        "log_kl": tf.math.log1p(tf.nn.relu(scores["kl"])),
        "odd_length": tf.abs(ratio - tf.clip_by_value(ratio, *usual_ratios)),
        "is_copy": scores["is_copy"],
    }


def quality(scores: Tensors, calibration: Calibration | None) -> tf.Tensor:
    """[B], from 0 to 1. Without a calibration it ranks pairs, and is no probability."""
    if calibration is None:
        return tf.exp((scores["log_prob"] - scores["kl"]) / tf.cast(scores["tokens"], tf.float32))
    found = features(scores, calibration.usual_ratios)
    terms = [getattr(calibration.weights, name) * values for name, values in found.items()]
    return tf.sigmoid(calibration.bias + tf.add_n(terms))
