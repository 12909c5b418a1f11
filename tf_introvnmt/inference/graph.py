"""The one inference graph: raw text in and out. Validation, the API and the export all run it."""

from typing import NamedTuple

import tensorflow as tf

from tf_introvnmt.config.schema import UNITS_A_PIECE
from tf_introvnmt.data.vocabulary_learning import Vocabularies
from tf_introvnmt.inference.chunks import in_chunks
from tf_introvnmt.inference.combinations import best_combinations
from tf_introvnmt.inference.segments import distinct_segments, split_long_sentences
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.quality.features import row_quality, text_evidence
from tf_introvnmt.search.beam import Finished, beam_search
from tf_introvnmt.search.sampling import sample_words, uniforms
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.layout import join_lines, join_sentences
from tf_introvnmt.text.sentence_pairs import SentencePairs, pair_sentences
from tf_introvnmt.text.splitter import Splitter
from tf_introvnmt.text.tokenizer import Tokenizer, with_eos
from tf_introvnmt.text.vocabulary import PAD
from tf_introvnmt.tracing import traced_once

EXTRA_LENGTH = 10  # on top of the length ratio, which alone is too tight for a short sentence
PIECES_SCORED_AT_ONCE = 2048  # padding included; each holds its logits


class Draw(NamedTuple):
    """Which z each row gets: its epsilon is `centre` plus `spread` times standard normal noise."""

    centre: tf.Tensor  # [B, L, Z], in the prior's units; L may be 0
    seeds: tf.Tensor  # [B], int64
    spread: tf.Tensor

    def rows(self, rows: tf.Tensor) -> "Draw":
        return Draw(tf.gather(self.centre, rows), tf.gather(self.seeds, rows), self.spread)


