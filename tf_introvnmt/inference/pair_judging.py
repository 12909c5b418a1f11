"""Running the model and its judge on pairs of clean sentences, a chunk at a time."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.inference.chunks import in_chunks
from tf_introvnmt.inference.shown_rows import count_visible
from tf_introvnmt.inference.word_checks import WordChecks, is_inside
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.protection import warnings
from tf_introvnmt.protection.words import after, count_by_text, is_first, sums_before, those
from tf_introvnmt.quality import without_judge
from tf_introvnmt.quality.copies import Copies
from tf_introvnmt.quality.features import Examiner
from tf_introvnmt.quality.judge import Judge
from tf_introvnmt.quality.prediction import pair_scores, predict, with_prefix
from tf_introvnmt.quality.spelling import Spelling
from tf_introvnmt.quality.verdict import verdict_on
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.sentence_pairs import SentencePairs
from tf_introvnmt.text.tokenizer import Tokenizer
from tf_introvnmt.text.vocabulary import EOS, Vocabularies
from tf_introvnmt.tracing import TEXT, traced_once, traced_when_needed

LOGITS_AT_ONCE = 2**24  # padding included. With more, a large vocabulary is slower to score.
MAX_PIECES_AT_ONCE = 2048
STAND_IN = "X"  # for a model that has learned no name. It has no digit, which would be checked.

INDICES = tf.TensorSpec([None], tf.int32)
TERM_EDGES = (tf.TensorSpec([None], tf.int64),) * 2  # `PlacedWords.edges` of the two sides' terms


class Risks(NamedTuple):
    """The pieces [N] of one side of the pairs, each with the risk of its word."""

    pairs: tf.Tensor
    places: tf.Tensor  # in that pair's sentence, as `shown_rows` counts them
    values: tf.Tensor


class Findings(NamedTuple):
    scores: Tensors  # [B], the numbers of each row
    warnings: tf.Tensor  # [B]
    source: Risks
    target: Risks


class _Pieces(NamedTuple):
    """One side of a chunk of pairs."""

    ids: tf.Tensor  # [B, T], with EOS and padding
    is_term: tf.Tensor  # [B, T], whether it is in a term that is translated as the glossary says
    pairs: tf.Tensor  # [N], of each piece that shows something
    positions: tf.Tensor  # [N], in its row of `ids`
    places: tf.Tensor  # [N]


class JudgePairs:
    """Without a judge, a word's risk is 1 less its probability, and a source's words have none."""

    def __init__(
        self,
        model: TranslationModel,
        tokenizers: tuple[Tokenizer, Tokenizer],
        manifest: Manifest,
        judge: Judge | None,
    ) -> None:
        self._model = model
        self._tokenizers = tokenizers
        self._calibration = manifest.calibration
        self._judge = judge
        self.has_judge = judge is not None
        self.vocabularies = Vocabularies(*(tokenizer.vocabulary for tokenizer in tokenizers))
        self.stand_in = next(iter(manifest.text.stand_ins), STAND_IN)
        self._traced_chunk = traced_once(
            self._judge_chunk, sources=TEXT, targets=TEXT, indices=INDICES, term_edges=TERM_EDGES
        )
        self._traced_findings = traced_when_needed(self._findings)

    def __call__(self, pairs: SentencePairs, checks: WordChecks, row_count: tf.Tensor) -> Findings:
        return self._traced_findings(pairs, checks, row_count)

    def longer_side(self, sources: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        """Counts the pieces [P] on the longer side of each pair of clean strings."""
        source_tokenizer, target_tokenizer = self._tokenizers
        counts = source_tokenizer.count_pieces(sources), target_tokenizer.count_pieces(targets)
        return tf.cast(tf.maximum(*counts), tf.int32)

    def _findings(self, pairs: SentencePairs, checks: WordChecks, row_count: tf.Tensor) -> Findings:
        of_pairs, source_risks, target_risks = self._in_chunks(pairs, checks)
        scores: Tensors = {
            name: tf.math.unsorted_segment_sum(of_pairs[name], pairs.rows, row_count)
            for name in ("log_prob", "tokens", "kl")
            if name in of_pairs
        }
        said = tf.fill([row_count], "")
        if self.has_judge:
            qualities = of_pairs["quality"]
            scores["quality"] = tf.math.unsorted_segment_min(qualities, pairs.rows, row_count)
            for name, warning in (
                ("is_untranslated", warnings.UNTRANSLATED),
                ("is_unfamiliar", warnings.UNFAMILIAR),
            ):
                applies = count_by_text(of_pairs[name], pairs.rows, row_count) > 0
                said += tf.where(applies, warning, "")
        elif self._model.parts.has_z:
            calibration = self._calibration
            scores["quality"] = without_judge.row_quality(pairs, of_pairs, row_count, calibration)
        return Findings(scores, said, source_risks, target_risks)

    def _in_chunks(self, pairs: SentencePairs, checks: WordChecks) -> tuple[Tensors, Risks, Risks]:
        """Takes the longest pairs first, so that a long one pads few others."""
        lengths = self.longer_side(pairs.sources, pairs.targets)
        lengths, order = tf.math.top_k(lengths, tf.size(lengths))
        most_pieces = min(LOGITS_AT_ONCE // len(self.vocabularies.target), MAX_PIECES_AT_ONCE)
        term_edges = checks.source_terms.edges(), checks.target_terms.edges()

        def judge_chunk(chunk: slice) -> tuple[Tensors, Risks, Risks]:
            indices = order[chunk]
            texts = tf.gather(pairs.sources, indices), tf.gather(pairs.targets, indices)
            of_pairs, source, target = self._traced_chunk(*texts, indices, term_edges)
            return of_pairs, source, target

        outputs = self._traced_chunk.get_concrete_function().structured_outputs
        of_pairs, source_risks, target_risks = in_chunks(
            judge_chunk,
            tf.size(order),
            lambda start: tf.maximum(most_pieces // (lengths[start] + 1), 1),
            tf.nest.map_structure(lambda output: output.dtype, outputs),
        )
        places = tf.math.invert_permutation(order)
        of_pairs = {name: tf.gather(values, places) for name, values in of_pairs.items()}
        return of_pairs, source_risks, target_risks

    def _judge_chunk(
        self,
        sources: tf.Tensor,
        targets: tf.Tensor,
        indices: tf.Tensor,
        term_edges: tuple[tf.Tensor, tf.Tensor],
    ) -> tuple[Tensors, Risks, Risks]:
        """Judges the pairs that have these `indices` [B] in their request."""
        source_tokenizer, target_tokenizer = self._tokenizers
        source_terms, target_terms = term_edges
        source = _pieces(source_tokenizer, sources, indices, source_terms)
        target = _pieces(target_tokenizer, targets, indices, target_terms)
        model = self._model
        prediction = predict(model, with_prefix(source.ids, self.vocabularies.source), target.ids)
        of_pairs = pair_scores(model, prediction)

        if self._judge is None:
            of_pairs |= without_judge.evidence(prediction, sources, targets)
            words = Spelling(self.vocabularies.target).group(target.ids)
            word_risks = 1 - tf.exp(words.sum(prediction.log_probs))
            source_risks = tf.zeros_like(source.ids, tf.float32)
            target_risks = tf.gather(word_risks, words.word_of_piece, batch_dims=1)
        else:
            weights, matcher = self._judge
            examine = Examiner(model, self.vocabularies, matcher)
            examination = examine(source.ids, prediction, (source.is_term, target.is_term))
            copies = Copies.of(sources, targets, self.stand_in, source_tokenizer)
            verdict = verdict_on(examination, weights, copies)
            of_pairs["quality"] = verdict.quality
            of_pairs["is_untranslated"] = verdict.is_untranslated
            of_pairs["is_unfamiliar"] = verdict.is_unfamiliar
            source_risks, target_risks = verdict.source_risks, verdict.target_risks
        return (
            of_pairs,
            _risks(source, source_risks, indices),
            _risks(target, target_risks, indices),
        )


def _pieces(
    tokenizer: Tokenizer, sentences: tf.Tensor, indices: tf.Tensor, term_edges: tf.Tensor
) -> _Pieces:
    ids, piece_bytes = tokenizer.encode_with_bytes(sentences)
    pairs = tf.cast(ids.value_rowids(), tf.int32)
    own_sentences = tf.gather(sentences, pairs)
    # A piece reaches to the start of the next, since the bytes of one character all start with it.
    starts = piece_bytes.flat_values[:, 0]
    is_last = after(is_first(pairs), True)
    ends = tf.where(is_last, tf.strings.length(own_sentences), after(starts, 0))
    visible = count_visible(tf.strings.substr(own_sentences, starts, ends - starts))
    positions = sums_before(tf.ones_like(pairs), pairs)
    places = sums_before(visible, pairs)
    padded = tf.concat([ids, tf.fill([ids.nrows(), 1], EOS)], axis=1).to_tensor()
    is_term = is_inside(term_edges, tf.gather(indices, pairs), places)
    return _Pieces(
        padded,
        ids.with_flat_values(is_term).to_tensor(shape=tf.shape(padded)),
        *(those(each, visible > 0) for each in (pairs, positions, places)),
    )


def _risks(pieces: _Pieces, risks: tf.Tensor, indices: tf.Tensor) -> Risks:
    values = tf.gather_nd(risks, tf.stack([pieces.pairs, pieces.positions], axis=1))
    return Risks(tf.gather(indices, pieces.pairs), pieces.places, values)
