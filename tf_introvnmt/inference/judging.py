"""Judging rows of raw text, sentence by sentence: their scores, their words and their warnings."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.inference.pair_judging import Findings, JudgePairs, Risks
from tf_introvnmt.inference.reading import Reader
from tf_introvnmt.inference.shown_rows import ShownRows, places_of, show_rows, words_as_json
from tf_introvnmt.inference.word_checks import PlacedWords, WordChecks, check_words
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.protection import warnings
from tf_introvnmt.protection.marking import Parts
from tf_introvnmt.protection.verifying import misplaced_tags, verify_spans
from tf_introvnmt.protection.words import matches, those
from tf_introvnmt.text.sentence_pairs import SentencePairs, pair_sentences
from tf_introvnmt.text.spans import INLINE_MARKS
from tf_introvnmt.text.splitter import Splitter
from tf_introvnmt.tracing import rare_cond, traced_when_needed

# Of a row's quality, however many checks it fails. A person may rightly add or convert a number.
FAILED_CHECK_FACTOR = 0.25

Warn = Callable[[tf.Tensor], tf.Tensor]  # gives a warning for each word


class Shown(NamedTuple):
    sources: ShownRows
    targets: ShownRows
    pairs: SentencePairs


class JudgeRows:
    """`Graph.judge`. Each step is traced when it is first needed."""

    def __init__(
        self, judge_pairs: JudgePairs, read: Reader, splitters: tuple[Splitter, Splitter]
    ) -> None:
        self._judge_pairs = judge_pairs
        self._read = read
        self._splitters = splitters
        self.show = traced_when_needed(self._show)
        self._traced_rows = traced_when_needed(self._rows)

    def __call__(self, source: tf.Tensor, target: tf.Tensor, terms: Tensors) -> Tensors:
        shown = self.show(source, target)
        sentences = tf.strings.regex_replace(shown.pairs.sources, f"[{INLINE_MARKS}]", "")
        may_have_checks = matches(sentences, r".*\p{Nd}.*") | (tf.size(terms["hashes"]) > 0)
        special = tf.cast(tf.where(may_have_checks)[:, 0], tf.int32)
        words = self._read.words(sentences, special, tf.zeros([0], tf.string), terms)
        checks = rare_cond(
            tf.size(special) > 0,
            lambda: check_words(words, shown.pairs.targets, terms["most_words"]),
            WordChecks.none,
        )
        findings = self._judge_pairs(shown.pairs, checks, tf.size(source))
        return self._traced_rows(shown, findings, checks.missing, checks.stray)

    def _show(self, source: tf.Tensor, target: tf.Tensor) -> Shown:
        # Any other model reads the text as it is written, so that its scores keep their meaning.
        stand_in = self._judge_pairs.stand_in if self._judge_pairs.has_judge else None
        source_vocabulary, target_vocabulary = self._judge_pairs.vocabularies
        split_sources, split_targets = self._splitters
        sources = show_rows(source, stand_in, source_vocabulary.pieces)
        targets = show_rows(target, stand_in, target_vocabulary.pieces)
        sentences = split_sources(sources.texts), split_targets(targets.texts)
        return Shown(sources, targets, pair_sentences(*sentences, tf.size(source)))

    def _rows(
        self, shown: Shown, findings: Findings, missing: PlacedWords, stray: PlacedWords
    ) -> Tensors:
        sources, targets, pairs = shown
        row_count = tf.size(sources.texts)
        spans = verify_spans(sources.parts, targets.parts)
        is_misplaced = misplaced_tags(sources.parts, targets.parts, spans)
        is_wrong_span = spans.is_stray | is_misplaced

        def of_words(warn: Warn, faults: PlacedWords) -> tf.Tensor:
            rows = tf.gather(pairs.rows, faults.pairs)
            return tf.strings.unsorted_segment_join(warn(faults.texts), rows, row_count)

        def of_spans(warn: Warn, parts: Parts, is_wrong: tf.Tensor) -> tf.Tensor:
            texts, rows = those(parts.texts, is_wrong), those(parts.rows, is_wrong)
            return tf.strings.unsorted_segment_join(warn(texts), rows, row_count)

        failures = tf.strings.join(
            [
                of_words(warnings.of_missing, missing),
                of_spans(warnings.of_missing, sources.parts, spans.is_missing),
                of_words(warnings.of_stray, stray),
                of_spans(warnings.of_stray, targets.parts, spans.is_stray),
                of_spans(warnings.of_misplaced, targets.parts, is_misplaced),
            ]
        )
        results = dict(findings.scores)
        if self._judge_pairs.has_judge:  # any other model's quality keeps its meaning
            results["quality"] *= tf.where(tf.equal(failures, ""), 1.0, FAILED_CHECK_FACTOR)
        return results | {
            "words": _words(
                targets, pairs.targets, pairs.rows, findings.target, stray, is_wrong_span
            ),
            "source_words": _words(
                sources, pairs.sources, pairs.rows, findings.source, missing, spans.is_missing
            ),
            "warnings": tf.strings.strip(failures + findings.warnings),
        }


def _words(
    side: ShownRows,
    sentences: tf.Tensor,
    rows: tf.Tensor,
    risks: Risks,
    faults: PlacedWords,
    is_wrong_span: tf.Tensor,
) -> tf.Tensor:
    """One side's words as JSON [B]. A word has its highest risk, and 1 if it fails a check.

    Args:
        side: The rows.
        sentences: [P], what that side of each pair was shown as.
        rows: [P], the row of each pair.
        risks: Of the pieces of those sentences.
        faults: Their words that have failed a check.
        is_wrong_span: For each of the rows' parts.
    """
    pairs = tf.concat([risks.pairs, faults.pairs], 0)
    places = tf.gather(places_of(sentences, rows), pairs)
    places += tf.concat([risks.places, faults.places], 0)
    words = side.words_at(tf.gather(rows, pairs), places)
    words = tf.concat([words, those(side.word_of_part, is_wrong_span)], 0)
    values = tf.pad(risks.values, [[0, tf.size(words) - tf.size(risks.values)]], constant_values=1)
    values = tf.where(tf.math.is_nan(values), 1.0, values)  # for which JSON has no word
    highest = tf.math.unsorted_segment_max(values, words, tf.size(side.words.rows))
    return words_as_json(side.words, tf.maximum(highest, 0.0), tf.size(side.texts))
