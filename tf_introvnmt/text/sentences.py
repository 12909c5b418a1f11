"""Finding the sentences of a line, in TensorFlow ops, so that a SavedModel does it too.

A line is first cut after every mark that might end a sentence. Each cut is then judged by the words
on its two sides, and the fragments around a cut that fails are joined again.
"""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from tf_introvnmt.text.punctuation import (
    AMBIGUOUS_ENDS,
    CLAUSE_ENDS,
    SENTENCE_ENDS,
    SURE_ENDS,
    UNSPACED_LETTERS,
    WIDE_CLAUSE_ENDS,
)
from tf_introvnmt.text.rules import SentenceRules

# Clean text has no control characters, so these two can serve as marks.
CUT = "\x1f"
CLOSING = "\x1e"  # stands before a quotation mark that closes a quotation

SPACE = r"\p{Zs}"
# Which way a quotation mark faces depends on the language. Moses's tokenizer writes &quot;.
DOUBLE_QUOTE = '(?:["„“”«»]|&quot;)'
CLOSER = rf"(?:\p{{Pe}}|{CLOSING}{DOUBLE_QUOTE})"
# Tokenized text has a space before each. Any quotation mark that touches the stop closes too.
CLOSERS = rf"""(?:{SPACE}?{CLOSER}|[\p{{Pi}}\p{{Pf}}"'])*"""
ENDING = f"[{SENTENCE_ENDS}]+{CLOSERS}{SPACE}?"

SPACED_CANDIDATE = f"[{SENTENCE_ENDS}]{CLOSERS}{SPACE}"
UNSPACED_CANDIDATE = rf"[{SURE_ENDS}][{SENTENCE_ENDS}]*(?:{CLOSER}|\p{{Pf}})*"
NARROW_STOP_IN_UNSPACED_TEXT = f"([{UNSPACED_LETTERS}][{AMBIGUOUS_ENDS}]+)([{UNSPACED_LETTERS}])"

INITIALS = r"[\p{Lu}\p{Ll}\p{Arabic}]|\d*(?:\p{L}{1,2}\.-?)+\p{L}{1,2}"  # J, U.S, Ph.D, 7p.m
CONSONANTS = "(?i:[bcdfghjklmnpqrstvwxz])[bcdfghjklmnpqrstvwxz]+"  # Tsd, Kft, hrs; not BBC
ORDINAL = r"(?:\d{1,2}\.[/\p{Pd}]?)?\d{1,3}"  # 3, or the dates 24.12 and 8.-10
LIST_LABEL = rf"[^\p{{L}}\p{{N}}]*(?:(?:\d{{1,3}}(?:\.\d+)*|[A-Za-z]|[IVX]+|[ivx]+){SPACE}?\.)?"
LONG_WORD = r"[\p{L}\p{M}'\x{2019}-]{6,}"  # too long for an abbreviation that no list knows
# Japanese and Korean tie a quotation to the rest of its sentence with these.
QUOTATIVE = "(?:と|って|라고|하고)"
# No sentence begins so. An emoticon such as :) may stand before one.
CONTINUATION = f"(?:[{CLAUSE_ENDS}]{SPACE}|[{WIDE_CLAUSE_ENDS}]|{CLOSER})"

HASHES = 2**62


def split_sentences(lines: tf.Tensor, rules: SentenceRules) -> tuple[tf.Tensor, tf.Tensor]:
    """Cuts clean lines [B] into sentences. Only the spaces between sentences are lost.

    Returns:
        The sentences [N], and the line [N] that each is from. An empty line has none.
    """
    fragments, owners = _fragments(lines)
    ends_line = tf.not_equal(owners, tf.concat([owners, [-1]], 0)[1:])

    # Most lines are one fragment, and cost nothing here.
    inner = tf.where(~ends_line)
    left = tf.gather_nd(fragments, inner)
    right = tf.gather_nd(fragments, inner + 1)
    is_lower_case = _matches(lines, r"\P{L}*\p{Ll}.*")
    in_lower_case = tf.gather(is_lower_case, tf.gather_nd(owners, inner))
    is_cut = tf.tensor_scatter_nd_update(
        ends_line, inner, _ends_sentence(left, right, in_lower_case, rules)
    )

    # The "1." that opens an item of a list is no sentence by itself.
    is_first = tf.concat([[True], is_cut], 0)[:-1]
    is_label = is_first & _matches(fragments, rf"{LIST_LABEL}[^\p{{L}}\p{{N}}]*")
    is_cut = ends_line | (is_cut & ~is_label)

    sentence_numbers = tf.cumsum(tf.cast(is_cut, tf.int32), exclusive=True)
    sentence_owners = tf.gather_nd(owners, tf.where(is_cut))
    joined = tf.strings.unsorted_segment_join(fragments, sentence_numbers, tf.size(sentence_owners))
    return tf.strings.regex_replace(joined, f"{CLOSING}|{SPACE}$", ""), sentence_owners


