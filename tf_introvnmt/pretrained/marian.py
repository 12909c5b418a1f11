"""Marian (Junczys-Dowmunt et al., 2018), the architecture of the OPUS-MT models."""

import re
from collections.abc import Sequence

import numpy as np
import pydantic
from pydantic import NonNegativeInt, PositiveInt

from tf_introvnmt.config.schema import MAX_BEAM_SIZE, ModelConfig
from tf_introvnmt.pretrained.checkpoint import CONFIG, Checkpoint
from tf_introvnmt.pretrained.directions import Direction, direction_for, single_language
from tf_introvnmt.pretrained.family import (
    DECODER,
    ENCODER,
    NEVER_WRITTEN,
    Converted,
    Family,
    Weights,
)
from tf_introvnmt.pretrained.tensors import Tensors
from tf_introvnmt.text.vocabulary import BOS, PAD, RESERVED_PIECES, Vocabularies, Vocabulary

LANGUAGE_TOKEN = re.compile(r">>(.+)<<")
SHARED_TABLE = "model.shared.weight"
SOURCE_TABLE = "model.encoder.embed_tokens.weight"
TARGET_TABLE = "model.decoder.embed_tokens.weight"
OUTPUT_TABLE = "lm_head.weight"

Ids = dict[str, NonNegativeInt]  # of each piece


class MarianConfig(pydantic.BaseModel):
    """The keys of config.json that matter, with the defaults of transformers."""

    vocab_size: PositiveInt = 58101
    decoder_vocab_size: PositiveInt | None = None
    d_model: PositiveInt = 1024
    encoder_layers: PositiveInt = 12
    decoder_layers: PositiveInt = 12
    encoder_attention_heads: PositiveInt = 16
    decoder_attention_heads: PositiveInt = 16
    encoder_ffn_dim: PositiveInt = 4096
    decoder_ffn_dim: PositiveInt = 4096
    activation_function: str = "gelu"
    dropout: float = 0.1
    scale_embedding: bool = False
    share_encoder_decoder_embeddings: bool = True
    tie_word_embeddings: bool = True
    decoder_start_token_id: NonNegativeInt = 58100
    num_beams: PositiveInt | None = None


class _TokenizerConfig(pydantic.BaseModel):
    source_lang: str | None = None
    target_lang: str | None = None
    separate_vocabs: bool = False


class _GenerationConfig(pydantic.BaseModel):
    num_beams: PositiveInt | None = None


