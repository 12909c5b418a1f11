"""From raw rows of text to the sentences that a model takes one at a time."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.text.abbreviations import vocabulary_rules
from tf_introvnmt.text.layout import Layout, split_lines
from tf_introvnmt.text.rules import SentenceRules
from tf_introvnmt.text.sentences import split_sentences
from tf_introvnmt.text.tokenizer import Tokenizer, valid_utf8
from tf_introvnmt.tracing import traced_once


class Sentences(NamedTuple):
    """The clean sentences of a batch of rows, in their order. A blank row has none."""

    texts: tf.Tensor  # [N]
    rows: tf.Tensor  # [N], the row that each is in
    lines: tf.Tensor  # [N], its line in the layout
    layout: Layout


class Splitter:
    """Splits the rows of one side of a model. A line break always ends a sentence."""

    def __init__(self, tokenizer: Tokenizer, rules: SentenceRules | None) -> None:
        self._tokenizer = tokenizer
        self._rules = rules
        self._traced_split = traced_once(self._split, rows=tf.TensorSpec([None], tf.string))

    def __call__(self, rows: tf.Tensor) -> Sentences:
        return Sentences(*self._traced_split(rows))

    def _split(self, rows: tf.Tensor) -> Sentences:
        rules = self._rules or vocabulary_rules(self._tokenizer.vocabulary.pieces)
        lines, layout = split_lines(valid_utf8(rows))
        texts, owners = split_sentences(self._tokenizer.clean(lines), rules)
        return Sentences(texts, tf.gather(layout.rows, owners), owners, layout)
