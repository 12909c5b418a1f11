"""A source, word by word: what the model is shown, and what its translation must keep."""

import enum
from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.protection import stand_ins
from tf_introvnmt.protection.capitals import in_ordinary_case
from tf_introvnmt.protection.entities import SPACE_ENTITY, decoded_entities
from tf_introvnmt.protection.marking import spans_of_marks
from tf_introvnmt.protection.numbers import CODE
from tf_introvnmt.protection.terms import merge_terms
from tf_introvnmt.protection.words import (
    Keys,
    Words,
    after,
    before,
    capitalized,
    closes_clause,
    is_first,
    is_number,
    is_spelt,
    keys_of,
    lower,
    matches,
    split_words,
)
from tf_introvnmt.text import spans
from tf_introvnmt.text.lookup import ABSENT, is_among
from tf_introvnmt.text.rules import TextRules
from tf_introvnmt.text.tokenizer import Tokenizer
from tf_introvnmt.text.vocabulary import UNK, Vocabulary

NAME = r"\p{L}{4,}"  # a shorter word, such as "In", is often one of the target language too
SYMBOLS = list("<>~^≤≥≠≈±×÷")  # whose loss changes the meaning  # noqa: RUF001


class Kind(enum.IntEnum):
    """What a word of the source is. `is_kept` and `is_shown` depend on this order."""

    PLAIN = 0  # language, which the model may translate as it likes
    NUMBER = 1  # kept, in the target's own form
    CURRENCY = 2  # kept, as its sign or its name
    TERM = 3  # kept, as the glossary translates it
    LITERAL = 4  # kept as it is: a code, or an entity
    SLOT = 5  # kept as it is, and shown as a stand-in
    POINT = 6  # kept as it is, and not shown
    OPENING = 7
    CLOSING = 8


class SourceWords(NamedTuple):
    """Each field has an entry for each word [W] of several texts."""

    owners: tf.Tensor  # the text that the word is in
    kinds: tf.Tensor
    written: tf.Tensor  # as the source has it, with the space before it
    shown: tf.Tensor  # as the model reads it, with the space before it
    hinted: tf.Tensor  # the same, but a term is in the target language
    restored: tf.Tensor  # what is put into a translation for it
    gaps: tf.Tensor  # the space before it, or before the tags that open on it
    keys: Keys  # of what the model should write for it
    patterns: tf.Tensor  # of a term's translation
    may_convert: tf.Tensor  # whether it is a number of a unit that the training data converts
    is_shouted: tf.Tensor  # whether its sentence is all capitals
    is_recased: tf.Tensor  # whether it is shown in another case, and may be a name


def of_kind(kinds: tf.Tensor, *wanted: Kind) -> tf.Tensor:
    return tf.gather([kind in wanted for kind in Kind], kinds)


def is_kept(kinds: tf.Tensor) -> tf.Tensor:
    """Whether a word must have a counterpart in the translation. Tags go around those."""
    return (kinds >= Kind.NUMBER) & (kinds <= Kind.POINT)


def is_shown(kinds: tf.Tensor) -> tf.Tensor:
    return kinds <= Kind.SLOT


def is_tag(kinds: tf.Tensor) -> tf.Tensor:
    return kinds >= Kind.OPENING


def is_ordinary(sentences: tf.Tensor) -> tf.Tensor:
    """Whether each clean sentence [N] has nothing to keep but terms, and no capitals to change."""
    special = rf"[{spans.INLINE_MARKS}\p{{Nd}}\p{{Sc}}]|{spans.ENTITY}|(?:\p{{Lu}}\p{{M}}*){{3}}"
    special += f"|[{''.join(SYMBOLS)}]"
    may_be_title = matches(sentences, r"(?:\P{Lu}*\p{Lu}){3}.*")
    may_be_title &= ~matches(sentences, r"(?:.*[^\p{L}\p{M}])?\p{Ll}.*")
    return ~matches(sentences, f".*(?:{special}).*") & ~may_be_title


