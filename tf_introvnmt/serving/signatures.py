"""The four signatures of an export. Every input and output has a row for each sentence."""

from typing import Any

import tensorflow as tf

from tf_introvnmt.inference.checks import MAX_SAMPLES, MAX_SCORED_PIECES
from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.serving.protocol import BYTES_PER_PIECE, BYTES_PER_SENTENCE, REFUSED, SEED_STRIDE

REFUSED_PAIR = {"log_prob": REFUSED, "tokens": 0, "kl": -REFUSED, "quality": 0.0}

INPUTS = {
    "serving_default": {"text": tf.string},
    "n_best": {"text": tf.string},
    "sample": {"text": tf.string, "seed": tf.int64},
    "score": {"source": tf.string, "target": tf.string},
}


def signatures(graph: InferenceGraph, max_row_bytes: int) -> dict[str, Any]:
    """The concrete functions, by name, that take and give tensors by name."""
    methods = _Signatures(graph, max_row_bytes)
    return {
        name: tf.function(getattr(methods, name), autograph=False).get_concrete_function(
            **{key: tf.TensorSpec([None], dtype, key) for key, dtype in inputs.items()}
        )
        for name, inputs in INPUTS.items()
    }


class _Signatures:
    def __init__(self, graph: InferenceGraph, max_row_bytes: int) -> None:
        self.graph = graph
        self.max_row_bytes = max_row_bytes
        self.beam = graph.manifest.search.model_dump(include={"beam_size", "length_penalty"})

    def serving_default(self, text: tf.Tensor) -> Tensors:
        found = self.n_best(text)
        return {"translation": found["translations"][:, 0], "score": found["scores"][:, 0]}

    def n_best(self, text: tf.Tensor) -> Tensors:
        """The whole beam [B, K], best first."""
        text, fits = self._admit(text)
        found = self.graph.search(text=text, **self.beam)
        found["scores"] = tf.where(fits[:, None], found["scores"], REFUSED)
        shape = None, self.beam["beam_size"]
        return {name: tf.ensure_shape(x, shape) for name, x in found.items()}

    def sample(self, text: tf.Tensor, seed: tf.Tensor) -> Tensors:
        """Draws z from the prior and searches or, for a model without z, draws the words."""
        _check_rows(text=text, seed=seed)
        text, fits = self._admit(text)
        found = self.graph.decode(
            text=text,
            z=self.graph.no_z(text),
            seeds=seed % SEED_STRIDE * MAX_SAMPLES + seed // SEED_STRIDE,
            spread=1.0,
            temperature=0.0 if self.graph.model.parts.has_z else 1.0,
            **self.beam,
        )
        score = tf.where(fits, found["scores"][:, 0], REFUSED)
        return {"translation": found["translations"][:, 0], "score": score}

    def score(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        _check_rows(source=source, target=target)
        fits = self._has_few_bytes(source) & self._has_few_bytes(target)
        source, target = tf.where(fits, source, ""), tf.where(fits, target, "")
        pieces = self.graph.count_pieces(source=source, target=target)
        fits &= pieces["row"] <= MAX_SCORED_PIECES
        source, target = tf.where(fits, source, ""), tf.where(fits, target, "")
        found = self.graph.score(source=source, target=target)
        return {name: tf.where(fits, scores, REFUSED_PAIR[name]) for name, scores in found.items()}

    def _admit(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """`text` with a blank for each row that is over a limit, and which rows are not."""
        fits = self._has_few_bytes(text)
        text = tf.where(fits, text, "")  # a row of too many bytes is not even read

        pieces = self.graph.source_tokenizer.encode(text).row_lengths()
        fits &= pieces <= self.max_row_bytes // BYTES_PER_PIECE
        rows = self.graph.split_sources(text).rows
        sentences = tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, tf.size(text))
        fits &= sentences <= self.max_row_bytes // BYTES_PER_SENTENCE
        return tf.where(fits, text, ""), fits

    def _has_few_bytes(self, text: tf.Tensor) -> tf.Tensor:
        return tf.strings.length(text) <= self.max_row_bytes


def _check_rows(**inputs: tf.Tensor) -> None:
    message = f"Give {' and '.join(inputs)} the same number of rows."
    tf.debugging.Assert(tf.equal(*map(tf.size, inputs.values())), [message])
