"""The one inference graph: raw text in and out. Validation, the API and the export all run it.

`interface.py` says what each function takes and gives.
"""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.config.schema import UNITS_PER_PIECE
from tf_introvnmt.inference.chunks import in_chunks
from tf_introvnmt.inference.combinations import best_combinations
from tf_introvnmt.inference.segments import distinct_segments, split_long_sentences
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.quality.features import model_evidence, row_quality, text_evidence
from tf_introvnmt.search.beam import Finished, beam_search
from tf_introvnmt.search.sampling import sample_words, uniforms
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.layout import join_lines, join_sentences
from tf_introvnmt.text.sentence_pairs import SentencePairs, pair_sentences
from tf_introvnmt.text.splitter import Splitter
from tf_introvnmt.text.tokenizer import Tokenizer
from tf_introvnmt.text.vocabulary import PAD, Vocabularies
from tf_introvnmt.tracing import traced_once

EXTRA_LENGTH = 10  # on top of the length ratio, which alone is too tight for a short sentence
PIECES_SCORED_AT_ONCE = 2048  # padding included; each holds its logits

TEXT = tf.TensorSpec([None], tf.string)
IDS = tf.TensorSpec([None, None], tf.int32)
SEEDS = tf.TensorSpec([None], tf.int64)
COUNT = tf.TensorSpec([], tf.int32)
NUMBER = tf.TensorSpec([], tf.float32)


class Draw(NamedTuple):
    """Which z each row gets: its epsilon is `centre` plus `spread` times standard normal noise."""

    centre: tf.Tensor  # [B, L, Z], in the prior's units; L may be 0
    seeds: tf.Tensor  # [B], int64
    spread: tf.Tensor

    def rows(self, rows: tf.Tensor) -> "Draw":
        return Draw(tf.gather(self.centre, rows), tf.gather(self.seeds, rows), self.spread)


class SearchSettings(NamedTuple):
    """How the words of a translation are chosen."""

    temperature: tf.Tensor  # at 0 the words are searched for, and above it they are drawn
    beam_size: tf.Tensor
    length_penalty: tf.Tensor


