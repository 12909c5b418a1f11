"""From the features of a batch of pairs to their `quality` and the risks of their words."""

import math
from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.quality.copies import Copies
from tf_introvnmt.quality.features import Examination, Side, odd_length, sentence_features
from tf_introvnmt.quality.judge import Familiarity, JudgeWeights, SideWeights

GUESS = 0.8  # the most that a quality can be, and 1 less the least, where the judge must guess
# Of a word that fits the other side, but that D would not have written. Editors change many such.
UNLIKELY_WORD_RISK = 0.3
UNTRANSLATED_FACTOR = 0.1
LOST_FACTOR = 0.6  # which brings the best guess below a half


class Verdict(NamedTuple):
    quality: tf.Tensor  # [B]
    is_untranslated: tf.Tensor  # [B]
    is_unfamiliar: tf.Tensor  # [B]
    source_risks: tf.Tensor  # [B, S], of each piece's word
    target_risks: tf.Tensor  # [B, T]


def verdict_on(pairs: Examination, weights: JudgeWeights, copies: Copies) -> Verdict:
    """Judges B pairs. A right copy or a lone term is no fault, whatever the model makes of it."""
    source_part, source_risks = _judge_side(pairs.source, weights.source)
    target_part, target_risks = _judge_side(pairs.target, weights.target)
    length_part = weights.odd_length * odd_length(pairs, weights.usual_ratios)
    log_odds = source_part + target_part + length_part

    is_right = copies.is_right(pairs) | pairs.is_known_right
    is_untranslated = copies.is_copy & ~is_right
    is_unfamiliar = _is_unfamiliar(pairs.source, weights.source.familiarity) & ~is_right
    # D agrees with whatever it has written itself, which is worth nothing where it was lost.
    is_lost = _is_lost(pairs.target, weights.target.familiarity) & ~is_right
    is_unfamiliar |= is_lost & (log_odds > 0)
    quality = tf.sigmoid(tf.where(is_unfamiliar, _as_a_guess(log_odds), log_odds))
    quality = tf.where(is_lost, LOST_FACTOR * quality, quality)
    quality = tf.where(is_untranslated, UNTRANSLATED_FACTOR * quality, quality)
    least_if_right = tf.where(copies.has_language, GUESS, 1.0)
    return Verdict(
        quality=tf.where(is_right, tf.maximum(quality, least_if_right), quality),
        is_untranslated=is_untranslated,
        is_unfamiliar=is_unfamiliar,
        source_risks=tf.where(is_right[:, None], 0.0, source_risks),
        target_risks=tf.where(is_right[:, None], 0.0, target_risks),
    )


def _judge_side(side: Side, weights: SideWeights) -> tuple[tf.Tensor, tf.Tensor]:
    """The side's part of each pair's log-odds [B], and the risk [B, T] of each piece's word."""
    word_log_odds = weights.words.log_odds(side.features)
    part = weights.sentence.log_odds(sentence_features(side, word_log_odds))
    risks = tf.sigmoid(word_log_odds)
    if "log_prob" in side.features:
        risks += (1 - risks) * UNLIKELY_WORD_RISK * (1 - tf.exp(side.features["log_prob"]))
    risks = tf.where(side.words.is_visible, risks, 0.0)
    return part, tf.gather(risks, side.words.word_of_piece, batch_dims=1)


def _is_unfamiliar(side: Side, usual: Familiarity) -> tf.Tensor:
    has_many_pieces = side.excess_of_pieces(usual.pieces_per_word) > usual.most_excess
    excess_of_rarity = side.excess_of_rarity(usual.usual_rarity)
    return has_many_pieces | (excess_of_rarity > (usual.most_excess_rarity or math.inf))


def _is_lost(written: Side, usual: Familiarity) -> tf.Tensor:
    return tf.greater(written.entropy, usual.most_entropy or math.inf)


def _as_a_guess(log_odds: tf.Tensor) -> tf.Tensor:
    """Keeps the order of the `log_odds`, but not their confidence."""
    most = math.log(GUESS / (1 - GUESS))
    return most * tf.nn.softsign(log_odds / most)
