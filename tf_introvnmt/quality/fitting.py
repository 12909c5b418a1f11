"""Fits a judge without human labels: E's verdicts, then the risk of a word, then `quality`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_introvnmt.errors import UserError
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.quality.auc import auc
from tf_introvnmt.quality.examples import Example, examples_of
from tf_introvnmt.quality.features import Examination, Examiner, odd_length, sentence_features
from tf_introvnmt.quality.id_batches import SIDES, TARGET, of_like_length, padded_ids
from tf_introvnmt.quality.judge import Familiarity, Judge, JudgeWeights, SideWeights
from tf_introvnmt.quality.matcher import Matcher
from tf_introvnmt.quality.matcher_training import train_matcher
from tf_introvnmt.quality.prediction import predict, with_prefix
from tf_introvnmt.quality.redrawing import Redrawer
from tf_introvnmt.quality.regression import Regression
from tf_introvnmt.text.vocabulary import Vocabularies
from tf_introvnmt.text.word_starts import group_words, word_starts
from tf_introvnmt.tracing import IDS, traced_once

SOUND_SHARE = 0.8  # of the pairs that a judge is taken to meet
# Of the target's log-probability per token. It is not fitted: references are free, so a fit would
# forgive improbable wording, and yet people rate a machine's translation lower for it.
LOG_PROB_WEIGHT = 1.0
USUAL_RATIOS = 0.15, 0.85  # quantiles, among the sound pairs
FAMILIAR_SHARE = 0.995  # of the dev sentences
SURE_SHARE = 0.98  # of the dev sentences, on which D is not lost
# So that one unknown word seldom makes a sentence unfamiliar, however even the dev set is.
MIN_FAMILIAR_EXCESS = 1.5
MIN_EXCESS_RARITY = 5.0
MIN_LOST_ENTROPY = 2.0  # nats

Ids = tuple[Sequence[int], Sequence[int]]  # of a pair, without a prefix and EOS
Columns = dict[str, np.ndarray]  # each [N]


class Examined(NamedTuple):
    """One batch."""

    examples: list[Example]
    pairs: Examination


def fit_judge(
    model: TranslationModel,
    vocabularies: Vocabularies,
    training_ids: Sequence[Ids],
    dev_ids: Sequence[Ids],
    seed: int,
    with_verdicts: bool = True,
) -> Judge:
    """The model must not have seen the dev pairs, or the judge would expect too much of others."""
    rng = np.random.default_rng(seed)
    source_starts, target_starts = (word_starts(side.pieces) for side in vocabularies)
    training, dev = (
        [(group_words(x, source_starts), group_words(y, target_starts)) for x, y in pairs]
        for pairs in (training_ids, dev_ids)
    )
    matcher = train_matcher(model, vocabularies, training, rng)
    if not with_verdicts:
        matcher = matcher.without_verdicts()
    examples = examples_of(dev, Redrawer(model, vocabularies, training), rng)
    return Judge(_fit_weights(_examine(model, vocabularies, matcher, examples)), matcher)


def _examine(
    model: TranslationModel, vocabularies: Vocabularies, matcher: Matcher, examples: list[Example]
) -> list[Examined]:
    def examine_batch(source: tf.Tensor, target: tf.Tensor) -> Examination:
        forward = predict(model, with_prefix(source, vocabularies.source), target)
        return Examiner(model, vocabularies, matcher)(source, forward)

    traced = traced_once(examine_batch, source=IDS, target=IDS)
    batches = []
    for numbers in of_like_length([example.pair for example in examples]):
        batch = [examples[number] for number in numbers]
        pairs = traced(*(padded_ids(example.pair[side] for example in batch) for side in SIDES))
        if not np.isfinite(pairs.log_prob).all():
            raise UserError("Its scores are not finite: its training diverged. Train it anew.")
        batches.append(Examined(batch, pairs))
    return batches


def _fit_weights(batches: Sequence[Examined]) -> JudgeWeights:
    is_sound = np.array([each.faulty_side is None for batch in batches for each in batch.examples])
    ratios = np.concatenate([batch.pairs.log_length_ratio() for batch in batches])
    low, high = np.quantile(ratios[is_sound], USUAL_RATIOS).tolist()
    odd_lengths = np.concatenate([odd_length(batch.pairs, (low, high)) for batch in batches])

    words = [_fit_words(batches, side) for side in SIDES]
    columns = [_sentence_columns(batches, side, words[side]) for side in SIDES]
    length_weight, sentences, fits_auc = _fit_quality(odd_lengths, columns, is_sound)
    source, target = (
        SideWeights(
            words=words[side],
            sentence=sentences[side],
            familiarity=_fit_familiarity(batches, side, is_sound),
        )
        for side in SIDES
    )
    return JudgeWeights(
        source=source,
        target=target,
        usual_ratios=(low, high),
        odd_length=length_weight,
        auc=fits_auc,
    )


def _fit_words(batches: Sequence[Examined], side: int) -> Regression:
    """It leaves out a pair whose other side is faulty: which words that strands is not known."""
    features = []
    labels = []
    for examples, pairs in batches:
        is_wrong = np.zeros(pairs[side].words.is_visible.shape, bool)
        for row, example in zip(is_wrong, examples, strict=True):
            if example.faulty_side == side:
                row[: len(example.is_wrong)] = example.is_wrong
        is_labelled = np.array([[example.faulty_side in (None, side)] for example in examples])
        is_used = is_labelled & pairs[side].words.is_visible.numpy()
        features.append({name: x.numpy()[is_used] for name, x in pairs[side].features.items()})
        labels.append(is_wrong[is_used])
    return Regression.fit(_without_log_prob(_joined(features)), np.concatenate(labels))


def _sentence_columns(batches: Sequence[Examined], side: int, words: Regression) -> Columns:
    sides = [batch.pairs[side] for batch in batches]
    return _joined([sentence_features(each, words.log_odds(each.features)) for each in sides])


def _fit_quality(
    odd_lengths: np.ndarray, columns: Sequence[Columns], is_sound: np.ndarray
) -> tuple[float, list[Regression], float]:
    """One regression on both sides' `columns`: the lengths' weight, each side's part, its AUC."""
    fitted = [_without_log_prob(each) for each in columns]
    table = {f"{side} {name}": fitted[side][name] for side in SIDES for name in fitted[side]}
    share = is_sound.mean()
    counts = np.where(is_sound, SOUND_SHARE / share, (1 - SOUND_SHARE) / (1 - share))
    table["lengths"] = odd_lengths
    whole = Regression.fit(table, is_sound, counts)
    log_odds = whole.log_odds(table)

    source, target = ({n: whole.weights[f"{side} {n}"] for n in fitted[side]} for side in SIDES)
    usual_log_prob = float(columns[TARGET]["log_prob"][is_sound].mean())
    parts = [
        Regression(weights=source, bias=whole.bias),
        Regression(
            weights=target | {"log_prob": LOG_PROB_WEIGHT}, bias=-LOG_PROB_WEIGHT * usual_log_prob
        ),
    ]
    return whole.weights["lengths"], parts, auc(log_odds[is_sound], log_odds[~is_sound])