class InferenceGraph:
    """An `interface.Graph` whose functions are each traced once, when they are first used."""

    def __init__(
        self, model: TranslationModel, vocabularies: Vocabularies, manifest: Manifest
    ) -> None:
        self.model = model
        self.manifest = manifest
        rules = manifest.text
        self.source_tokenizer = Tokenizer(vocabularies.source, "source", rules.cleaning)
        self.target_tokenizer = Tokenizer(vocabularies.target, "target", rules.cleaning)
        self.split_sources = Splitter(self.source_tokenizer, rules.source)
        self.split_targets = Splitter(self.target_tokenizer, rules.target)

        pair = {"source": TEXT, "target": TEXT}
        beam = {"beam_size": COUNT, "length_penalty": NUMBER}
        noise = {"seeds": SEEDS, "spread": NUMBER}
        z = tf.TensorSpec([None, None, model.config.latent_size])
        self.search = traced_once(self._search, text=TEXT, **beam)
        self.decode = traced_once(self._decode, text=TEXT, z=z, **noise, temperature=NUMBER, **beam)
        self.explain = traced_once(self._explain, source=IDS, ids=IDS, z=z, **noise)
        self.score = traced_once(self._score, **pair)
        self.count_pieces = traced_once(self._count_pieces, **pair)
        self.reconstruct = traced_once(self._reconstruct, **pair, **noise)
        # Parts of those, which an export does not offer by themselves.
        self.evidence = traced_once(self._evidence, **pair)
        self.pair_sentences = traced_once(self._pair_sentences, **pair)

    def no_z(self, text: tf.Tensor) -> tf.Tensor:
        """The `z` that leaves every row of `text` at its prior's mean."""
        return tf.zeros([tf.size(text), 0, self.model.config.latent_size])

    # Translating

    def _search(self, text: tf.Tensor, beam_size: tf.Tensor, length_penalty: tf.Tensor) -> Tensors:
        found = self.decode(
            text=text,
            z=self.no_z(text),
            seeds=tf.zeros_like(text, tf.int64),
            spread=0.0,
            temperature=0.0,
            beam_size=beam_size,
            length_penalty=length_penalty,
        )
        return {"translations": found["translations"], "scores": found["scores"]}

    def _decode(
        self,
        text: tf.Tensor,
        z: tf.Tensor,
        seeds: tf.Tensor,
        spread: tf.Tensor,
        temperature: tf.Tensor,
        beam_size: tf.Tensor,
        length_penalty: tf.Tensor,
    ) -> Tensors:
        row_count = tf.size(text)
        beam_size = tf.where(temperature > 0, 1, beam_size)

        # From rows to sentences, and from those to segments that are short enough.
        sentences = self.split_sources(text)
        segments, sentence_of_segment = split_long_sentences(
            self.source_tokenizer.encode(sentences.texts),
            self.source_tokenizer.vocabulary.pieces,
            self.manifest.max_length,
        )
        rows = tf.gather(sentences.rows, sentence_of_segment)
        lines = tf.gather(sentences.lines, sentence_of_segment)
        source = self.source_tokenizer.model_input(segments)

        # A repeat is searched once, or rounding would decide which of the two has the higher score.
        distinct, places = distinct_segments(segments, rows)
        ids, scores = self._translate_in_chunks(
            tf.gather(source, distinct),
            tf.gather(rows, distinct),
            Draw(z, seeds, spread),
            SearchSettings(temperature, beam_size, length_penalty),
        )

        # From the segments' hypotheses back to the rows'.
        ranks, row_scores = best_combinations(tf.gather(scores, places), rows, row_count)
        ids = tf.gather(ids, tf.reshape(places[:, None] * beam_size + ranks, [-1]))
        texts = tf.reshape(self.target_tokenizer.decode(ids), tf.shape(ranks))
        texts = join_sentences(texts, lines, tf.size(sentences.layout.rows))
        return {
            "translations": join_lines(texts, sentences.layout, row_count),
            "scores": row_scores,
            "lines": rows,
            "source_ids": source,
            "ids": ids,
        }

    def _translate_in_chunks(
        self, segments: tf.RaggedTensor, rows: tf.Tensor, draw: Draw, settings: SearchSettings
    ) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """The ids [N K, (pieces)] and scores [N, K] for N segments, which lie in these `rows`."""

        def translate_chunk(chunk: slice) -> Tensors:
            found = self._translate(segments[chunk], draw.rows(rows[chunk]), settings)
            ids = tf.reshape(found.ids, [tf.size(found.scores), -1])
            is_text = tf.not_equal(ids, PAD)
            return {
                "pieces": tf.boolean_mask(ids, is_text),
                "lengths": tf.math.count_nonzero(is_text, axis=1),
                "scores": tf.reshape(found.scores, [-1]),
            }

        dtypes = {"pieces": tf.int32, "lengths": tf.int64, "scores": tf.float32}
        at_once = self.model.decoder.MAX_HYPOTHESES // settings.beam_size
        found = in_chunks(translate_chunk, tf.size(rows), lambda _: at_once, dtypes)
        ids = tf.RaggedTensor.from_row_lengths(found["pieces"], found["lengths"], validate=False)
        return ids, tf.reshape(found["scores"], [tf.size(rows), settings.beam_size])

    def _translate(
        self, segments: tf.RaggedTensor, draw: Draw, settings: SearchSettings
    ) -> Finished:
        """Translates one batch of `segments`, by beam search or by drawing their words."""
        temperature, beam_size, length_penalty = settings
        source = segments.to_tensor()
        limits = self._max_lengths(segments)
        longest = tf.reduce_max(limits)
        condition, state = self.model.start(source, self._epsilon(draw, source, longest))
        step = self.model.step

        def drawn() -> Finished:
            numbers = uniforms(draw.seeds, source, "words", longest, 1)[:, :, 0]
            return sample_words(
                step, state, condition, limits, numbers, temperature, length_penalty
            )

        def searched() -> Finished:
            return beam_search(step, state, condition, limits, beam_size, length_penalty)

        return Finished(*tf.cond(temperature > 0, drawn, searched))

    def _max_lengths(self, segments: tf.RaggedTensor) -> tf.Tensor:
        """The most tokens [N] that the translation of each segment may have."""
        pieces = segments.row_lengths() - len(self.source_tokenizer.vocabulary.prefix_ids)
        scaled = tf.cast(pieces, tf.float32) * self.manifest.search.max_length_ratio
        units = UNITS_PER_PIECE[self.manifest.target_unit]
        return (tf.cast(scaled, tf.int32) + EXTRA_LENGTH) * units

    def _explain(
        self, source: tf.Tensor, ids: tf.Tensor, z: tf.Tensor, seeds: tf.Tensor, spread: tf.Tensor
    ) -> Tensors:
        epsilon = self._epsilon(Draw(z, seeds, spread), source, tf.shape(ids)[1])
        outputs = self.model.generate(self.model.encode(source), ids, epsilon, keep_attention=True)
        return {
            "source_tokens": self.source_tokenizer.spell(source),
            "tokens": self.target_tokenizer.spell(ids),
            "log_probs": self.model.log_probs(outputs, ids),
            "attention": outputs["attention"],
        }

    # Scoring

    def _score(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        row_count = tf.size(source)
        pairs = self.pair_sentences(source=source, target=target)
        evidence = self._evidence_in_chunks(pairs)
        scores: Tensors = {
            name: tf.math.unsorted_segment_sum(evidence[name], pairs.rows, row_count)
            for name in ("log_prob", "tokens", "kl")
            if name in evidence
        }
        if self.model.parts.has_z:
            scores["quality"] = row_quality(pairs, evidence, row_count, self.manifest.calibration)
        return scores

    def _count_pieces(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        pairs = self.pair_sentences(source=source, target=target)
        lengths = self._longer_side(pairs.sources, pairs.targets)
        return {
            "row": self._longer_side(source, target),
            "sentence": tf.math.unsorted_segment_max(lengths, pairs.rows, tf.size(source)),
        }

    def _pair_sentences(self, source: tf.Tensor, target: tf.Tensor) -> SentencePairs:
        sources = self.split_sources(source)
        targets = self.split_targets(target)
        return pair_sentences(sources, targets, tf.size(source))

    def _evidence(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        """The model's scores for pairs [B] that are taken whole, and all that `quality` weighs."""
        evidence = model_evidence(self.model, *self._ids(source, target))
        if self.model.parts.has_z:
            clean = self.source_tokenizer.clean
            evidence |= text_evidence(clean(source), clean(target))
        return evidence

    def _evidence_in_chunks(self, pairs: SentencePairs) -> Tensors:
        """Takes the longest pairs first, so that a long one pads few others."""
        lengths = self._longer_side(pairs.sources, pairs.targets)
        lengths, order = tf.math.top_k(lengths, tf.size(lengths))
        sources = tf.gather(pairs.sources, order)
        targets = tf.gather(pairs.targets, order)
        outputs = self.evidence.get_concrete_function().structured_outputs
        found = in_chunks(
            lambda chunk: self.evidence(source=sources[chunk], target=targets[chunk]),
            tf.size(order),
            lambda start: tf.maximum(PIECES_SCORED_AT_ONCE // (lengths[start] + 1), 1),
            {name: output.dtype for name, output in outputs.items()},
        )
        places = tf.math.invert_permutation(order)
        return {name: tf.gather(values, places) for name, values in found.items()}

    def _longer_side(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        """Counts the pieces [B] on the longer side of each pair of strings."""
        source_pieces = self.source_tokenizer.encode(source).row_lengths()
        target_pieces = self.target_tokenizer.encode(target).row_lengths()
        return tf.cast(tf.maximum(source_pieces, target_pieces), tf.int32)

    # Inferring z

    def _reconstruct(
        self, source: tf.Tensor, target: tf.Tensor, seeds: tf.Tensor, spread: tf.Tensor
    ) -> Tensors:
        model = self.model
        source_ids, target_ids = self._ids(source, target)
        mask = tf.not_equal(target_ids, PAD)
        encoded = model.encode(source_ids)
        reading = model.inferer.read(encoded, target_ids, mask)
        draw = Draw(self.no_z(source), seeds, spread)
        epsilon = self._epsilon(draw, source_ids, tf.shape(target_ids)[1])
        outputs, latents = model.reconstruct(encoded, reading, target_ids, mask, epsilon)
        log_likelihood = tf.reduce_sum(model.log_probs(outputs, target_ids), axis=1)
        prior = latents.prior
        posterior = latents.posterior
        return {
            "log_weight": log_likelihood + latents.log_ratio(),
            "kl": latents.kl(),
            "tokens": tf.math.count_nonzero(mask, axis=1),
            "latents": tf.math.count_nonzero(latents.mask, axis=1),
            "raw_mean": posterior.mean,
            "mean": (posterior.mean - prior.mean) / prior.stddev,
            "stddev": posterior.stddev / prior.stddev,
        }

    # What they have in common

    def _ids(self, source: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each side's strings [B] as the padded ids that the model takes."""
        source_ids = self.source_tokenizer.model_input(self.source_tokenizer.encode(source))
        target_ids = self.target_tokenizer.model_input(self.target_tokenizer.encode(target))
        return source_ids.to_tensor(), target_ids.to_tensor()

    def _epsilon(self, draw: Draw, source: tf.Tensor, target_length: tf.Tensor) -> tf.Tensor:
        """The epsilon [B, L, Z] that `draw` means for the ids `source` [B, S]."""
        if not self.model.parts.has_z:
            return draw.centre

        def with_noise() -> tf.Tensor:
            count = self.model.latent_count(target_length)
            centre = draw.centre[:, :count]
            centre = tf.pad(centre, [[0, 0], [0, count - tf.shape(centre)[1]], [0, 0]])
            numbers = uniforms(draw.seeds, source, "z", count, self.model.config.latent_size)
            standard_normal = tf.math.ndtri(numbers)
            return centre + draw.spread * standard_normal

        return tf.cond(draw.spread > 0, with_noise, lambda: draw.centre)
