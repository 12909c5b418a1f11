"""T5 (Raffel et al., 2020), with the gated and untied variant of T5 v1.1 and Flan.

T5 scales neither its attention nor its embeddings, and our Transformer scales both. The weights
make up for that, which also brings them all to a size that one learning rate suits.
"""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import babel
import numpy as np
import pydantic
from pydantic import PositiveInt

from tf_introvnmt.config.schema import ModelConfig
from tf_introvnmt.console import note
from tf_introvnmt.pretrained.checkpoint import CONFIG, Checkpoint
from tf_introvnmt.pretrained.directions import Direction
from tf_introvnmt.pretrained.family import (
    DECODER,
    ENCODER,
    NEVER_WRITTEN,
    Converted,
    Family,
    Weights,
)
from tf_introvnmt.pretrained.tensors import Tensors
from tf_introvnmt.text.vocabulary import BOS, EOS, PAD, Vocabularies, Vocabulary

BEAM_SIZE = 4
# What T5 was trained on. The configs of v1.1 and of many tuned models no longer say so.
USUAL_LANGUAGES = ("en", "de"), ("en", "fr"), ("en", "ro")
TABLE_NAMES = "shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"
# Some files hold this. No attention to the source has a relative bias.
STRAY_BIAS = "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight"


class _Task(pydantic.BaseModel):
    prefix: str = ""


class T5Config(pydantic.BaseModel):
    """The keys of config.json that matter, with the defaults of transformers."""

    vocab_size: PositiveInt = 32128
    d_model: PositiveInt = 512
    d_kv: PositiveInt = 64
    d_ff: PositiveInt = 2048
    num_layers: PositiveInt = 6
    num_decoder_layers: PositiveInt | None = None
    num_heads: PositiveInt = 8
    relative_attention_num_buckets: PositiveInt = 32
    relative_attention_max_distance: PositiveInt = 128
    layer_norm_epsilon: float = 1e-6
    feed_forward_proj: str = "relu"
    dropout_rate: float = 0.1
    tie_word_embeddings: bool = True
    scale_decoder_outputs: bool | None = None  # before transformers 5, tying implied it
    decoder_start_token_id: pydantic.NonNegativeInt | None = None
    pad_token_id: pydantic.NonNegativeInt = 0
    eos_token_id: pydantic.NonNegativeInt = 1
    task_specific_params: dict[str, _Task] | None = None


