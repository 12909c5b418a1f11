"""The one inference graph: raw text in and out. Validation, the API and the export all run it."""

import tensorflow as tf

from tf_introvnmt.data.pieces import PAD
from tf_introvnmt.data.tokenizer import Tokenizer, with_eos
from tf_introvnmt.data.vocabulary import Vocabularies
from tf_introvnmt.decoding.beam_search import beam_search
from tf_introvnmt.decoding.segments import split_long_lines
from tf_introvnmt.models.manifest import Manifest
from tf_introvnmt.models.model import TranslationModel

TEXT = tf.TensorSpec([None], tf.string)

MAX_HYPOTHESES = 2048  # searched at once, so that memory does not grow with the request
EXTRA_LENGTH = 10  # on top of the length ratio, which alone is too tight for a short sentence


class InferenceGraph:
    """Holds `search` and `score`, each a `tf.function` that is traced once."""

    def __init__(
        self, model: TranslationModel, vocabularies: Vocabularies, manifest: Manifest
    ) -> None:
        self.model, self.manifest = model, manifest
        self.source_tokenizer = Tokenizer(vocabularies.source)
        self.target_tokenizer = Tokenizer(vocabularies.target)
        options = [tf.TensorSpec([], tf.int32), tf.TensorSpec([], tf.float32)]
        self.search = tf.function(self._search, input_signature=[TEXT, *options], autograph=False)
        self.score = tf.function(self._score, input_signature=[TEXT, TEXT], autograph=False)

    def _search(
        self, text: tf.Tensor, beam_size: tf.Tensor, length_penalty: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        """The `translations` [B, K] of `text` [B] and their `scores` [B, K], best first.

        A line that had to be split gets its segments' k-th translations joined, and their mean
        score. A blank line gets blank translations that score 0.
        """
        pieces = self.source_tokenizer.encode(text)
        segments, lines = split_long_lines(pieces, self.source_tokenizer, self.manifest.max_length)
        source, chunk = with_eos(segments), MAX_HYPOTHESES // beam_size

        def search_chunk(
            i: tf.Tensor, texts: tf.TensorArray, scores: tf.TensorArray
        ) -> tuple[tf.Tensor, tf.TensorArray, tf.TensorArray]:
            rows = source[i * chunk : (i + 1) * chunk]
            text, score = self._search_segments(rows, beam_size, length_penalty)
            return i + 1, texts.write(i + 1, text), scores.write(i + 1, score)

        def results(dtype: tf.DType) -> tf.TensorArray:
            array = tf.TensorArray(
                dtype, 0, dynamic_size=True, element_shape=[None], infer_shape=False
            )
            return array.write(0, tf.zeros([0], dtype))  # all there is, if every line is blank

        _, texts, scores = tf.while_loop(
            lambda i, *_: i * chunk < tf.size(lines),
            search_chunk,
            (0, results(tf.string), results(tf.float32)),
            parallel_iterations=1,
        )
        texts, scores = (
            tf.reshape(x.concat(), [tf.size(lines), beam_size]) for x in (texts, scores)
        )
        joined = tf.strings.unsorted_segment_join(texts, lines, tf.size(text), separator=" ")
        return {
            "translations": tf.strings.strip(joined),
            "scores": tf.math.unsorted_segment_mean(scores, lines, tf.size(text)),
        }

    def _search_segments(
        self, source: tf.RaggedTensor, beam_size: tf.Tensor, length_penalty: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The translations [N K] and scores [N K] of the ids `source` [N, (pieces)]."""
        condition, state = self.model.start(source.to_tensor())
        lengths = tf.cast(source.row_lengths(), tf.float32) * self.manifest.search.max_length_ratio
        max_lengths = tf.cast(lengths, tf.int32) + EXTRA_LENGTH
        ids, scores = beam_search(
            self.model.decoder.step, state, condition, max_lengths, beam_size, length_penalty
        )
        ids = tf.RaggedTensor.from_tensor(tf.reshape(ids, [tf.size(scores), -1]), padding=PAD)
        return self.target_tokenizer.decode(ids), tf.reshape(scores, [-1])

    def _score(self, source: tf.Tensor, target: tf.Tensor) -> dict[str, tf.Tensor]:
        """`log_prob` and `tokens` of each pair and, with a latent, `kl` and `quality`: all [B]."""
        source_ids = with_eos(self.source_tokenizer.encode(source)).to_tensor()
        target_ids = with_eos(self.target_tokenizer.encode(target)).to_tensor()
        return dict(self.model(source_ids, target_ids))