class InferenceGraph:
    """Holds the `functions`, each a `tf.function` that is traced once, when it is first used."""

    def __init__(
        self, model: TranslationModel, vocabularies: Vocabularies, manifest: Manifest
    ) -> None:
        self.model, self.manifest = model, manifest
        rules = manifest.text
        self.source_tokenizer = Tokenizer(vocabularies.source, "source", rules.cleaning)
        self.target_tokenizer = Tokenizer(vocabularies.target, "target", rules.cleaning)
        self.split_sources = Splitter(self.source_tokenizer, rules.source)
        self.split_targets = Splitter(self.target_tokenizer, rules.target)

        text, ids = tf.TensorSpec([None], tf.string), tf.TensorSpec([None, None], tf.int32)
        count, number = tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.float32)
        z = tf.TensorSpec([None, None, model.config.latent_size])
        draw = z, tf.TensorSpec([None], tf.int64), number
        self.search = traced_once(self._search, text, count, number)
        self.decode = traced_once(self._decode, text, *draw, number, count, number)
        self.explain = traced_once(self._explain, ids, ids, *draw)
        self.score = traced_once(self._score, text, text)
        self.count_pieces = traced_once(self._count_pieces, text, text)
        self.functions = ["search", "decode", "explain", "score", "count_pieces"]
        # Parts of those, which an export does not offer by themselves.
        self.evidence = traced_once(self._evidence, text, text)
        self.pair_sentences = traced_once(self._pair_sentences, text, text)
        if model.parts.has_z:
            self.reconstruct = traced_once(self._reconstruct, text, text, *draw[1:])
            self.functions.append("reconstruct")

    def _search(self, text: tf.Tensor, beam_size: tf.Tensor, length_penalty: tf.Tensor) -> Tensors:
        """The `translations` and `scores` of `_decode`, with every z at its prior's mean."""
        no_z = tf.zeros([tf.size(text), 0, self.model.config.latent_size])
        seeds = tf.zeros_like(text, tf.int64)
        found = self.decode(text, no_z, seeds, 0.0, 0.0, beam_size, length_penalty)
        return {name: found[name] for name in ("translations", "scores")}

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
        """The `translations` [B, K] of `text` [B] and their `scores` [B, K], best first.

        With a `temperature` above 0 the words are drawn, not searched for, and K is 1.

        Each sentence is translated alone, and one that is too long in several segments. A row's
        score is the mean of its segments', and that of a blank row is 0. For `explain` there are
        also the segments' `lines` [N], which are their rows, their `source_ids` [N, (pieces)], and
        the `ids` [N K, (pieces)] that each gives to its row's k-th translation.
        """
        row_count = tf.size(text)
        sentences = self.split_sources(text)
        segments, owners = split_long_sentences(
            self.source_tokenizer.encode(sentences.texts),
            self.source_tokenizer.pieces(),
            self.manifest.max_length,
        )
        rows, lines = tf.gather(sentences.rows, owners), tf.gather(sentences.lines, owners)
        source = with_eos(segments)
        beam_size = tf.where(temperature > 0, 1, beam_size)
        # A repeat is searched once, or rounding would decide which of the two has the higher score.
        distinct, places = distinct_segments(segments, rows)
        ids, scores = self._find_all(
            tf.gather(source, distinct),
            tf.gather(rows, distinct),
            Draw(z, seeds, spread),
            temperature,
            beam_size,
            length_penalty,
        )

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

    def _find_all(
        self,
        segments: tf.RaggedTensor,
        rows: tf.Tensor,
        draw: Draw,
        temperature: tf.Tensor,
        beam_size: tf.Tensor,
        length_penalty: tf.Tensor,
    ) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """The ids [N K, (pieces)] and scores [N, K] for N segments, found a chunk at a time."""

        def decode_chunk(chunk: slice) -> Tensors:
            own_draw = draw.rows(rows[chunk])
            found = self._find(segments[chunk], own_draw, temperature, beam_size, length_penalty)
            ids = tf.reshape(found.ids, [tf.size(found.scores), -1])
            is_text = tf.not_equal(ids, PAD)
            return {
                "pieces": tf.boolean_mask(ids, is_text),
                "lengths": tf.math.count_nonzero(is_text, axis=1),
                "scores": tf.reshape(found.scores, [-1]),
            }

        dtypes = {"pieces": tf.int32, "lengths": tf.int64, "scores": tf.float32}
        at_once = self.model.decoder.MAX_HYPOTHESES // beam_size
        found = in_chunks(decode_chunk, tf.size(rows), lambda _: at_once, dtypes)
        ids = tf.RaggedTensor.from_row_lengths(found["pieces"], found["lengths"], validate=False)
        return ids, tf.reshape(found["scores"], [tf.size(rows), beam_size])

    def _find(
        self,
        segments: tf.RaggedTensor,
        draw: Draw,
        temperature: tf.Tensor,
        beam_size: tf.Tensor,
        length_penalty: tf.Tensor,
    ) -> Finished:
        ratio, source = self.manifest.search.max_length_ratio, segments.to_tensor()
        limits = tf.cast(tf.cast(segments.row_lengths(), tf.float32) * ratio, tf.int32)
        limits = (limits + EXTRA_LENGTH) * UNITS_A_PIECE[self.manifest.target_unit]
        longest = tf.reduce_max(limits)
        condition, state = self.model.start(source, self._epsilon(draw, source, longest))
        start = self.model.step, state, condition, limits

        def drawn() -> Finished:
            chances = uniforms(draw.seeds, source, "words", longest, 1)[:, :, 0]
            return sample_words(*start, chances, temperature, length_penalty)

        return Finished(
            *tf.cond(temperature > 0, drawn, lambda: beam_search(*start, beam_size, length_penalty))
        )

    def _explain(
        self, source: tf.Tensor, ids: tf.Tensor, z: tf.Tensor, seeds: tf.Tensor, spread: tf.Tensor
    ) -> Tensors:
        """What the model saw as it gave `ids` [B, T] for `source` [B, S], with that draw of z."""
        epsilon = self._epsilon(Draw(z, seeds, spread), source, tf.shape(ids)[1])
        outputs = self.model.generate(self.model.inferer(source), ids, epsilon, keep_attention=True)
        return {
            "source_tokens": self.source_tokenizer.spell(source),
            "tokens": self.target_tokenizer.spell(ids),
            "log_probs": self.model.log_probs(outputs, ids),
            "attention": outputs["attention"],  # [B, T, S]
        }

    def _score(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        """Each row's `log_prob` and `tokens` and, with a z, its `kl` and `quality`.

        A row is scored as it is translated, sentence by sentence. It gets the sums of their
        scores, and the quality of its worst sentence.
        """
        row_count = tf.size(source)
        pairs = self.pair_sentences(source, target)
        found = self._evidence_in_chunks(pairs)
        scores: Tensors = {
            name: tf.math.unsorted_segment_sum(found[name], pairs.rows, row_count)
            for name in ("log_prob", "tokens", "kl")
            if name in found
        }
        if self.model.parts.has_z:
            scores["quality"] = row_quality(pairs, found, row_count, self.manifest.calibration)
        return scores

    def _count_pieces(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        """The pieces [B] on the longer side of each `row`, and of its longest `sentence`."""
        pairs = self.pair_sentences(source, target)
        lengths = self._longer_side(pairs.sources, pairs.targets)
        return {
            "row": self._longer_side(source, target),
            "sentence": tf.math.unsorted_segment_max(lengths, pairs.rows, tf.size(source)),
        }

    def _pair_sentences(self, source: tf.Tensor, target: tf.Tensor) -> SentencePairs:
        sources, targets = self.split_sources(source), self.split_targets(target)
        return pair_sentences(sources, targets, tf.size(source))

    def _evidence(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        """The model's scores for pairs [B] that are taken whole, and all that `quality` weighs."""
        scores = dict(self.model(*self._ids(source, target)))
        if self.model.parts.has_z:
            clean = self.source_tokenizer.clean
            scores |= text_evidence(clean(source), clean(target))
        return scores

    def _evidence_in_chunks(self, pairs: SentencePairs) -> Tensors:
        """Takes the longest pairs first, so that a long one pads few others."""
        lengths = self._longer_side(pairs.sources, pairs.targets)
        lengths, order = tf.math.top_k(lengths, tf.size(lengths))
        sources, targets = tf.gather(pairs.sources, order), tf.gather(pairs.targets, order)
        outputs = self.evidence.get_concrete_function().structured_outputs
        found = in_chunks(
            lambda chunk: self.evidence(sources[chunk], targets[chunk]),
            tf.size(order),
            lambda start: tf.maximum(PIECES_SCORED_AT_ONCE // (lengths[start] + 1), 1),
            {name: output.dtype for name, output in outputs.items()},
        )
        places = tf.math.invert_permutation(order)
        return {name: tf.gather(values, places) for name, values in found.items()}

    def _longer_side(self, source: tf.Tensor, target: tf.Tensor) -> tf.Tensor:
        source_pieces = self.source_tokenizer.encode(source).row_lengths()
        target_pieces = self.target_tokenizer.encode(target).row_lengths()
        return tf.cast(tf.maximum(source_pieces, target_pieces), tf.int32)

    def _reconstruct(
        self, source: tf.Tensor, target: tf.Tensor, seeds: tf.Tensor, spread: tf.Tensor
    ) -> Tensors:
        """One draw of each pair's z from the posterior, or with a `spread` of 0 its mean."""
        model, (source, target) = self.model, self._ids(source, target)
        x, mask = model.inferer(source), tf.not_equal(target, PAD)
        (reading,) = model.inferer.read(x, [target], mask)
        draw = Draw(tf.zeros([tf.size(seeds), 0, model.config.latent_size]), seeds, spread)
        epsilon = self._epsilon(draw, source, tf.shape(target)[1])
        outputs, latents = model.reconstruct(x, reading, target, mask, epsilon)
        p, q = latents.prior, latents.posterior
        return {
            "log_weight": tf.reduce_sum(model.log_probs(outputs, target), 1) + latents.log_ratio(),
            "kl": latents.kl(),
            "tokens": tf.math.count_nonzero(mask, axis=1),
            "latents": tf.math.count_nonzero(latents.mask, axis=1),
            "raw_mean": q.mean,  # [B, L, Z]
            "mean": (q.mean - p.mean) / p.stddev,  # the posterior in the prior's units
            "stddev": q.stddev / p.stddev,
        }

    def _ids(self, source: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return (
            with_eos(self.source_tokenizer.encode(source)).to_tensor(),
            with_eos(self.target_tokenizer.encode(target)).to_tensor(),
        )

    def _epsilon(self, draw: Draw, source: tf.Tensor, target_length: tf.Tensor) -> tf.Tensor:
        if not self.model.parts.has_z:
            return draw.centre

        def with_noise() -> tf.Tensor:
            count, size = self.model.latent_count(target_length), self.model.config.latent_size
            given = draw.centre[:, :count]
            given = tf.pad(given, [[0, 0], [0, count - tf.shape(given)[1]], [0, 0]])
            noise = tf.math.ndtri(uniforms(draw.seeds, source, "z", count, size))
            return given + draw.spread * noise

        return tf.cond(draw.spread > 0, with_noise, lambda: draw.centre)
