"""CTranslate2 as a contestant, with the weights of one of our Transformers that has no z.

Its argument is the type that it computes in, float32 or int8.
"""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece

from tools.bench.turns import Turns

ENCODER = "model/inferer/encoder"
DECODER = "model/decoder"
POSITIONS = 1024


class Converter:
    """Fills CTranslate2's description of a Transformer from our stored weights."""

    def __init__(self, weights: dict[str, np.ndarray], model: dict[str, Any]) -> None:
        self._weights = weights
        self._model = model
        self._style = model["transformer"]

    def spec(self, pieces: list[str]) -> Any:
        from ctranslate2.specs import TransformerSpec

        model, style = self._model, self._style
        spec = TransformerSpec.from_config(
            num_layers=(model["layers"], style["decoder_layers"] or model["layers"]),
            num_heads=model["heads"],
            relative_attention_bias=style["positions"] == "relative",
            rms_norm=style["rms_norm"],
        )
        table = self._table()
        spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = table
        spec.decoder.projection.weight = table
        spec.decoder.projection.bias = self._weights[f"{DECODER}/output_bias"]
        self._stack(spec.encoder, ENCODER)
        self._stack(spec.decoder, DECODER)
        spec.config.layer_norm_epsilon = style["norm_epsilon"]
        spec.register_source_vocabulary(pieces)
        spec.register_target_vocabulary(pieces)
        return spec

    def _table(self) -> np.ndarray:
        """The model must have one table for its source, its target and its output.

        A tuned model keeps the rows that were added to it apart.
        """
        parts = [name for name in self._weights if "embedding/" in name]
        (table,) = (name for name in parts if name.endswith("/table"))
        added = [name for name in parts if name.endswith("/added")]
        return np.concatenate([self._weights[name] for name in (table, *added)])

    def _stack(self, stack: Any, name: str) -> None:
        self._norm(stack.layer_norm, f"{name}/final_norm")
        if self._style["positions"] == "interleaved":
            stack.position_encodings.encodings = _sinusoids(self._model["embedding_size"])
        for number, layer in enumerate(stack.layer):
            attention, feedforward = (
                f"{name}/self_attention_{number}",
                f"{name}/feedforward_{number}",
            )
            self._sublayer(layer.self_attention, attention, ["query", "key_value"], ["result"])
            if self._style["positions"] == "relative":
                bias = self._weights[f"{name}/relative_bias/table"]
                distance = np.int32(self._style["relative_distance"])
                layer.self_attention.relative_attention_bias = bias
                layer.self_attention.relative_attention_max_distance = distance
            if name == DECODER:
                source_attention = f"{name}/source_attention_{number}"
                self._sublayer(
                    layer.attention, source_attention, ["query"], ["key_value"], ["result"]
                )
            self._norm(layer.ffn.layer_norm, f"{feedforward}/norm")
            self._linear(layer.ffn.linear_0, [f"{feedforward}/hidden"])
            self._linear(layer.ffn.linear_1, [f"{feedforward}/result"])

    def _sublayer(self, attention: Any, name: str, *groups: list[str]) -> None:
        """Each of the `groups` of our maps is one of theirs."""
        self._norm(attention.layer_norm, f"{name}/norm")
        for linear, group in zip(attention.linear, groups, strict=True):
            self._linear(linear, [f"{name}/{part}" for part in group])

    def _linear(self, linear: Any, names: list[str]) -> None:
        kernels = [self._weights[f"{name}/kernel"] for name in names]
        linear.weight = np.concatenate(kernels, 1).T.copy()
        if self._style["biases"]:
            zeros = [np.zeros_like(kernel[0]) for kernel in kernels]
            biases = map(self._weights.get, (f"{name}/bias" for name in names), zeros)
            linear.bias = np.concatenate(list(biases))

    def _norm(self, norm: Any, name: str) -> None:
        if self._style["rms_norm"]:
            norm.gamma = self._weights[f"{name}/scale"]
        else:
            norm.gamma, norm.beta = self._weights[f"{name}/gamma"], self._weights[f"{name}/beta"]


def _sinusoids(size: int) -> np.ndarray:
    pairs, is_cosine = np.divmod(np.arange(size), 2)
    angles = np.arange(POSITIONS)[:, None] * 10_000 ** (-2 * pairs / size)
    return np.asarray(np.sin(angles + is_cosine * np.pi / 2), np.float32)


def main() -> None:
    (compute_type,) = sys.argv[1:]
    turns = Turns()  # before the import, which counts as start-up
    import ctranslate2

    plan = turns.plan
    with tempfile.TemporaryDirectory() as folder:
        converter = Converter(dict(np.load(Path(plan["stage"]) / "best.npz")), plan["model"])
        spec = converter.spec(plan["pieces"])
        spec.validate()
        spec.optimize()
        spec.save(folder)
        del converter, spec
        cores = len(os.sched_getaffinity(0))
        model = ctranslate2.Translator(folder, compute_type=compute_type, intra_threads=cores)
    tokenizer = sentencepiece.SentencePieceProcessor(model_file="pieces.model")

    def translate(lines: list[str]) -> list[str]:
        sources = [[*plan["prefix"], *row, "</s>"] for row in tokenizer.encode(lines, out_type=str)]
        results = model.translate_batch(
            sources,
            max_batch_size=plan["batch_size"],
            beam_size=plan["search"]["beam_size"],
            length_penalty=plan["search"]["length_penalty"],
            patience=plan["patience"],
            disable_unk=True,
        )
        return [tokenizer.decode(result.hypotheses[0]) for result in results]

    turns.translate(translate)


if __name__ == "__main__":
    main()