class T5(Family):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.config = checkpoint.read(CONFIG, T5Config)
        self._sentencepiece = checkpoint.sentencepiece_model("spiece.model")
        self._is_gated = self.config.feed_forward_proj.startswith("gated-")
        name = self.config.feed_forward_proj.replace("gated-gelu", "gelu_new")
        self._activation = self.activation(name.removeprefix("gated-"))

    def directions(self) -> Sequence[Direction]:
        stated = [
            Direction(languages[1], languages[2], task.prefix)
            for name, task in (self.config.task_specific_params or {}).items()
            if (languages := re.fullmatch(r"translation_(\w+)_to_(\w+)", name))
        ]
        if stated:
            return stated
        note(f"{self.checkpoint.name} names no directions, so it is given the prefixes of T5.")
        return [_direction(*languages) for languages in USUAL_LANGUAGES]

    def learnable_directions(self) -> Sequence[Direction]:
        """Any pair of the languages that its vocabulary was made for."""
        languages = dict.fromkeys(itertools.chain(*USUAL_LANGUAGES))
        return [_direction(*pair) for pair in itertools.permutations(languages, 2)]

    def beam_size(self) -> int:
        return BEAM_SIZE

    def vocabularies(self, direction: Direction) -> Vocabularies:
        """SentencePiece's pieces alone. The sentinels come after them, and are left behind."""
        source = Vocabulary(self._sentencepiece, prefix=direction.prefix)
        return Vocabularies(source, Vocabulary(self._sentencepiece))

    def convert(self, tensors: Tensors, vocabularies: Vocabularies) -> Converted:
        config = self.config
        tensors.drop(STRAY_BIAS)
        weights = self._stack(tensors, "encoder", ENCODER, config.num_layers)
        decoder_layers = config.num_decoder_layers or config.num_layers
        weights |= self._stack(tensors, "decoder", DECODER, decoder_layers)

        shape = config.vocab_size, config.d_model
        table = output_table = tensors.take_tied(TABLE_NAMES, *shape)
        if "lm_head.weight" in tensors or not config.tie_word_embeddings:
            output_table = tensors.take("lm_head.weight", *shape)
        is_tied = np.array_equal(table, output_table)

        rows = self._rows(vocabularies.target)
        root_of_width = config.d_model**0.5
        output_scale = 1 / root_of_width if self._scales_outputs() else 1.0
        weights[f"{DECODER}/embedding/table"] = table[rows] / root_of_width
        if is_tied:
            weights[f"{DECODER}/final_norm/scale"] *= output_scale * root_of_width
        else:
            weights[f"{DECODER}/output_embedding/table"] = output_table[rows] * output_scale
        weights[f"{DECODER}/output_bias"] = np.zeros(len(rows), np.float32)
        weights[f"{DECODER}/output_bias"][BOS] = NEVER_WRITTEN
        return Converted(self._model_config(is_tied, len(rows)), weights)

    def _scales_outputs(self) -> bool:
        stated = self.config.scale_decoder_outputs
        return self.config.tie_word_embeddings if stated is None else stated

    def _rows(self, vocabulary: Vocabulary) -> list[int]:
        """T5's id for each of ours. It has no BOS, and starts the decoder with another id."""
        config = self.config
        rows = list(vocabulary.to_sentencepiece)
        rows[PAD] = config.pad_token_id
        rows[EOS] = config.eos_token_id
        start = config.decoder_start_token_id
        rows[BOS] = config.pad_token_id if start is None else start
        if max(rows) >= config.vocab_size:
            raise self.checkpoint.damaged("its spiece.model has more pieces than its embeddings")
        return rows

    def _model_config(self, is_tied: bool, vocab_size: int) -> ModelConfig:
        config = self.config
        style: dict[str, Any] = {
            "decoder_layers": config.num_decoder_layers,
            "head_size": config.d_kv,
            "activation": self._activation,
            "gated": self._is_gated,
            "biases": False,
            "rms_norm": True,
            "norm_epsilon": config.layer_norm_epsilon,
            "positions": "relative",
            "relative_buckets": config.relative_attention_num_buckets,
            "relative_distance": config.relative_attention_max_distance,
            "tied_output": is_tied,
        }
        return ModelConfig.model_validate(
            {
                "embedding_size": config.d_model,
                "feedforward_size": config.d_ff,
                "layers": config.num_layers,
                "heads": config.num_heads,
                "norm": "pre",
                "dropout": config.dropout_rate,
                "shared_embedding": True,
                "pretrained_pieces": (vocab_size, vocab_size),
                "transformer": style,
            }
        )

    def _stack(self, tensors: Tensors, theirs: str, ours: str, depth: int) -> Weights:
        config = self.config
        weights = {
            f"{ours}/final_norm/scale": tensors.take(
                f"{theirs}.final_layer_norm.weight", config.d_model
            ),
            f"{ours}/relative_bias/table": tensors.take(
                f"{theirs}.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
                config.relative_attention_num_buckets,
                config.num_heads,
            ),
        }
        sublayers = [
            ("self_attention", "SelfAttention", self._attention),
            ("source_attention", "EncDecAttention", self._attention),
            ("feedforward", "DenseReluDense", self._feedforward),
        ]
        if theirs == "encoder":
            del sublayers[1]
        for layer in range(depth):
            for place, (our_name, their_name, convert) in enumerate(sublayers):
                block = f"{theirs}.block.{layer}.layer.{place}"
                own = convert(tensors, f"{block}.{their_name}")
                own["norm/scale"] = tensors.take(f"{block}.layer_norm.weight", config.d_model)
                weights |= {f"{ours}/{our_name}_{layer}/{name}": own[name] for name in own}
        return weights

    def _attention(self, tensors: Tensors, name: str) -> Weights:
        size, units = self.config.d_model, self.config.num_heads * self.config.d_kv
        query, key, value = (tensors.kernel(f"{name}.{part}", size, units) for part in "qkv")
        return {
            "query/kernel": query * self.config.d_kv**0.5,
            "key_value/kernel": np.concatenate([key, value], axis=1),
            "result/kernel": tensors.kernel(f"{name}.o", units, size),
        }

    def _feedforward(self, tensors: Tensors, name: str) -> Weights:
        size, units = self.config.d_model, self.config.d_ff
        inputs = {"hidden": "wi_0", "gated": "wi_1"} if self._is_gated else {"hidden": "wi"}
        weights = {
            f"{ours}/kernel": tensors.kernel(f"{name}.{theirs}", size, units)
            for ours, theirs in inputs.items()
        }
        return weights | {"result/kernel": tensors.kernel(f"{name}.wo", units, size)}


def _direction(source: str, target: str) -> Direction:
    names = babel.Locale("en").languages
    return Direction(source, target, f"translate {names[source]} to {names[target]}: ")
