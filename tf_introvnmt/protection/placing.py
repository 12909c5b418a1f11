"""Giving every kept word of a source one place in a hypothesis.

A lost word takes the place of what the model wrote for it, as its attention tells. If the model
wrote nothing for it, it goes beside the translation of its neighbour.
"""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.protection.alignment import with_counterparts
from tf_introvnmt.protection.matching import (
    NOWHERE,
    Match,
    TargetWords,
    best_place,
    has_digits,
    is_stand_in,
)
from tf_introvnmt.protection.signs import CURRENCY_SIGN, lost_signs, minus_signs
from tf_introvnmt.protection.source import Kind, SourceWords, is_shown, is_tag, of_kind
from tf_introvnmt.protection.words import (
    after,
    before,
    closes_clause,
    is_spelt,
    joins_word,
    matches,
    upper,
)

MIN_SHARE_OF_NUMBER = 0.1  # that a wrong number owes to a lost one, to be taken for it
MIN_SHARE_OF_WORD = 0.5  # that a word such as "three" owes to a lost number


class Placed(NamedTuple):
    """The words [P] of a hypothesis that has all that its source [S] must keep, but for tags."""

    gaps: tf.Tensor
    texts: tf.Tensor
    origins: tf.Tensor  # the source word that each is the counterpart of, or NOWHERE
    weights: tf.Tensor  # [P, S], as `word_alignment` gives them


def place_words(
    source: SourceWords, target: TargetWords, match: Match, weights: tf.Tensor
) -> tuple[Placed, tf.Tensor]:
    """Mends one hypothesis, whose words are aligned with the source's by `weights` [T, S].

    Returns:
        Its words, and whether the place of each source word [S] is a guess. That of a number which
        only corrects a wrong one is not.
    """
    counterparts, is_dropped = _replace_lost(source, target, match, weights)
    weights = with_counterparts(weights, counterparts)
    is_counterpart = tf.equal(tf.range(tf.size(target.texts))[:, None], counterparts)  # [T, S]
    has_origin = tf.reduce_any(is_counterpart, axis=1)
    origins = tf.where(has_origin, _best_sources(weights), NOWHERE)

    # A number, a price or a term that the model wrote itself keeps the form that it was given.
    is_restored = match.is_lost | of_kind(source.kinds, Kind.LITERAL, Kind.SLOT)
    is_shouted = tf.reduce_any(source.is_shouted)
    is_shouted_term = is_shouted & of_kind(source.kinds, Kind.TERM)
    restored = tf.where(is_shouted_term, upper(source.restored), source.restored)
    texts = tf.where(is_shouted, upper(target.texts), _with_own_case(target.texts, source))
    takes_restored = tf.reduce_any(is_counterpart & is_restored, axis=1)
    texts = tf.where(takes_restored, tf.gather(restored, tf.maximum(origins, 0)), texts)
    texts, is_added_sign = _with_signs(texts, source, target, match.is_signed, counterparts)

    is_corrected = tf.reduce_any(is_counterpart & target.has_digits[:, None], axis=0)
    is_guess = is_added_sign | (match.is_lost & ~(is_corrected & has_digits(source)))
    stays = tf.where(~is_dropped)[:, 0]
    placed = Placed(_gaps_after_dropping(target, is_dropped), texts, origins, weights)
    placed = Placed(*(tf.gather(column, stays) for column in placed))

    is_missing = match.is_lost & tf.equal(counterparts, NOWHERE)
    lacks_amount = is_missing & (of_kind(source.kinds, Kind.NUMBER) | after(is_missing, False))
    is_missing |= minus_signs(source) & after(lacks_amount, False)
    is_missing |= of_kind(source.kinds, Kind.POINT)
    return _insert(placed, source, restored, is_missing), is_guess