def _fragments(lines: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The parts [F] between all possible ends of sentences, and the line [F] of each."""
    replace = tf.strings.regex_replace
    marked = replace(lines, f"({DOUBLE_QUOTE}.*?)({DOUBLE_QUOTE})", rf"\1{CLOSING}\2")
    # A line may begin inside a quotation. A mark that touches only the word after it still opens.
    marked = replace(marked, rf"({SPACE}){CLOSING}({DOUBLE_QUOTE}[\p{{L}}\p{{N}}])", r"\1\2")
    marked = replace(marked, f"{SPACED_CANDIDATE}|{UNSPACED_CANDIDATE}", rf"\0{CUT}")
    for _ in range(2):  # RE2 cannot look ahead, so one pass skips a sentence of one character
        marked = replace(marked, NARROW_STOP_IN_UNSPACED_TEXT, rf"\1{CUT}\2")
    parts = tf.raw_ops.StringSplit(input=marked, delimiter=CUT, skip_empty=True)
    return parts.values, tf.cast(parts.indices[:, 0], tf.int32)


def _ends_sentence(
    left: tf.Tensor, right: tf.Tensor, in_lower_case: tf.Tensor, rules: SentenceRules
) -> tf.Tensor:
    """Whether a sentence ends between the fragments `left` [C] and `right` [C].

    `in_lower_case` [C] says that their line begins without a capital, so that the lack of one
    after a stop means nothing.
    """
    replace = tf.strings.regex_replace
    rest = replace(right, r"^(?:&\w+;|[^\p{L}\p{N}])+", "")
    next_word = tf.strings.lower(replace(rest, r"[^\p{L}\p{M}].*", ""), "utf-8")
    next_is_small = _matches(rest, r"\p{Ll}.*")
    next_is_number = _matches(rest, r"\p{N}.*")
    next_is_initial = _matches(rest, r"\p{L}\..*")
    next_is_starter = _is_among(next_word, rules.starters) & ~next_is_initial
    before_capital_starter = next_is_starter & ~next_is_small

    stem = replace(left, f"{ENDING}$", "")
    is_tokenized = _matches(stem, f".*{SPACE}")  # whoever parted the stop from its word has judged
    token = replace(replace(stem, f"{SPACE}$", ""), rf"^(?:.*{SPACE})?[^\p{{L}}\p{{N}}]*", "")
    word = tf.strings.lower(token, "utf-8")

    # What a full stop means depends on the word that it follows. The last match here decides.
    after_word = ~next_is_small | in_lower_case | next_is_starter | _matches(word, LONG_WORD)
    after_stop = after_word
    if rules.has_dotted_ordinals:
        after_ordinal = before_capital_starter | (in_lower_case & next_is_starter)
        after_stop = tf.where(_matches(word, ORDINAL), after_ordinal, after_stop)
    is_abbreviation = _is_among(word, rules.abbreviations) | _matches(token, INITIALS)
    is_abbreviation |= _matches(token, CONSONANTS) & ~in_lower_case
    after_stop = tf.where(is_abbreviation, before_capital_starter, after_stop)
    after_stop &= ~(_is_among(word, rules.number_prefixes) & next_is_number)
    after_stop = (after_stop | is_tokenized) & ~_is_among(word, rules.prefixes)

    has_stop = _matches(left, rf".*\.{CLOSERS}{SPACE}?")
    has_ellipsis = _matches(left, rf"(?:.*(?:\.\.|…)|\.){CLOSERS}{SPACE}?")
    is_end = tf.where(has_ellipsis, ~next_is_small & ~next_is_number, after_stop | ~has_stop)

    # A sentence may go on after a quotation or a bracket, as in: "Stop!" he said.
    is_enclosed = ~_matches(left, f".*[{SENTENCE_ENDS}]{SPACE}?")
    goes_on = next_is_small & ~(in_lower_case & (has_stop | next_is_starter))
    goes_on |= _matches(right, f"{QUOTATIVE}.*")

    # Punctuation or an emoji alone stays with its sentence, or the model would invent one for it.
    can_start = tf.not_equal(rest, "") & ~_matches(right, f"{CONTINUATION}.*")
    return is_end & ~(is_enclosed & goes_on) & can_start


def _matches(texts: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, pattern)


def _is_among(words: tf.Tensor, known: Iterable[str]) -> tf.Tensor:
    """Looks words [C] up by their hashes, since a table would be a resource to initialise."""
    with tf.init_scope():
        hashes = tf.strings.to_hash_bucket_fast(tf.constant(list(known), tf.string), HASHES).numpy()
    table = np.sort(np.append(hashes, HASHES))  # no hash is that large, so every search lands
    wanted = tf.strings.to_hash_bucket_fast(words, HASHES)
    return tf.equal(tf.gather(table, tf.searchsorted(table, wanted)), wanted)
