"""The `quality` of a model that has no judge: from its stored `Calibration`, or else a formula."""

import tensorflow as tf

from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.quality.calibration import Calibration
from tf_introvnmt.quality.prediction import Prediction
from tf_introvnmt.text.sentence_pairs import SentencePairs
from tf_introvnmt.text.vocabulary import PAD

SHORT_COPY = 20  # characters. A sentence such as "OK." may rightly be the same in both languages.
MIN_RATIO_DEVIATION = 0.05


def evidence(prediction: Prediction, source: tf.Tensor, target: tf.Tensor) -> Tensors:
    """What `features` needs besides a pair's scores, from its clean strings [B] too."""
    is_piece = tf.not_equal(prediction.target, PAD)
    tokens = tf.math.count_nonzero(is_piece, 1, dtype=tf.int32)
    probabilities = tf.where(is_piece, tf.exp(prediction.log_probs), 0.0)
    source = tf.strings.lower(source, "utf-8")
    target = tf.strings.lower(target, "utf-8")
    # One is added, so that an empty side has a finite ratio.
    source_length = tf.cast(tf.strings.length(source, "UTF8_CHAR") + 1, tf.float32)
    target_length = tf.cast(tf.strings.length(target, "UTF8_CHAR") + 1, tf.float32)
    return {
        "mean_probability": tf.reduce_sum(probabilities, 1) / tf.cast(tokens, tf.float32),
        "end_log_prob": tf.gather(prediction.log_probs, tokens - 1, batch_dims=1),
        "log_length_ratio": tf.math.log(target_length / source_length),
        "is_copy": tf.cast(tf.equal(source, target), tf.float32),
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
    """Each pair's quality [B], from 0 to 1. Without a calibration it only ranks the pairs."""
    if calibration is None:
        return tf.exp((scores["log_prob"] - scores["kl"]) / tf.cast(scores["tokens"], tf.float32))
    columns = features(scores, calibration.usual_ratios)
    terms = [getattr(calibration.weights, name) * values for name, values in columns.items()]
    return tf.sigmoid(calibration.bias + tf.add_n(terms))


def row_quality(
    pairs: SentencePairs, scores: Tensors, row_count: tf.Tensor, calibration: Calibration | None
) -> tf.Tensor:
    """Each row's quality [B]: that of the worst of its `pairs` [P], which a mean would hide."""
    # A short copy is a fault only if the row has nothing else.
    is_short = tf.strings.length(pairs.sources, "UTF8_CHAR") <= SHORT_COPY
    row_is_copy = tf.math.unsorted_segment_min(scores["is_copy"], pairs.rows, row_count)
    is_copy = tf.where(is_short, tf.gather(row_is_copy, pairs.rows), scores["is_copy"])
    qualities = quality(scores | {"is_copy": is_copy}, calibration)
    if calibration is not None:
        qualities *= tf.where(pairs.is_joined, _length_fit(scores, calibration), 1.0)
    return tf.math.unsorted_segment_min(qualities, pairs.rows, row_count)


def _length_fit(scores: Tensors, calibration: Calibration) -> tf.Tensor:
    """1 where the ratio of a pair's lengths is usual, and falling like a Gaussian beyond that.

    A model that learned single sentences finds it likely that one of two is left out. So only the
    lengths can tell sentences that a translator joined from sentences that were dropped.
    """
    low, high = calibration.usual_ratios
    deviation = max((high - low) / 2, MIN_RATIO_DEVIATION)  # they span about two deviations
    excess = features(scores, calibration.usual_ratios)["odd_length"] / deviation
    return tf.exp(-tf.square(excess) / 2)