class Marian(Family):
    ACCEPTS_KERAS_WEIGHTS = True

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint)
        self.config = checkpoint.read(CONFIG, MarianConfig)
        self._activation = self.activation(self.config.activation_function)
        for heads in self.config.encoder_attention_heads, self.config.decoder_attention_heads:
            if self.config.d_model % heads:
                raise checkpoint.damaged(f"its {heads} heads do not divide its width")
        self._tokenizer = checkpoint.read(
            "tokenizer_config.json", _TokenizerConfig, is_optional=True
        )
        # The ids are not SentencePiece's, whose two models only cut the text.
        self._source_ids = self._target_ids = checkpoint.read("vocab.json", Ids)
        if self._tokenizer.separate_vocabs:
            self._target_ids = checkpoint.read("target_vocab.json", Ids)

    def directions(self) -> Sequence[Direction]:
        """A model with several target languages has a token for each, such as >>fr<<."""
        source = single_language(self._tokenizer.source_lang)
        target = single_language(self._tokenizer.target_lang)
        tokens = filter(None, map(LANGUAGE_TOKEN.fullmatch, self._source_ids))
        by_token = [Direction(source, token[1], prefix=token[0]) for token in tokens]
        if not by_token:
            return [Direction(source, target)]
        usual = direction_for((source or "", target), by_token) if target else None
        return sorted(by_token, key=lambda each: usual is None or each.prefix != usual.prefix)

    def beam_size(self) -> int:
        generation = self.checkpoint.read(
            "generation_config.json", _GenerationConfig, is_optional=True
        )
        return min(generation.num_beams or self.config.num_beams or 4, MAX_BEAM_SIZE)

    def vocabularies(self, direction: Direction) -> Vocabularies:
        read = self.checkpoint.sentencepiece_model
        return Vocabularies(
            Vocabulary(read("source.spm"), _text_pieces(self._source_ids), direction.prefix),
            Vocabulary(read("target.spm"), _text_pieces(self._target_ids)),
        )

    def convert(self, tensors: Tensors, vocabularies: Vocabularies) -> Converted:
        config = self.config
        weights = self._stack(tensors, "encoder", ENCODER)
        weights |= self._stack(tensors, "decoder", DECODER)

        source_table, target_table, output_table = self._tables(tensors)
        source_rows = self._rows(vocabularies.source, self._source_ids, len(source_table))
        target_rows = self._rows(vocabularies.target, self._target_ids, len(target_table))
        target_rows[BOS] = self._checked_row(config.decoder_start_token_id, len(target_table))
        is_shared = source_table is target_table and self._source_ids == self._target_ids
        is_tied = np.array_equal(target_table, output_table)

        # Our embeddings are always scaled up by the root of the width.
        shrink = 1.0 if config.scale_embedding else config.d_model**-0.5
        weights[f"{DECODER}/embedding/table"] = target_table[target_rows] * shrink
        if not is_shared:
            weights["model/inferer/source_embedding/table"] = source_table[source_rows] * shrink
        if is_tied:
            last_norm = f"{DECODER}/feedforward_{config.decoder_layers - 1}/norm"
            weights[f"{last_norm}/gamma"] /= shrink
            weights[f"{last_norm}/beta"] /= shrink
        else:
            weights[f"{DECODER}/output_embedding/table"] = output_table[target_rows]

        bias = tensors.take("final_logits_bias", 1, len(target_table))[0, target_rows]
        is_token = [bool(LANGUAGE_TOKEN.fullmatch(piece)) for piece in vocabularies.target.pieces]
        bias[is_token] = bias[[PAD, BOS]] = NEVER_WRITTEN
        weights[f"{DECODER}/output_bias"] = bias
        return Converted(self._model_config(is_shared, is_tied, vocabularies), weights)

    def _tables(self, tensors: Tensors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Those of the source, the target and the output layer."""
        config = self.config
        source_shape = target_shape = config.vocab_size, config.d_model
        if config.share_encoder_decoder_embeddings:
            names = SHARED_TABLE, SOURCE_TABLE, TARGET_TABLE
            source = target = tensors.take_tied(names, *source_shape)
        else:
            target_shape = config.decoder_vocab_size or config.vocab_size, config.d_model
            source = tensors.take(SOURCE_TABLE, *source_shape)
            target = tensors.take(TARGET_TABLE, *target_shape)
        if OUTPUT_TABLE in tensors or not config.tie_word_embeddings:
            return source, target, tensors.take(OUTPUT_TABLE, *target_shape)
        return source, target, target

    def _rows(self, vocabulary: Vocabulary, ids: Ids, table_size: int) -> list[int]:
        """Marian's id for each of ours. It has no BOS, for which the padding stands in."""
        pieces = list(vocabulary.pieces)
        pieces[BOS] = pieces[PAD]
        if missing := [piece for piece in pieces if piece not in ids]:
            raise self.checkpoint.damaged(f"its vocabulary lacks {missing[0]}")
        return [self._checked_row(ids[piece], table_size) for piece in pieces]

    def _checked_row(self, row: int, table_size: int) -> int:
        if row >= table_size:
            raise self.checkpoint.damaged(f"it uses the id {row}, which its embeddings lack")
        return row

    def _model_config(
        self, is_shared: bool, is_tied: bool, vocabularies: Vocabularies
    ) -> ModelConfig:
        config = self.config
        style = {
            "decoder_layers": config.decoder_layers,
            "decoder_heads": config.decoder_attention_heads,
            "decoder_feedforward_size": config.decoder_ffn_dim,
            "activation": self._activation,
            "positions": "halves",
            "tied_output": is_tied,
        }
        return ModelConfig.model_validate(
            {
                "embedding_size": config.d_model,
                "feedforward_size": config.encoder_ffn_dim,
                "layers": config.encoder_layers,
                "heads": config.encoder_attention_heads,
                "norm": "post",
                "dropout": config.dropout,
                "shared_embedding": is_shared,
                "pretrained_pieces": vocabularies.sizes(),
                "transformer": style,
            }
        )

    def _stack(self, tensors: Tensors, theirs: str, ours: str) -> Weights:
        tensors.drop(f"model.{theirs}.embed_positions.weight")  # sinusoids, which we compute
        depth = getattr(self.config, f"{theirs}_layers")
        units = getattr(self.config, f"{theirs}_ffn_dim")
        weights: Weights = {}
        for layer in range(depth):
            block = f"model.{theirs}.layers.{layer}"
            sublayers = {
                "self_attention": self._attention(tensors, f"{block}.self_attn"),
                "feedforward": self._feedforward(tensors, block, units),
            }
            if theirs == "decoder":
                sublayers["source_attention"] = self._attention(tensors, f"{block}.encoder_attn")
            for sublayer, own in sublayers.items():
                weights |= {f"{ours}/{sublayer}_{layer}/{name}": own[name] for name in own}
        return weights

    def _attention(self, tensors: Tensors, name: str) -> Weights:
        size = self.config.d_model
        parts = [f"{name}.{part}_proj" for part in ("q", "k", "v", "out")]
        query, key, value, result = (tensors.kernel(part, size, size) for part in parts)
        # The softmax cancels the keys' bias. Its weights sum to one, so the values' bias passes
        # through it unchanged, and can join the result's.
        query_bias, _, value_bias, result_bias = (tensors.take(f"{p}.bias", size) for p in parts)
        return {
            "query/kernel": query,
            "query/bias": query_bias,
            "key_value/kernel": np.concatenate([key, value], axis=1),
            "result/kernel": result,
            "result/bias": result_bias + value_bias @ result,
            **self._norm(tensors, f"{name}_layer_norm"),
        }

    def _feedforward(self, tensors: Tensors, block: str, units: int) -> Weights:
        size = self.config.d_model
        return {
            "hidden/kernel": tensors.kernel(f"{block}.fc1", size, units),
            "hidden/bias": tensors.take(f"{block}.fc1.bias", units),
            "result/kernel": tensors.kernel(f"{block}.fc2", units, size),
            "result/bias": tensors.take(f"{block}.fc2.bias", size),
            **self._norm(tensors, f"{block}.final_layer_norm"),
        }

    def _norm(self, tensors: Tensors, name: str) -> Weights:
        size = self.config.d_model
        return {
            "norm/gamma": tensors.take(f"{name}.weight", size),
            "norm/beta": tensors.take(f"{name}.bias", size),
        }


def _text_pieces(ids: Ids) -> tuple[str, ...]:
    """In Marian's order, in which the reserved pieces may stand anywhere."""
    return tuple(
        piece
        for piece in sorted(ids, key=ids.__getitem__)
        if piece and piece not in RESERVED_PIECES
    )
