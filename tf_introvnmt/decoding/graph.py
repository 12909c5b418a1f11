"""The one inference graph: raw text in and out. Validation, the API and the export all run it."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from tf_introvnmt.config import UNITS_A_PIECE
from tf_introvnmt.data.pieces import PAD
from tf_introvnmt.data.tokenizer import Tokenizer, with_eos
from tf_introvnmt.data.vocabulary import Vocabularies
from tf_introvnmt.decoding.beam_search import Finished, beam_search
from tf_introvnmt.decoding.chunks import in_chunks
from tf_introvnmt.decoding.quality import quality, text_evidence
from tf_introvnmt.decoding.sampling import sample_words, uniforms
from tf_introvnmt.decoding.segments import split_long_lines
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.models.manifest import Manifest
from tf_introvnmt.models.model import TranslationModel

EXTRA_LENGTH = 10  # on top of the length ratio, which alone is too tight for a short sentence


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
        self.source_tokenizer = Tokenizer(vocabularies.source)
        self.target_tokenizer = Tokenizer(vocabularies.target)

        def function(method: Callable[..., Any], *signature: tf.TensorSpec) -> Any:
            # TensorFlow counts a bare method's traces over all models, and warns of retracing.
            own = functools.partial(method)
            own.__name__ = method.__name__  # type: ignore[attr-defined]
            return tf.function(own, input_signature=signature, autograph=False)

        text, ids = tf.TensorSpec([None], tf.string), tf.TensorSpec([None, None], tf.int32)
        count, number = tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.float32)
        z = tf.TensorSpec([None, None, model.config.latent_size])
        draw = z, tf.TensorSpec([None], tf.int64), number
        self.search = function(self._search, text, count, number)
        self.decode = function(self._decode, text, *draw, number, count, number)
        self.explain = function(self._explain, ids, ids, *draw)
        self.score = function(self._score, text, text)
        self.functions = ["search", "decode", "explain", "score"]
        if model.parts.has_z:
            self.reconstruct = function(self._reconstruct, text, text, *draw[1:])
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

        A line that had to be split gets its segments' k-th translations joined, and their mean
        score. A blank line gets blank translations that score 0. For `explain` there are also the
        segments' `lines` [N], `source_ids` [N, (pieces)] and `ids` [N K, (pieces)].
        """
        pieces = self.source_tokenizer.encode(text)
        segments, lines = split_long_lines(pieces, self.source_tokenizer, self.manifest.max_length)
        source, beam_size = with_eos(segments), tf.where(temperature > 0, 1, beam_size)

        def decode_chunk(rows: slice) -> Tensors:
            draw = Draw(z, seeds, spread).rows(lines[rows])
            found = self._find(source[rows], draw, temperature, beam_size, length_penalty)
            ids = tf.reshape(found.ids, [tf.size(found.scores), -1])
            is_text = tf.not_equal(ids, PAD)
            return {
                "pieces": tf.boolean_mask(ids, is_text),
                "lengths": tf.math.count_nonzero(is_text, axis=1),
                "scores": tf.reshape(found.scores, [-1]),
            }

        dtypes = {"pieces": tf.int32, "lengths": tf.int64, "scores": tf.float32}
        at_once = self.model.decoder.MAX_HYPOTHESES // beam_size
        found = in_chunks(decode_chunk, tf.size(lines), lambda _: at_once, dtypes)
        ids = tf.RaggedTensor.from_row_lengths(found["pieces"], found["lengths"], validate=False)
        texts, scores = (
            tf.reshape(x, [tf.size(lines), beam_size])
            for x in (self.target_tokenizer.decode(ids), found["scores"])
        )
        joined = tf.strings.unsorted_segment_join(texts, lines, tf.size(text), separator=" ")
        return {
            "translations": tf.strings.strip(joined),
            "scores": tf.math.unsorted_segment_mean(scores, lines, tf.size(text)),
            "lines": lines,
            "source_ids": source,
            "ids": ids,
        }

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
        """Each pair's `log_prob` and `tokens` and, with a z, `kl`, `quality` and its evidence."""
        scores = dict(self.model(*self._ids(source, target)))
        if self.model.parts.has_z:
            scores |= text_evidence(source, target)
            scores["quality"] = quality(scores, self.manifest.calibration)
        return scores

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