def _with_signs(
    texts: tf.Tensor,
    source: SourceWords,
    target: TargetWords,
    is_signed: tf.Tensor,
    counterparts: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The `texts` [T] with each lost minus sign, and which of the source's words [S] those are."""
    is_lost = lost_signs(source, is_signed, target.keys.own, counterparts)
    signs = tf.strings.reduce_join(tf.where(is_lost, source.restored[:, None], ""), axis=0)  # [T]
    touches = tf.equal(target.gaps, "")
    ends_name = joins_word(target.gaps, texts)  # such as US$
    leads_amount = matches(texts, CURRENCY_SIGN) & after(touches, False) & ~ends_name
    own_signs = tf.where(before(leads_amount, False), "", signs)  # as it is -$5, and not $-5
    signs = tf.where(leads_amount, after(signs, ""), own_signs)
    return signs + texts, tf.reduce_any(is_lost, axis=1)


def _with_own_case(texts: tf.Tensor, source: SourceWords) -> tf.Tensor:
    """A word [T] that the model was shown in another case, and has copied, gets its own back."""
    is_copy = tf.equal(texts[:, None], tf.strings.strip(source.shown)) & source.is_recased
    written = tf.gather(tf.strings.strip(source.written), tf.argmax(is_copy, axis=1))
    return tf.where(tf.reduce_any(is_copy, axis=1), written, texts)


def _replace_lost(
    source: SourceWords, target: TargetWords, match: Match, weights: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The counterparts [S] with those of the lost words added, and which words [T] are to go."""
    lost = tf.cast(tf.where(match.is_lost)[:, 0], tf.int32)
    places = tf.range(tf.size(target.texts))
    best_sources = _best_sources(weights)
    is_word = matches(target.texts, r"[\p{L}\p{N}&+(.].+|[\p{L}\p{N}]")
    is_joiner = matches(target.texts, "[-/]") & tf.equal(target.gaps, "")
    is_garbled = match.is_suspect & tf.gather(has_digits(source), best_sources)

    def replace(turn: tf.Tensor, counterparts: tf.Tensor, is_free: tf.Tensor) -> list[tf.Tensor]:
        word = lost[turn]
        kind = source.kinds[word]
        shares = weights[:, word]
        is_own = is_free & tf.equal(best_sources, word)
        is_number = tf.equal(kind, Kind.NUMBER)
        is_wrong_number = is_free & match.is_suspect & has_digits(source)[word]
        is_wrong_number &= is_garbled | (shares >= MIN_SHARE_OF_NUMBER)
        is_wrong_word = is_own & is_word & (~is_number | (shares >= MIN_SHARE_OF_WORD))
        is_wrong_sign = is_free & matches(target.keys.other, r"\p{Sc}")
        is_wrong = tf.where(tf.equal(kind, Kind.CURRENCY), is_wrong_sign, is_wrong_word)
        scores = 1 + shares + tf.cast(is_wrong_number, tf.float32)
        found = best_place(scores, is_wrong | is_wrong_number)

        # One word, or a number, gives way to one. For anything else the model may write a phrase.
        is_phrase = of_kind(kind, Kind.LITERAL, Kind.SLOT) | matches(source.shown[word], ".+ .+")
        is_taken = _stretch(found, is_own & is_word & is_phrase & ~is_number, is_free & is_joiner)
        counterparts = tf.tensor_scatter_nd_update(counterparts, [[word]], [found])
        return [turn + 1, counterparts, is_free & ~is_taken]

    _, counterparts, is_free = tf.while_loop(
        lambda turn, *_: turn < tf.size(lost), replace, [0, match.counterparts, match.is_free]
    )
    is_counterpart = tf.reduce_any(tf.equal(places[:, None], counterparts), axis=1)
    is_surplus = is_free & (is_garbled | is_stand_in(source, target))
    is_dropped = (~is_free & ~is_counterpart) | is_surplus
    # The hyphen goes with a surplus part of "555-1234".
    is_kept_number = target.has_digits & ~is_dropped
    is_dropped |= is_joiner & is_free & after(is_surplus, False) & before(target.has_digits, False)
    is_dropped |= is_joiner & is_free & before(is_surplus, False) & after(is_kept_number, False)
    return counterparts, is_dropped


def _stretch(centre: tf.Tensor, belongs: tf.Tensor, is_joiner: tf.Tensor) -> tf.Tensor:
    """Marks [T] the word `centre`, and the words around it that belong, with joiners between."""
    is_centre = tf.equal(tf.range(tf.size(belongs)), centre)
    belongs |= is_centre
    belongs |= is_joiner & before(belongs, False) & after(belongs, False)
    runs = tf.cumsum(tf.cast(~belongs, tf.int32))
    own_run = tf.reduce_max(tf.where(is_centre, runs, -1))
    return belongs & tf.equal(runs, own_run)


def _gaps_after_dropping(target: TargetWords, is_dropped: tf.Tensor) -> tf.Tensor:
    """The gaps [T], where a word that follows dropped ones keeps apart from the word before."""
    runs = tf.cumsum(tf.cast(~before(is_dropped, False), tf.int32)) - 1
    run_starts = tf.searchsorted(runs, runs)
    keeps_gap = tf.not_equal(target.gaps, "") | closes_clause(target.gaps, target.texts)
    return tf.where(keeps_gap, target.gaps, tf.gather(target.gaps, run_starts))


def _insert(
    placed: Placed, source: SourceWords, restored: tf.Tensor, is_missing: tf.Tensor
) -> Placed:
    """Adds the source's words [S] that are missing, each beside its neighbour's translation."""
    count = tf.size(placed.texts)
    missing = tf.cast(tf.where(is_missing)[:, 0], tf.int32)
    # A sign has the spaces around it that it has in the source. A word always has spaces.
    is_sign = ~of_kind(source.kinds, Kind.NUMBER, Kind.TERM, Kind.SLOT) & ~is_spelt(restored)
    is_sign |= of_kind(source.kinds, Kind.POINT)
    gaps_after = _of_next_word(source.gaps, " ", source.kinds)
    follows_sign = before(is_sign & is_missing, False)
    keeps_gap = (is_sign & ~minus_signs(source)) | follows_sign
    gaps_before = tf.where(keeps_gap, source.gaps, " ")
    clings_to_next = is_sign & tf.not_equal(source.gaps, "") & tf.equal(gaps_after, "")
    clings_to_next &= ~_of_next_word(is_missing, False, source.kinds)

    places = _places_beside_neighbours(placed.weights, source, is_missing, clings_to_next)
    order = tf.argsort(tf.concat([2 * tf.range(count), places], 0), stable=True)

    def in_order(of_placed: tf.Tensor, of_source: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.concat([of_placed, tf.gather(of_source, missing)], 0), order)

    is_inserted = order >= count
    texts = in_order(placed.texts, restored)
    gaps = in_order(placed.gaps, gaps_before)
    follows_insertion = before(is_inserted, False) & ~is_inserted & ~closes_clause(gaps, texts)
    new_gaps = before(in_order(placed.gaps, tf.where(is_sign, gaps_after, " ")), "")
    source_places = tf.range(tf.size(is_missing))
    return Placed(
        gaps=tf.where(follows_insertion, new_gaps, gaps),
        texts=texts,
        origins=in_order(placed.origins, source_places),
        weights=in_order(placed.weights, tf.one_hot(source_places, tf.size(is_missing))),
    )


def _places_beside_neighbours(
    weights: tf.Tensor, source: SourceWords, is_missing: tf.Tensor, clings_to_next: tf.Tensor
) -> tf.Tensor:
    """Where each missing word goes, if target word t is at 2 t. One at an edge stays there."""
    missing = tf.where(is_missing)[:, 0]
    neighbours = tf.where(is_shown(source.kinds) & ~is_missing)[:, 0]
    # A source word is where the target word is that owes most to it. The padding is for no words.
    translations = tf.argmax(tf.pad(weights, [[0, 1], [0, 0]]), axis=0, output_type=tf.int32)
    places = 2 * tf.concat([[-1], tf.gather(translations, neighbours), tf.shape(weights)[:1]], 0)
    previous = tf.searchsorted(neighbours, missing)
    goes_before_next = tf.equal(previous, tf.size(neighbours)) | tf.gather(clings_to_next, missing)
    before_next = tf.gather(places, previous + 1) - 1
    after_previous = tf.gather(places, previous) + 1
    return tf.where(goes_before_next & (previous > 0), before_next, after_previous)


def _of_next_word(values: tf.Tensor, last: str | bool, kinds: tf.Tensor) -> tf.Tensor:
    """For each word the value [S] of the next one that is no tag."""
    untagged = tf.where(~is_tag(kinds))
    return tf.tensor_scatter_nd_update(
        values, untagged, after(tf.gather_nd(values, untagged), last)
    )


def _best_sources(weights: tf.Tensor) -> tf.Tensor:
    """The source word [T] that each target word owes most to."""
    return tf.argmax(weights, axis=1, output_type=tf.int32)
