"""The four signatures of each direction of an export. Every tensor has a row for each sentence."""

from typing import Any, TypeAlias

import tensorflow as tf

from tf_introvnmt.inference.checks import MAX_SAMPLES, MAX_SCORED_PIECES
from tf_introvnmt.inference.graph import InferenceGraph
from tf_introvnmt.inference.interface import SEARCH_RESULTS
from tf_introvnmt.layers.loop import Tensors
from tf_introvnmt.protection.marking import mark_spans
from tf_introvnmt.serving.protocol import (
    BYTES_PER_PIECE,
    BYTES_PER_SENTENCE,
    REFUSED,
    REFUSED_PAIR,
    REVERSE,
    SEED_STRIDE,
)
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.tracing import traced_once

Signature: TypeAlias = tf.types.experimental.ConcreteFunction

INPUTS = {
    "serving_default": {"text": tf.string},
    "n_best": {"text": tf.string},
    "sample": {"text": tf.string, "seed": tf.int64},
    "score": {"source": tf.string, "target": tf.string},
}


def signatures(graph: InferenceGraph, max_row_bytes: int) -> dict[str, Any]:
    """A `tf.function` for each signature, which takes and gives tensors by name.

    They are not traced yet. Saving traces afresh, so an export would hold every function twice.
    """
    functions = {}
    for name in signature_names(graph.manifest):
        methods = _Signatures(graph.reverse if name.startswith(REVERSE) else graph, max_row_bytes)
        specs = {key: tf.TensorSpec([None], dtype, key) for key, dtype in inputs_of(name).items()}
        functions[name] = traced_once(getattr(methods, name.removeprefix(REVERSE)), **specs)
    return functions


def signature_names(manifest: Manifest) -> list[str]:
    prefixes = ["", REVERSE] if manifest.has_both_directions else [""]
    return [prefix + name for prefix in prefixes for name in INPUTS]


def inputs_of(signature: str) -> dict[str, tf.DType]:
    return INPUTS[signature.removeprefix(REVERSE)]


class _Signatures:
    """A method per signature. A row over a limit is run as a blank one, and marked as `REFUSED`."""

    def __init__(self, graph: InferenceGraph, max_row_bytes: int) -> None:
        self.graph = graph
        self.max_row_bytes = max_row_bytes
        self.beam = graph.manifest.search.model_dump(include={"beam_size", "length_penalty"})

    def serving_default(self, text: tf.Tensor) -> Tensors:
        """Gives the best translation of each row."""
        text, fits = self._admit(text)
        return _best(self._search(text, count=1), fits)

    def n_best(self, text: tf.Tensor) -> Tensors:
        """Gives the whole beam [B, K], best first."""
        text, fits = self._admit(text)
        count = self.beam["beam_size"]
        found = self._search(text, count)
        found["scores"] = tf.where(fits[:, None], found["scores"], REFUSED)
        return {name: tf.ensure_shape(found[name], [None, count]) for name in SEARCH_RESULTS}

    def sample(self, text: tf.Tensor, seed: tf.Tensor) -> Tensors:
        """Draws z from the prior and searches or, for a model without z, draws the words."""
        _check_rows(text=text, seed=seed)
        text, fits = self._admit(text)
        users_seed = seed % SEED_STRIDE
        sample_number = seed // SEED_STRIDE
        found = self._decode(
            text,
            count=1,
            seeds=users_seed * MAX_SAMPLES + sample_number,  # as in `Translator.sample`
            spread=1.0,
            temperature=0.0 if self.graph.model.parts.has_z else 1.0,
        )
        return _best(found, fits)

    def score(self, source: tf.Tensor, target: tf.Tensor) -> Tensors:
        """Gives all that `Graph.judge` says of each pair."""
        _check_rows(source=source, target=target)
        fits = self._has_few_bytes(source) & self._has_few_bytes(target)
        source = tf.where(fits, source, "")
        target = tf.where(fits, target, "")
        pieces = self.graph.count_pieces(source=source, target=target)
        fits &= pieces["row"] <= MAX_SCORED_PIECES
        source = tf.where(fits, source, "")
        target = tf.where(fits, target, "")
        found = self.graph.judge(source=source, target=target, terms=self.graph.terms())
        for name in found.keys() & REFUSED_PAIR.keys():
            found[name] = tf.where(fits, found[name], REFUSED_PAIR[name])
        return found

    def _search(self, text: tf.Tensor, count: int) -> Tensors:
        no_seeds = tf.zeros_like(text, tf.int64)
        return self._decode(text, count=count, seeds=no_seeds, spread=0.0, temperature=0.0)

    def _decode(self, text: tf.Tensor, **arguments: Any) -> Tensors:
        """`Graph.decode`, with the glossary, the beam and any style that the export has."""
        graph = self.graph
        style = graph.manifest.style
        z = graph.no_z(text) if style is None else tf.tile([[style]], [tf.size(text), 1, 1])
        return graph.decode(text=text, terms=graph.terms(), z=z, **self.beam, **arguments)

    def _admit(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Blanks each row of `text` that is over a limit, and says which rows are within all."""
        fits = self._has_few_bytes(text)
        text = tf.where(fits, text, "")  # a row of too many bytes is not even read

        pieces = self.graph.source_tokenizer.encode(text).row_lengths()
        fits &= pieces <= self.max_row_bytes // BYTES_PER_PIECE
        rows = self.graph.split_sources(mark_spans(text).rows).rows
        sentences = tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, tf.size(text))
        fits &= sentences <= self.max_row_bytes // BYTES_PER_SENTENCE
        return tf.where(fits, text, ""), fits

    def _has_few_bytes(self, text: tf.Tensor) -> tf.Tensor:
        return tf.strings.length(text) <= self.max_row_bytes


def _best(found: Tensors, fits: tf.Tensor) -> Tensors:
    return {
        "translation": found["translations"][:, 0],
        "score": tf.where(fits, found["scores"][:, 0], REFUSED),
        "warnings": found["warnings"][:, 0],
    }


def _check_rows(**inputs: tf.Tensor) -> None:
    message = f"Give {' and '.join(inputs)} the same number of rows."
    tf.debugging.Assert(tf.equal(*map(tf.size, inputs.values())), [message])