def no_words() -> SourceWords:
    numbers, texts, flags = (tf.zeros([0], dtype) for dtype in (tf.int32, tf.string, tf.bool))
    return SourceWords(
        owners=numbers,
        kinds=numbers,
        written=texts,
        shown=texts,
        hinted=texts,
        restored=texts,
        gaps=texts,
        keys=Keys(texts, texts),
        patterns=texts,
        may_convert=flags,
        is_shouted=flags,
        is_recased=flags,
    )


def read_source(
    sentences: tf.Tensor,
    inline_spans: tf.Tensor,
    terms: Tensors,
    tokenizer: Tokenizer,
    rules: TextRules,
) -> SourceWords:
    """The words of clean `sentences` [N], whose marks stand for the `inline_spans`."""
    count = tf.size(sentences)
    words, term_rows = merge_terms(split_words(sentences), terms)
    is_mark = matches(words.texts, f"[{spans.INLINE_MARKS}]")
    written = tf.where(is_mark, spans_of_marks(is_mark, inline_spans), words.texts)
    decoded = decoded_entities(words.texts, tokenizer.vocabulary.pieces)
    translations = _of_terms(terms["targets"], term_rows)
    is_unreadable = is_among(words.texts, _unreadable_symbols(tokenizer.vocabulary))
    is_given = tf.not_equal(term_rows, ABSENT) | is_unreadable
    kinds = _kinds(words.texts, decoded, is_given, translations)

    is_term = of_kind(kinds, Kind.TERM)
    is_slot = of_kind(kinds, Kind.SLOT)
    is_count = is_slot & matches(written, spans.COUNT)
    is_language = of_kind(kinds, Kind.PLAIN, Kind.TERM)
    shown, is_shouted = in_ordinary_case(
        words._replace(texts=decoded), is_language, tokenizer, count
    )
    is_recased = tf.not_equal(shown, decoded) & matches(written, NAME) & ~is_shouted
    names = stand_ins.stand_ins(
        words, is_slot & ~is_count, rules.stand_ins or stand_ins.NAMES, "X", count
    )
    numbers = stand_ins.stand_ins(words, is_count, stand_ins.NUMBERS, "7", count)
    shown = tf.where(is_count, numbers, tf.where(is_slot, names, shown))
    shown = tf.where(is_shown(kinds), shown, "")
    shown_gaps = _gaps_as_shown(words, shown, kinds, is_slot & ~is_count)

    starts_with_capital = tf.equal(shown_gaps, "") & matches(shown, r"\p{Lu}.*")
    translations = tf.where(starts_with_capital, capitalized(translations), translations)
    keys = keys_of(words._replace(texts=shown))
    is_entity = tf.not_equal(decoded, words.texts)
    is_converted_unit = is_among(lower(words.texts), rules.converted_units)
    return SourceWords(
        owners=words.owners,
        kinds=kinds,
        written=words.gaps + written,
        shown=shown_gaps + shown,
        hinted=shown_gaps + tf.where(is_term, translations, shown),
        restored=tf.where(is_term, translations, written),
        gaps=_gaps_across(words, is_skipped=is_tag(kinds)),
        keys=keys._replace(other=tf.where(is_entity, lower(words.texts), keys.other)),
        patterns=_of_terms(terms["patterns"], term_rows),
        may_convert=after(is_converted_unit & ~is_first(words.owners), False),
        is_shouted=is_shouted,
        is_recased=is_recased,
    )