def _fit_familiarity(batches: Sequence[Examined], side: int, is_sound: np.ndarray) -> Familiarity:
    sides = [batch.pairs[side] for batch in batches]
    pieces = np.concatenate([each.spelling_pieces for each in sides])[is_sound]
    words = np.concatenate([each.spelt_words for each in sides])[is_sound]
    rate = float(pieces.sum() / max(words.sum(), 1))
    excess = np.concatenate([each.excess_of_pieces(rate) for each in sides])[is_sound]
    rarities = np.concatenate([each.rarity for each in sides])[is_sound]
    rarity = float(rarities.sum() / max(pieces.sum(), 1))
    excess_rarity = np.concatenate([each.excess_of_rarity(rarity) for each in sides])[is_sound]
    most_entropy = None
    if sides[0].entropy is not None:
        entropies = np.concatenate([each.entropy for each in sides])[is_sound]
        most_entropy = _limit(entropies, SURE_SHARE, MIN_LOST_ENTROPY)
    return Familiarity(
        pieces_per_word=rate,
        most_excess=_limit(excess, FAMILIAR_SHARE, MIN_FAMILIAR_EXCESS),
        usual_rarity=rarity,
        most_excess_rarity=_limit(excess_rarity, FAMILIAR_SHARE, MIN_EXCESS_RARITY),
        most_entropy=most_entropy,
    )


def _limit(values: np.ndarray, share: float, least: float) -> float:
    """What that `share` of the `values` stay under, or `least` if that is more."""
    return max(float(np.quantile(values, share)), least)


def _without_log_prob(columns: Columns) -> Columns:
    return {name: column for name, column in columns.items() if name != "log_prob"}


def _joined(batches: Sequence[Tensors]) -> Columns:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
