"""Every setting of a run: typed, frozen and checked. docs/configuration.md describes each key."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from tf_introvnmt.config.section import (
    Fraction,
    PartNames,
    PluginOptions,
    Section,
    described_as,
    one_of,
)
from tf_introvnmt.config.stages import StageConfig, StagesConfig
from tf_introvnmt.config.systems import (
    BASE_SYSTEMS,
    BUILT_IN_BACKBONES,
    LATENTS_OF_EVERY_BACKBONE,
    SYSTEMS,
    Parts,
    lineage,
    parts_of,
)

SystemName = Annotated[str, one_of(SYSTEMS)]
BaseSystemName = Annotated[str, one_of(BASE_SYSTEMS)]
BleuTokenizer = Literal["none", "13a", "intl", "char", "zh", "ja-mecab", "ko-mecab"]

Split = Literal["train", "dev", "test"]
SPLIT_PREFIXES: dict[Split, str] = {"train": "", "dev": "dev_", "test": "test_"}
FILE_ROLES = "corpus", "source", "target"
FILE_KEYS = [prefix + role for prefix in SPLIT_PREFIXES.values() for role in FILE_ROLES]

MAX_BEAM_SIZE = 64

TargetUnit = Literal["subwords", "characters"]
UNITS_PER_PIECE: dict[TargetUnit, int] = {"subwords": 1, "characters": 6}  # for limits of length

# Classes of `keras.optimizers`, by their names in lower case.
ADAM_FAMILY = "adamw", "adam", "adamax", "nadam", "lamb"
OPTIMIZERS = *ADAM_FAMILY, "adadelta", "adafactor", "adagrad", "lion", "muon", "rmsprop", "sgd"
OptimizerName = Annotated[
    str,
    pydantic.StringConstraints(to_lower=True),
    one_of(OPTIMIZERS),
    described_as(f"one of {', '.join(OPTIMIZERS)}, given by its name"),
]
OptimizerOption = Annotated[bool | float | None, described_as("a number, true, false or null")]

LayerSize = Annotated[int, Field(ge=1, le=16_384)]
Depth = Annotated[int, Field(ge=1, le=64)]
Heads = Annotated[int, Field(ge=1, le=128)]
VocabSize = Annotated[int, Field(ge=1, le=500_000)]


class DataConfig(Section):
    # The named corpus is used when no files are given.
    name: Literal["demo", "multi30k", "tatoeba", "iwslt14", "wmt14"] | None = None
    corpus: str | None = None
    source: str | None = None
    target: str | None = None
    dev_corpus: str | None = None
    dev_source: str | None = None
    dev_target: str | None = None
    test_corpus: str | None = None
    test_source: str | None = None
    test_target: str | None = None
    monolingual: str | None = None  # text in the target language, to back-translate
    langs: tuple[str, str] | None = None  # of the source and the target
    columns: tuple[PositiveInt, PositiveInt] | None = None  # of a table without a header
    encoding: str = "utf-8"
    held_out: PositiveInt = 1000  # sentences taken for a dev set when none is given

    def files(self, split: Split) -> list[str]:
        """The one file with both sides, or the two files, or none."""
        names = (getattr(self, SPLIT_PREFIXES[split] + role) for role in FILE_ROLES)
        return [name for name in names if name is not None]

    @pydantic.field_validator("langs", "columns", mode="before")
    @classmethod
    def _one_for_each_side(cls, value: object, field: pydantic.ValidationInfo) -> object:
        both = [each.strip() for each in value.split(",")] if isinstance(value, str) else value
        if isinstance(both, list | tuple) and (len(both) != 2 or "" in both):
            example = "en,de" if field.field_name == "langs" else "1,2"
            raise ValueError(f"give the source's and the target's, as in {example}")
        return both

    @pydantic.model_validator(mode="after")
    def _sides_come_in_pairs(self) -> Self:
        for prefix in SPLIT_PREFIXES.values():
            corpus, source, target = (prefix + role for role in FILE_ROLES)
            if (getattr(self, source) is None) != (getattr(self, target) is None):
                raise ValueError(f"give both {source} and {target}, or neither")
            if None not in (getattr(self, corpus), getattr(self, source)):
                raise ValueError(f"give {corpus}, or {source} and {target}, but not all three")
        return self


class TextConfig(Section):
    vocab_size: VocabSize = 8000
    target_vocab_size: VocabSize | None = None  # None: one vocabulary serves both sides
    max_length: Annotated[int, Field(ge=2, le=1024)] = 100  # pieces per sentence
    max_words: PositiveInt | None = None
    max_repeats: PositiveInt | None = None  # how many copies of one pair are trained on
    target_unit: TargetUnit = "subwords"

    @property
    def is_joint(self) -> bool:
        return self.target_vocab_size is None and self.target_unit == "subwords"


class TransformerConfig(Section):
    """Where a Transformer departs from that of Vaswani et al. T5 and Marian are such settings."""

    decoder_layers: Depth | None = None  # None, here and in the next two: as the encoder has
    decoder_heads: Heads | None = None
    decoder_feedforward_size: LayerSize | None = None
    head_size: LayerSize | None = None  # None: the width divided by the heads
    activation: Literal["relu", "swish", "gelu", "gelu_tanh"] = "relu"
    gated: bool = False  # whether a second map multiplies the activation
    biases: bool = True
    rms_norm: bool = False  # in place of layer norm
    norm_epsilon: PositiveFloat = 1e-5
    positions: Literal["interleaved", "halves", "relative"] = "interleaved"
    relative_buckets: Annotated[int, Field(ge=4, le=1024)] = 32
    relative_distance: Annotated[int, Field(ge=2, le=16_384)] = 128
    tied_output: bool = True  # whether the output layer is the target's embedding table

    @pydantic.model_validator(mode="after")
    def _buckets_can_grow(self) -> Self:
        if self.relative_distance <= self.relative_buckets // 2:
            raise ValueError("relative_distance should be over half of relative_buckets")
        return self


class ModelConfig(Section):
    embedding_size: LayerSize = 256
    encoder_size: LayerSize = 256  # of each direction
    decoder_size: LayerSize = 256
    attention_size: LayerSize = 256
    latent_size: LayerSize = 64
    readout: Literal["tanh", "rms_norm"] = "tanh"  # what comes just before the output layer
    z_enters: Literal["gates", "readout"] = "gates"  # of a recurrent decoder with VNMT's z
    dropout: Fraction = 0.3
    shared_embedding: bool = False  # one table for the source, the target and the output
    layers: Depth = 6  # of each Transformer stack, and of CNN-a
    heads: Heads = 4
    feedforward_size: LayerSize = 1024
    norm: Literal["pre", "post"] = "pre"  # where a Transformer's layer norms stand
    transformer: TransformerConfig = TransformerConfig()
    # How many rows of the source's and the target's table came from a pretrained model.
    pretrained_pieces: tuple[VocabSize, VocabSize] | None = None
    history_size: LayerSize = 32  # of recatten's state for each source word
    backbone: str | None = None  # a built-in one or a plugin's, in place of the system's own
    options: PluginOptions = Field(default={})  # the keys of a plugin's backbone
    inferer: str | None = None  # the name of a plugin's class, in place of the system's own
    decoder: str | None = None

    @property
    def has_plugin(self) -> bool:
        has_own_backbone = self.backbone not in (None, *BUILT_IN_BACKBONES)
        return has_own_backbone or bool(self.inferer or self.decoder)


class TrainingConfig(Section):
    batch_size: Annotated[int, Field(ge=1, le=16_384)] = 64  # sentences, over all devices
    batch_tokens: PositiveInt | None = None  # a batch of long sentences gets fewer, to stay within
    accumulate: Annotated[int, Field(ge=1, le=1024)] = 1  # steps whose gradients make one update
    learning_rate: PositiveFloat = 3e-3
    # Over the whole run, and not over each stage.
    decay: Literal["linear", "cosine", "inverse_sqrt", "none"] = "linear"
    optimizer: OptimizerName = "adamw"
    # Arguments of the optimizer's Keras class.
    optimizer_options: dict[str, OptimizerOption] = Field(default={})
    adam_beta_1: Fraction = 0.9
    adam_beta_2: Fraction = 0.98
    clip_norm: PositiveFloat = 1.0
    weight_decay: Fraction = 0.0
    average_steps: PositiveInt = 500
    keep_checkpoints: Annotated[int, Field(ge=0, le=1000)] = 0  # of the last validations
    validation_sentences: PositiveInt | None = None  # of the dev set; None takes them all
    label_smoothing: Fraction = 0.1
    r_drop: NonNegativeFloat = 0.0  # R-Drop's alpha
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    cudnn: bool = True  # for the encoders, on a GPU and without jit_compile
    jit_compile: bool = False
    freeze: PartNames = ()  # parts of the model that do not train
    both_directions: bool = False  # whether the model also learns from the target to the source


class BackTranslationConfig(Section):
    share: Annotated[float, Field(gt=0, le=0.6)] = 0.45  # of max_minutes, at most
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.5  # the quality that a pair must reach


class SearchConfig(Section):
    beam_size: Annotated[int, Field(ge=1, le=MAX_BEAM_SIZE)] = 5
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 1.0  # log_prob / tokens ** this
    max_length_ratio: Annotated[float, Field(gt=0, le=10)] = 3.0


class BleuConfig(Section):
    tokenize: BleuTokenizer | None = None  # None: one that suits the target text is chosen
    lowercase: bool = False


class Config(Section):
    """All that decides a run. Make one with `load_config`."""

    system: SystemName = "introvnmt"
    base_system: BaseSystemName = "vnmt"  # the model that the introspective stage trains on
    warm_start: bool = True  # whether a model with z starts from the same model without
    init_from: str | None = None  # a model to fine-tune
    first_stage: SystemName | None = None  # of fine-tuning; None trains the last stage alone
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 1
    max_minutes: PositiveFloat | None = None
    data: DataConfig = DataConfig()
    text: TextConfig = TextConfig()
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()
    stages: StagesConfig = StagesConfig()
    back_translation: BackTranslationConfig = BackTranslationConfig()
    search: SearchConfig = SearchConfig()
    bleu: BleuConfig = BleuConfig()
    # A file's values by system and dotted key. They wait here if `init_from` decides the system.
    for_system: dict[str, dict[str, Any]] = Field(default={}, exclude=True, repr=False)
    # Its values for a run that `can_fit_z`. They wait here if `init_from` decides the stages.
    with_fitted_z: dict[str, Any] = Field(default={}, exclude=True, repr=False)
    # Where there is no file: the values that were given, by dotted key. A run chooses the others.
    given: dict[str, Any] | None = Field(default=None, exclude=True, repr=False)

    def stage(self, name: str) -> StageConfig:
        """The settings of one stage."""
        settings: StageConfig = getattr(self.stages, name)
        return settings

    def parts(self, stage: str | None = None) -> Parts:
        """What the model of that stage is built from. By default the stage is the last."""
        return parts_of(stage or self.system, self.base_system, self.model.backbone)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _bpechar_writes_characters(cls, values: Any) -> Any:
        if not isinstance(values, Mapping) or values.get("system") != "bpechar":
            return values
        return {**values, "text": dict(values.get("text", {})) | {"target_unit": "characters"}}

    @pydantic.model_validator(mode="after")
    def _xla_can_compile_the_step(self) -> Self:
        if not self.training.jit_compile:
            return self
        objective = self.stage(self.system).objective
        if objective == "adversarial":
            raise ValueError(
                "XLA cannot compile adversarial's sampling. Unset training.jit_compile"
            )
        if objective == "contrastive" and self.parts().backbone == "transformer":
            raise ValueError(
                "XLA cannot compile a Transformer's search, which the contrastive objective runs. "
                "Unset training.jit_compile"
            )
        return self

    @pydantic.model_validator(mode="after")
    def _the_backbone_has_the_latent(self) -> Self:
        own = parts_of(self.system, self.base_system)
        chosen = self.parts()
        if chosen != own and chosen.latent not in LATENTS_OF_EVERY_BACKBONE:
            raise ValueError(
                f"The z of {self.system} is part of the {own.backbone} backbone, and "
                f"{chosen.backbone} does not have it. Unset model.backbone, or train a system "
                "with one z per sentence, such as vnmt"
            )
        return self

    @pydantic.model_validator(mode="after")
    def _first_stage_is_for_fine_tuning(self) -> Self:
        if self.first_stage is not None and self.init_from is None:
            raise ValueError("first_stage applies to fine-tuning. Unset it, or give init_from")
        return self

    @pydantic.model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.init_from is not None:  # which brings its own sizes and vocabularies
            return self
        model = self.model
        if self.parts().backbone == "transformer" and model.transformer.head_size is None:
            for key, heads in (
                ("heads", model.heads),
                ("transformer.decoder_heads", model.transformer.decoder_heads),
            ):
                if heads and model.embedding_size % heads:
                    raise ValueError(
                        f"model.{key} ({heads}) should divide model.embedding_size "
                        f"({model.embedding_size}). Change either"
                    )
        if model.pretrained_pieces is not None:
            raise ValueError("model.pretrained_pieces describes the model of init_from. Unset it")
        return self

    @pydantic.model_validator(mode="after")
    def _the_vocabulary_is_joint_where_it_must_be(self) -> Self:
        if self.init_from is not None or self.text.is_joint:
            return self
        for key, is_set in (
            ("model.shared_embedding", self.model.shared_embedding),
            ("training.both_directions", self.training.both_directions),
        ):
            if is_set:
                raise ValueError(
                    f"{key} needs one vocabulary for both sides. Unset it, or give subwords and "
                    "no text.target_vocab_size"
                )
        return self


def stages_of(config: Config) -> dict[str, StageConfig]:
    """The stages that lead to `config.system`, in the order they are trained."""
    names = lineage(config.system, config.base_system)
    if config.init_from is not None:
        names = names[names.index(config.first_stage) if config.first_stage in names else -1 :]
    elif not config.warm_start:
        names = names[1:] or names
    return {name: config.stage(name) for name in names}


def can_fit_z(config: Config) -> bool:
    """Whether the run is all three stages of IntroVNMT, with the z that a fit can start."""
    _, *later = stages_of(config)
    has_three_stages = len(later) == 2 and later[0].startswith("vnmt")
    return has_three_stages and not config.model.has_plugin
