"""The four signatures of an export. Every input and output has a row for each sentence."""

from typing import Any

import tensorflow as tf

from tf_introvnmt.data.tokenizer import Tokenizer
from tf_introvnmt.decoding.chunks import in_chunks
from tf_introvnmt.decoding.graph import InferenceGraph
from tf_introvnmt.decoding.requests import MAX_SAMPLES
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.serving.protocol import BYTES_A_PIECE, MAX_SCORED_PIECES, REFUSED, SEED_STRIDE

PIECES_SCORED_AT_ONCE = 2048  # padding included; each holds its logits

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
        self.graph, self.max_row_bytes = graph, max_row_bytes
        self.search = graph.manifest.search.beam_size, graph.manifest.search.length_penalty

    def serving_default(self, text: tf.Tensor) -> Tensors:
        found = self.n_best(text)
        return {"translation": found["translations"][:, 0], "score": found["scores"][:, 0]}

    def n_best(self, text: tf.Tensor) -> Tensors:
        """The whole beam [B, K], best first."""
        text, fits = self._admit(text)
        found = self.graph.search(text, *self.search)
        found["scores"] = tf.where(fits[:, None], found["scores"], REFUSED)
        return {name: tf.ensure_shape(x, [None, self.search[0]]) for name, x in found.items()}

    def sample(self, text: tf.Tensor, seed: tf.Tensor) -> Tensors:
        """Draws z from the prior and searches or, for a model without z, draws the words."""
        _check_rows(text=text, seed=seed)
        (text, fits), model = self._admit(text), self.graph.model
        centre = tf.zeros([tf.size(text), 0, model.config.latent_size])
        seeds = seed % SEED_STRIDE * MAX_SAMPLES + seed // SEED_STRIDE
        temperature = 0.0 if model.parts.has_z else 1.0
        found = self.graph.decode(text, centre, seeds, 1.0, temperature, *self.search)
        score = tf.where(fits, found["scores"][:, 0], REFUSED)
        return {"translation": found["translations"][:, 0], "score": score}

    def score(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        """Longest first and in chunks, so that a long pair pads few others."""
        _check_rows(source=source, target=target)
        lengths = tf.maximum(
            self._pieces(source, self.graph.source_tokenizer),
            self._pieces(target, self.graph.target_tokenizer),
        )
        rows = tf.where(lengths <= MAX_SCORED_PIECES)[:, 0]
        lengths, order = tf.math.top_k(tf.gather(lengths, rows), tf.size(rows))
        rows = tf.gather(rows, order)

        refusal = {"log_prob": tf.constant(REFUSED), "tokens": tf.constant(0)}
        if self.graph.model.parts.has_z:
            refusal |= {"kl": tf.constant(-REFUSED), "quality": tf.constant(0.0)}
        found = in_chunks(
            lambda part: self.graph.score(*(tf.gather(x, rows[part]) for x in (source, target))),
            tf.size(rows),
            lambda start: PIECES_SCORED_AT_ONCE // (lengths[start] + 1),
            {name: value.dtype for name, value in refusal.items()},
        )
        return {
            name: tf.tensor_scatter_nd_update(
                tf.fill(tf.shape(source), value), rows[:, None], found[name]
            )
            for name, value in refusal.items()
        }

    def _admit(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """`text` with a blank for each row that is too long, and which rows are not."""
        pieces = self._pieces(text, self.graph.source_tokenizer)
        fits = pieces <= self.max_row_bytes // BYTES_A_PIECE
        return tf.where(fits, text, ""), fits

    def _pieces(self, text: tf.Tensor, tokenizer: Tokenizer) -> tf.Tensor:
        """Each row's length [B]. One of too many bytes is not read, and is past every limit."""
        is_read = tf.strings.length(text) <= self.max_row_bytes
        lengths = tokenizer.encode(tf.where(is_read, text, "")).row_lengths()
        return tf.where(is_read, tf.cast(lengths, tf.int32), tf.int32.max)


def _check_rows(**inputs: tf.Tensor) -> None:
    message = f"Give {' and '.join(inputs)} the same number of rows."
    tf.debugging.Assert(tf.equal(*map(tf.size, inputs.values())), [message])