def _kinds(
    texts: tf.Tensor, decoded: tf.Tensor, is_given: tf.Tensor, translations: tf.Tensor
) -> tf.Tensor:
    """The `Kind` [W] of each word. A later rule outweighs an earlier one.

    The model has no say in a word that `is_given`, which becomes its translation or else stays.
    """
    is_part_of_word = matches(decoded, "\\p{L}|['\u2019]|&apos;")  # as in caf&eacute; or don&#39;t
    rules = [
        (Kind.NUMBER, is_number(texts)),
        (Kind.CURRENCY, matches(texts, r"\p{Sc}")),
        (Kind.LITERAL, matches(texts, CODE) | (matches(texts, spans.ENTITY) & ~is_part_of_word)),
        (Kind.SLOT, tf.equal(texts, spans.SLOT) | is_given),
        (Kind.TERM, tf.not_equal(translations, "")),
        (Kind.POINT, tf.equal(texts, spans.POINT) | matches(texts, SPACE_ENTITY)),
        (Kind.OPENING, tf.equal(texts, spans.OPENING)),
        (Kind.CLOSING, tf.equal(texts, spans.CLOSING)),
    ]
    kinds = tf.fill(tf.shape(texts), int(Kind.PLAIN))
    for kind, applies in rules:
        kinds = tf.where(applies, int(kind), kinds)
    return kinds


def _unreadable_symbols(vocabulary: Vocabulary) -> list[str]:
    """Those of `SYMBOLS` that the model reads as its unknown piece, and so cannot write."""
    ids = vocabulary.encode(SYMBOLS)
    return [symbol for symbol, its_ids in zip(SYMBOLS, ids, strict=True) if UNK in its_ids]


def _of_terms(column: tf.Tensor, term_rows: tf.Tensor) -> tf.Tensor:
    """Each word's string [W] in that column of the glossary, or an empty one."""
    places = tf.where(tf.not_equal(term_rows, ABSENT))
    strings = tf.gather(column, tf.gather_nd(term_rows, places))
    return tf.tensor_scatter_nd_update(tf.fill(tf.shape(term_rows), ""), places, strings)


def _gaps_as_shown(
    words: Words, shown: tf.Tensor, kinds: tf.Tensor, is_name: tf.Tensor
) -> tf.Tensor:
    """The space [W] before each word that the model reads, once the others are taken out."""
    # Two words are also parted by what stood between them, unless that is only a change of style.
    parts_words = of_kind(kinds, Kind.POINT)
    parts_words |= of_kind(kinds, Kind.CLOSING) & after(of_kind(kinds, Kind.OPENING), False)
    parts_words |= is_name | before(is_name, False)
    # Joined to the word before it, a footnote's number would come back as a part of that word.
    parts_words |= of_kind(kinds, Kind.NUMBER, Kind.LITERAL) & before(is_tag(kinds), False)
    skipped = ~is_shown(kinds)
    is_parted = _gaps_across(words._replace(gaps=tf.where(parts_words, " ", "")), skipped)

    places = tf.where(~skipped)
    spelt = is_spelt(tf.gather_nd(shown, places))
    is_between_letters = spelt & before(spelt, False)
    gaps = tf.where(closes_clause(words.gaps, shown), "", _gaps_across(words, skipped))
    gaps = tf.gather_nd(gaps, places)
    gaps = tf.where(is_between_letters & tf.equal(gaps, ""), tf.gather_nd(is_parted, places), gaps)
    gaps = tf.where(is_first(tf.gather_nd(words.owners, places)), "", gaps)
    return tf.tensor_scatter_nd_update(tf.fill(tf.shape(shown), ""), places, gaps)


def _gaps_across(words: Words, is_skipped: tf.Tensor) -> tf.Tensor:
    """A space [W] for each word that has one before it, or before the skipped words up to it."""
    starts_run = ~before(is_skipped, False) | is_first(words.owners)
    runs = tf.cumsum(tf.cast(starts_run, tf.int32)) - 1
    has_space = tf.cast(tf.not_equal(words.gaps, ""), tf.int32)
    spaces = tf.math.unsorted_segment_sum(has_space, runs, tf.size(runs))
    return tf.where(tf.gather(spaces, runs) > 0, " ", "")
