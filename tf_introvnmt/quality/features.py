"""What the judge weighs: features of each word of a pair, on both sides, and of each sentence."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.quality.matcher import Matched, Matcher
from tf_introvnmt.quality.prediction import Prediction, predict, with_prefix
from tf_introvnmt.quality.spelling import Grouping, Spelling
from tf_introvnmt.text.vocabulary import EOS, PAD, Vocabularies

LEAST_COVERAGE = 0.02
SAFEST_WORD = -10.0  # log-odds, which a side without any word gets too


class Side(NamedTuple):
    """The sources or the targets of B pairs."""

    words: Grouping
    features: Tensors  # [B, T], of each word
    own_features: Tensors  # [B], of the whole sentence
    characters: tf.Tensor  # [B]
    letters: tf.Tensor  # [B]
    spelt_words: tf.Tensor  # [B], how many of its words have letters
    spelling_pieces: tf.Tensor  # [B], and how many of its pieces
    rarity: tf.Tensor  # [B], the sum over those pieces
    entropy: tf.Tensor | None  # [B], of D per token, if it wrote this side

    def excess_of_pieces(self, pieces_per_word: float) -> tf.Tensor:
        """How many more pieces [B] it takes than is usual, in units that suit any length."""
        excess = self.spelling_pieces - pieces_per_word * self.spelt_words
        return excess / tf.sqrt(self.spelt_words + 1)

    def excess_of_rarity(self, usual_rarity: float) -> tf.Tensor:
        """How much rarer [B] its pieces are than is usual, in the same way."""
        excess = self.rarity - usual_rarity * self.spelling_pieces
        return excess / tf.sqrt(self.spelling_pieces + 1)


class Examination(NamedTuple):
    source: Side
    target: Side
    log_prob: tf.Tensor  # [B], of the target
    is_known_right: tf.Tensor  # [B]: all its letters are in pieces that are beyond doubt

    def log_length_ratio(self) -> tf.Tensor:
        """[B]. One is added to each length, so that an empty side has a finite ratio."""
        return tf.math.log((self.target.characters + 1) / (self.source.characters + 1))


class Examiner:
    """Reads pairs forwards with D, both ways with E and, if it has learned to, back with D."""

    def __init__(self, model: TranslationModel, vocabularies: Vocabularies, matcher: Matcher):
        self._model = model
        self._vocabularies = vocabularies
        self._matcher = matcher

    def __call__(
        self,
        source: tf.Tensor,
        forward: Prediction,
        known_right: tuple[tf.Tensor | bool, tf.Tensor | bool] = (False, False),
    ) -> Examination:
        """Examines the pairs.

        Args:
            source: The ids [B, S], which have no prefix.
            forward: D's pass over the targets.
            known_right: Marks the pieces [B, S] and [B, T] that are beyond doubt, such as those of
                a glossary's terms. The model reads them, but they are weighed like padding.
        """
        vocabularies = self._vocabularies
        target = forward.target
        backward = None
        if vocabularies.has_both_directions:
            as_source = with_prefix(target, vocabularies.reversed().source)
            backward = predict(self._model, as_source, source)
        of_source, of_target = self._matcher(source, target)

        right_in_source, right_in_target = known_right
        has_right_pieces = tf.reduce_any((source != PAD) & right_in_source, 1)
        source = tf.where(right_in_source, PAD, source)
        target = tf.where(right_in_target, PAD, target)
        forward = forward.unsurprised_at(right_in_target)
        if backward is not None:
            backward = backward.unsurprised_at(right_in_source)
        source_side = _side(source, Spelling(vocabularies.source), of_source, backward, forward)
        target_side = _side(target, Spelling(vocabularies.target), of_target, forward, backward)
        return Examination(
            source_side,
            target_side,
            is_known_right=has_right_pieces & (source_side.letters + target_side.letters == 0),
            log_prob=tf.reduce_sum(forward.log_probs, 1),
        )


def _side(
    ids: tf.Tensor,
    spelling: Spelling,
    matched: Matched,
    as_written: Prediction | None,
    as_read: Prediction | None,
) -> Side:
    """One side's `ids` [B, T], from the passes in which D wrote them and read them, if it did."""
    words = spelling.group(ids)
    # A long or rare word surprises D even when it is right.
    features = {
        "verdict": tf.asinh(words.mean(matched.verdicts)),
        "rarity": words.mean(matched.rarities),
        "pieces": tf.math.log(words.sizes()),
    }
    sentence = {}
    entropy = None
    if as_written:
        log_probs = as_written.log_probs
        features["log_prob"] = words.sum(log_probs)
        features["surprise"] = _surprise(features["log_prob"])
        features["entropy"] = tf.math.log1p(words.mean(as_written.entropies))
        tokens = tf.math.count_nonzero(words.is_piece, 1, dtype=tf.float32)
        sentence["log_prob"] = tf.reduce_sum(log_probs, 1) / tokens
        entropy = tf.reduce_sum(tf.where(words.is_piece, as_written.entropies, 0.0), 1) / tokens
        sentence["end"] = _surprise(tf.reduce_sum(tf.where(ids == EOS, log_probs, 0.0), 1))
    if as_read:
        features |= _features_as_read(words, as_read)
    letters = spelling.letters(ids)
    return Side(
        words=words,
        features=features,
        own_features=sentence,
        characters=tf.reduce_sum(spelling.characters(ids), 1),
        letters=tf.reduce_sum(letters, 1),
        spelt_words=tf.math.count_nonzero(words.sum(letters), 1, dtype=tf.float32),
        spelling_pieces=tf.math.count_nonzero(letters, 1, dtype=tf.float32),
        rarity=tf.reduce_sum(tf.where(letters > 0, matched.rarities, 0.0), 1),
        entropy=entropy,
    )


def _features_as_read(words: Grouping, other: Prediction) -> Tensors:
    """How much D looked at each word as it wrote the `other` side, and what surprised it then."""
    attention = other.attention[:, :, -tf.shape(words.is_piece)[1] :]  # less that to the prefix
    attention = tf.where((other.target != PAD)[:, :, None], attention, 0.0)
    coverage = tf.reduce_sum(attention, 1)
    surprise = tf.reduce_sum(attention * _surprise(other.log_probs)[:, :, None], 1)
    return {
        "coverage": tf.math.log(words.mean(coverage) + LEAST_COVERAGE),
        "surprise_across": words.mean(surprise / (coverage + 1e-6)),
    }


def _surprise(log_probs: tf.Tensor) -> tf.Tensor:
    """It grows slowly, so that one unknown name cannot outweigh all else."""
    return tf.math.log1p(tf.nn.relu(-log_probs))


def sentence_features(side: Side, word_log_odds: tf.Tensor) -> Tensors:
    """Each [B], from the log-odds [B, T] that each word of that side is wrong.

    It takes the weakest word, which a mean would hide.
    """
    weakest = tf.reduce_max(tf.where(side.words.is_visible, word_log_odds, SAFEST_WORD), 1)
    return side.own_features | {"weakest_word": tf.maximum(weakest, SAFEST_WORD)}


def odd_length(pairs: Examination, usual_ratios: tuple[float, float]) -> tf.Tensor:
    """How far [B] the ratio of a pair's lengths lies outside the usual ones."""
    ratio = pairs.log_length_ratio()
    return tf.abs(ratio - tf.clip_by_value(ratio, *usual_ratios))
