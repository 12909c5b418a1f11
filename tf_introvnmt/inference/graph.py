"""The one inference graph: raw text in and out. Validation, the API and the export all run it.

`interface.py` says what each function takes and gives.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from tf_introvnmt.config.schema import UNITS_PER_PIECE
from tf_introvnmt.inference.candidates import Candidates, Hypotheses, candidates_of, choose
from tf_introvnmt.inference.chunks import in_chunks
from tf_introvnmt.inference.combinations import best_combinations
from tf_introvnmt.inference.interface import SEARCH_RESULTS, functions_of
from tf_introvnmt.inference.judging import JudgeRows
from tf_introvnmt.inference.pair_judging import JudgePairs
from tf_introvnmt.inference.reading import Reader, Request, joined_rows
from tf_introvnmt.inference.segments import distinct_segments
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.ensemble import Ensemble
from tf_introvnmt.models.model import TranslationModel
from tf_introvnmt.protection.alignment import Attention
from tf_introvnmt.protection.loops import most_copies, without_loops
from tf_introvnmt.protection.terms import TERMS, term_table
from tf_introvnmt.quality.judge import Judge
from tf_introvnmt.search.beam import Finished, beam_search
from tf_introvnmt.search.sampling import sample_words, uniforms
from tf_introvnmt.search.top_k import IMPOSSIBLE
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.text.splitter import Splitter
from tf_introvnmt.text.tokenizer import Tokenizer
from tf_introvnmt.text.vocabulary import PAD, Vocabularies
from tf_introvnmt.tracing import IDS, TEXT, rare_cond, traced_once, traced_when_needed

EXTRA_LENGTH = 10  # on top of the length ratio, which alone is too tight for a short sentence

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
    best: tf.Tensor  # how many translations are asked for


class InferenceGraph:
    """An `interface.Graph` whose functions are each traced once, when they are first used.

    Any `partners` translate together with the `model`, which judges and infers z by itself.
    """

    def __init__(
        self,
        model: TranslationModel,
        vocabularies: Vocabularies,
        manifest: Manifest,
        glossary: Mapping[str, str] | None = None,
        judge: Judge | None = None,
        partners: Sequence[TranslationModel] = (),
    ) -> None:
        self.model = model
        self.ensemble = Ensemble([model, *partners])
        self.vocabularies = vocabularies
        self.manifest = manifest
        self.matcher = judge.matcher if judge else None
        self._judge = judge
        rules = manifest.text
        self.source_tokenizer = Tokenizer(vocabularies.source, "source", rules.cleaning)
        self.target_tokenizer = Tokenizer(vocabularies.target, "target", rules.cleaning)
        self.split_sources = Splitter(self.source_tokenizer, rules.source)
        self.split_targets = Splitter(self.target_tokenizer, rules.target)
        self._term_table = term_table(glossary or {})

        # The steps of `decode`.
        self._read = Reader(self.source_tokenizer, self.split_sources, manifest)
        self.find_candidates = traced_when_needed(self._find_candidates)
        self._traced_attend = traced_when_needed(self._attend)
        self._traced_rows = traced_when_needed(self._rows)

        tokenizers = self.source_tokenizer, self.target_tokenizer
        splitters = self.split_sources, self.split_targets
        self._judge_pairs = JudgePairs(model, tokenizers, manifest, judge)
        self.judge_rows = JudgeRows(self._judge_pairs, self._read, splitters)

        pair = {"source": TEXT, "target": TEXT}
        noise = {"seeds": SEEDS, "spread": NUMBER}
        z = tf.TensorSpec([None, None, model.config.latent_size])
        self.explain = traced_once(self._explain, source=IDS, ids=IDS, z=z, **noise)
        self.count_pieces = traced_once(self._count_pieces, **pair)
        self.reconstruct = traced_once(self._reconstruct, **pair, **noise)

    @functools.cached_property
    def reverse(self) -> "InferenceGraph":
        judge = self._judge.reversed() if self._judge else None
        vocabularies, manifest = self.vocabularies.reversed(), self.manifest.reversed()
        model, *partners = self.ensemble.models
        return InferenceGraph(model, vocabularies, manifest, judge=judge, partners=partners)

    def as_functions(self) -> dict[str, Any]:
        """Each function of the interface as one `tf.function`, for an export."""
        rows = {"text": TEXT, "terms": TERMS, "count": COUNT}
        beam = {"beam_size": COUNT, "length_penalty": NUMBER}
        z = tf.TensorSpec([None, None, self.model.config.latent_size])
        draws = {"z": z, "seeds": SEEDS, "spread": NUMBER, "temperature": NUMBER}
        of_steps = {
            "terms": traced_once(self.terms),
            "search": traced_once(self.search, **rows, **beam),
            "decode": traced_once(self.decode, **rows, **draws, **beam),
            "judge": traced_once(self.judge, source=TEXT, target=TEXT, terms=TERMS),
        }
        names = functions_of(self.manifest.parts)
        return {name: of_steps.get(name) or getattr(self, name) for name in names}

    def no_z(self, text: tf.Tensor) -> tf.Tensor:
        """The `z` that leaves every row of `text` at its prior's mean."""
        return tf.zeros([tf.size(text), 0, self.model.config.latent_size])

    # Translating

    def terms(self) -> Tensors:
        return self._term_table

    def search(
        self,
        text: tf.Tensor,
        terms: Tensors,
        count: tf.Tensor,
        beam_size: tf.Tensor,
        length_penalty: tf.Tensor,
    ) -> Tensors:
        found = self.decode(
            text=text,
            terms=terms,
            count=count,
            z=self.no_z(text),
            seeds=tf.zeros_like(text, tf.int64),
            spread=0.0,
            temperature=0.0,
            beam_size=beam_size,
            length_penalty=length_penalty,
        )
        return {name: found[name] for name in SEARCH_RESULTS}

    def decode(
        self,
        text: tf.Tensor,
        terms: Tensors,
        count: tf.Tensor,
        z: tf.Tensor,
        seeds: tf.Tensor,
        spread: tf.Tensor,
        temperature: tf.Tensor,
        beam_size: tf.Tensor,
        length_penalty: tf.Tensor,
    ) -> Tensors:
        """Each step is traced when it is first needed, so ordinary text is translated sooner."""
        text = tf.cast(text, tf.string)
        draw = Draw(tf.cast(z, tf.float32), tf.cast(seeds, tf.int64), tf.cast(spread, tf.float32))
        beam_size = tf.cast(tf.where(temperature > 0, 1, beam_size), tf.int32)
        count = tf.minimum(tf.cast(count, tf.int32), beam_size)
        settings = SearchSettings(
            tf.cast(temperature, tf.float32), beam_size, tf.cast(length_penalty, tf.float32), count
        )

        request = self._read(text, terms)
        candidates, ids = self.find_candidates(request, draw, settings)
        chosen = choose(request, candidates, count, self._traced_attend, terms["most_words"])
        return self._traced_rows(text, request, chosen, ids)

    def _rows(
        self, text: tf.Tensor, request: Request, chosen: Candidates, ids: tf.RaggedTensor
    ) -> Tensors:
        """From the segments' translations back to the rows'."""
        row_count = tf.size(text)
        ranks, scores = best_combinations(chosen.scores, request.rows, row_count)
        chosen = Candidates(*(tf.gather(each, ranks, batch_dims=1) for each in chosen))
        translations, is_copy = joined_rows(chosen.texts, request, text)
        warnings = tf.strings.unsorted_segment_join(chosen.warnings, request.rows, row_count)
        translated = tf.where(~request.is_copied)[:, 0]
        return {
            "translations": translations,
            "scores": tf.where(is_copy[:, None], 0.0, scores),
            "warnings": tf.strings.strip(warnings),
            "lines": tf.gather(request.rows, translated),
            "source_ids": self.source_tokenizer.model_input(tf.gather(request.ids, translated)),
            "ids": tf.gather(ids, tf.reshape(tf.gather(chosen.hypotheses, translated), [-1])),
        }

    def _find_candidates(
        self, request: Request, draw: Draw, settings: SearchSettings
    ) -> tuple[Candidates, tf.RaggedTensor]:
        """Searches, and gives the segments' candidates and the ids [H, (pieces)] behind them."""
        beam_size = settings.beam_size
        is_searched = tf.concat([~request.is_copied, tf.ones_like(request.hinted, tf.bool)], 0)
        searched = tf.where(is_searched)
        segments = tf.gather(tf.concat([request.ids, request.hinted_ids], 0), searched[:, 0])
        rows = tf.concat([request.rows, tf.gather(request.rows, request.hinted)], 0)
        rows = tf.gather_nd(rows, searched)

        # A repeat is searched once, or rounding would decide which of the two has the higher score.
        distinct, places = distinct_segments(segments, rows)
        segments = tf.gather(segments, distinct)
        source = self.source_tokenizer.model_input(segments)
        rows = tf.gather(rows, distinct)
        # Where a row has something to keep, the best that keeps it may lie anywhere in the beam.
        has_words = tf.gather(request.rows_with_words(tf.size(draw.seeds)), rows)
        wanted = tf.where(has_words, beam_size, settings.best)
        ids, scores = self._translate_in_chunks(source, draw.rows(rows), wanted, settings)
        limits = tf.repeat(self._max_lengths(source), beam_size)
        is_at_limit = tf.cast(ids.row_lengths(), tf.int32) >= limits
        units = UNITS_PER_PIECE[self.manifest.target_unit]
        ids, had_loop = without_loops(ids, tf.repeat(most_copies(segments), beam_size), units)

        # One more beam, which is empty, is that of every segment that is copied.
        no_flags = tf.zeros([beam_size], tf.bool)
        found = Hypotheses(
            texts=tf.concat([self.target_tokenizer.decode(ids), tf.fill([beam_size], "")], 0),
            scores=tf.concat([scores, tf.one_hot(0, beam_size, 0.0, IMPOSSIBLE)], 0),
            had_loop=tf.concat([had_loop, no_flags], 0),
            is_at_limit=tf.concat([is_at_limit, no_flags], 0),
        )
        beams = tf.fill(tf.shape(is_searched), tf.size(distinct))
        beams = tf.tensor_scatter_nd_update(beams, searched, places)
        searches = beams[:, None] * beam_size + tf.range(beam_size)
        return candidates_of(request, found, searches), ids

    def _translate_in_chunks(
        self, segments: tf.RaggedTensor, draw: Draw, wanted: tf.Tensor, settings: SearchSettings
    ) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """The ids [N K, (pieces)] and scores [N K] for N segments."""

        def translate_chunk(chunk: slice) -> Tensors:
            its_draw = Draw(draw.centre[chunk], draw.seeds[chunk], draw.spread)
            found = self._translate(segments[chunk], its_draw, wanted[chunk], settings)
            ids = tf.reshape(found.ids, [tf.size(found.scores), -1])
            is_text = tf.not_equal(ids, PAD)
            return {
                "pieces": tf.boolean_mask(ids, is_text),
                "lengths": tf.math.count_nonzero(is_text, axis=1),
                "scores": tf.reshape(found.scores, [-1]),
            }

        dtypes = {"pieces": tf.int32, "lengths": tf.int64, "scores": tf.float32}
        at_once = tf.maximum(self.ensemble.max_hypotheses() // settings.beam_size, 1)
        found = in_chunks(translate_chunk, tf.size(wanted), lambda _: at_once, dtypes)
        ids = tf.RaggedTensor.from_row_lengths(found["pieces"], found["lengths"], validate=False)
        return ids, found["scores"]

    def _translate(
        self, segments: tf.RaggedTensor, draw: Draw, wanted: tf.Tensor, settings: SearchSettings
    ) -> Finished:
        """Translates one batch of `segments`, by beam search or by drawing their words."""
        temperature, beam_size, length_penalty, _ = settings
        source = segments.to_tensor()
        limits = self._max_lengths(segments)
        longest = tf.reduce_max(limits)
        condition, state = self.ensemble.start(source, self._epsilon(draw, source, longest))
        step = self.ensemble.step

        def drawn() -> Finished:
            numbers = uniforms(draw.seeds, source, "words", longest, 1)[:, :, 0]
            return sample_words(
                step, state, condition, limits, numbers, temperature, length_penalty
            )

        def searched() -> Finished:
            return beam_search(step, state, condition, limits, beam_size, length_penalty, wanted)

        return rare_cond(temperature > 0, drawn, searched)

    def _max_lengths(self, segments: tf.RaggedTensor) -> tf.Tensor:
        """The most tokens [N] that the translation of each segment may have."""
        pieces = segments.row_lengths() - len(self.source_tokenizer.vocabulary.prefix_ids)
        scaled = tf.cast(pieces, tf.float32) * self.manifest.search.max_length_ratio
        units = UNITS_PER_PIECE[self.manifest.target_unit]
        return (tf.cast(scaled, tf.int32) + EXTRA_LENGTH) * units

    def _attend(self, sources: tf.Tensor, targets: tf.Tensor) -> Attention:
        """Where the model looks in clean `sources` [H] as it is made to write the `targets` [H]."""
        # Only a word that is longer than a whole segment gives a source more pieces than this.
        most = 2 * self.manifest.max_length
        source, source_bytes = self.source_tokenizer.encode_with_bytes(sources)
        source = self.source_tokenizer.model_input(source[:, :most]).to_tensor()
        target, target_bytes = self.target_tokenizer.encode_with_bytes(targets)
        target = self.target_tokenizer.model_input(target).to_tensor()
        encoded = self.model.encode(source)
        outputs = self.model.generate(encoded, target, self.no_z(sources), keep_attention=True)
        prefix = len(self.source_tokenizer.vocabulary.prefix_ids)
        return Attention(
            weights=tf.cast(outputs["attention"][:, :-1, prefix:-1], tf.float32),
            source_bytes=source_bytes.to_tensor()[:, :most],
            target_bytes=target_bytes.to_tensor(),
        )

    def _explain(
        self, source: tf.Tensor, ids: tf.Tensor, z: tf.Tensor, seeds: tf.Tensor, spread: tf.Tensor
    ) -> Tensors:
        epsilon = self._epsilon(Draw(z, seeds, spread), source, tf.shape(ids)[1])
        log_probs, attention = self.ensemble.explain(source, ids, epsilon)
        return {
            "source_tokens": self.source_tokenizer.spell(source),
            "tokens": self.target_tokenizer.spell(ids),
            "log_probs": log_probs,
            "attention": attention,
        }

    # Scoring

    def judge(self, source: tf.Tensor, target: tf.Tensor, terms: Tensors) -> Tensors:
        return self.judge_rows(tf.cast(source, tf.string), tf.cast(target, tf.string), terms)

    def _count_pieces(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        longer_side = self._judge_pairs.longer_side
        pairs = self.judge_rows.show(source, target).pairs
        lengths = longer_side(pairs.sources, pairs.targets)
        rows = self.source_tokenizer.clean(source), self.target_tokenizer.clean(target)
        return {
            "row": longer_side(*rows),
            "sentence": tf.math.unsorted_segment_max(lengths, pairs.rows, tf.size(source)),
        }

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
