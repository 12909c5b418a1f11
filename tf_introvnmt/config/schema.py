"""Every setting of a run: typed, frozen and checked. docs/configuration.md describes each key."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from tf_introvnmt.config.systems import System, VariationalSystem, lineage, parts_of

BleuTokenizer = Literal["none", "13a", "intl", "char", "zh", "ja-mecab", "ko-mecab"]

Split = Literal["train", "dev", "test"]
SPLIT_PREFIXES: dict[Split, str] = {"train": "", "dev": "dev_", "test": "test_"}
FILE_ROLES = "corpus", "source", "target"
FILE_KEYS = [prefix + role for prefix in SPLIT_PREFIXES.values() for role in FILE_ROLES]

MAX_BEAM_SIZE = 64
# A KL has no slope at 0. With the real pair's pressed down there, E never learns a hard fake.
MIN_CONTRASTIVE_FREE_NATS = 4.0

TargetUnit = Literal["subwords", "characters"]
UNITS_A_PIECE: dict[TargetUnit, int] = {"subwords": 1, "characters": 6}  # for limits of length

Fraction = Annotated[float, Field(ge=0, lt=1)]
LayerSize = Annotated[int, Field(ge=1, le=16_384)]
VocabSize = Annotated[int, Field(ge=1, le=500_000)]


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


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
    def _two(cls, value: object, field: pydantic.ValidationInfo) -> object:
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
    max_length: Annotated[int, Field(ge=2, le=1024)] = 100  # pieces a sentence
    max_words: PositiveInt | None = None
    target_unit: TargetUnit = "subwords"

    @property
    def is_joint(self) -> bool:
        return self.target_vocab_size is None and self.target_unit == "subwords"


class ModelConfig(Section):
    embedding_size: LayerSize = 256
    encoder_size: LayerSize = 256  # of each direction
    decoder_size: LayerSize = 256
    attention_size: LayerSize = 256
    latent_size: LayerSize = 64
    readout: Literal["tanh", "rms_norm"] = "tanh"  # what comes just before the output layer
    dropout: Fraction = 0.3
    shared_embedding: bool = False  # one table for the source, the target and the output
    layers: Annotated[int, Field(ge=1, le=64)] = 6  # of each Transformer stack, and of CNN-a
    heads: Annotated[int, Field(ge=1, le=128)] = 4
    feedforward_size: LayerSize = 1024
    norm: Literal["pre", "post"] = "pre"  # where a Transformer's layer norms stand
    history_size: LayerSize = 32  # of recatten's state for each source word
    inferer: str | None = None  # the name of a plugin's class, in place of the system's own
    decoder: str | None = None


class TrainingConfig(Section):
    batch_size: Annotated[int, Field(ge=1, le=16_384)] = 64  # sentences, over all devices
    batch_tokens: PositiveInt | None = None  # a batch of long sentences gets fewer, to stay within
    accumulate: Annotated[int, Field(ge=1, le=1024)] = 1  # steps whose gradients make one update
    learning_rate: PositiveFloat = 3e-3
    decay: Literal["linear", "inverse_sqrt", "none"] = (
        "linear"  # over the whole run, not each stage
    )
    adam_beta_1: Fraction = 0.9
    adam_beta_2: Fraction = 0.98
    clip_norm: PositiveFloat = 1.0
    weight_decay: Fraction = 0.0
    average_steps: PositiveInt = 500
    keep_checkpoints: Annotated[int, Field(ge=0, le=1000)] = 0  # of the last validations
    label_smoothing: Fraction = 0.1
    r_drop: NonNegativeFloat = 0.0  # R-Drop's alpha
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    cudnn: bool = True  # for the encoders, on a GPU and without jit_compile
    jit_compile: bool = False


class StageConfig(Section):
    steps: PositiveInt = 10_000
    share: PositiveFloat = 0.65  # of the learning-rate decay, and of max_minutes
    warmup_steps: NonNegativeInt = 150
    validate_every: PositiveInt = 500
    patience: PositiveInt = 10  # validations without a better BLEU
    keep: Literal["best", "last"] = "best"  # by dev BLEU, which cannot see what z carries


class VariationalStageConfig(StageConfig):
    steps: PositiveInt = 3000
    share: PositiveFloat = 0.2
    free_nats: NonNegativeFloat = 4.0  # a sentence's KL below this costs nothing
    kl_weight: PositiveFloat = 1.0  # once it has risen
    kl_warmup_steps: NonNegativeInt = 200
    kl_cycle_steps: PositiveInt | None = None  # the weight falls back to 0 this often
    word_dropout: Fraction = 0.0
    bag_of_words: NonNegativeFloat = 0.0  # the weight of that loss

    @pydantic.model_validator(mode="after")
    def _a_cycle_holds_its_warmup(self) -> Self:
        if self.kl_cycle_steps and not 0 < self.kl_warmup_steps < self.kl_cycle_steps:
            raise ValueError(
                f"kl_warmup_steps ({self.kl_warmup_steps}) should be above 0 and below "
                f"kl_cycle_steps ({self.kl_cycle_steps}); half of it is usual"
            )
        return self


class IntrospectiveStageConfig(StageConfig):
    """The weights of Eq. 7 and 8. Every loss term is in nats a sentence."""

    steps: PositiveInt = 1000
    share: PositiveFloat = 0.15
    objective: Literal["paper", "contrastive"] = "paper"
    free_nats: NonNegativeFloat = 0.0
    margin: PositiveFloat = 5.0  # m, in nats a sentence
    alpha: NonNegativeFloat = 1.0  # weight of the real pair's KL
    beta: NonNegativeFloat = 0.5  # weight of each fake's term
    gamma: NonNegativeFloat = 1.0  # weight of the cross-entropy
    temperature: PositiveFloat = 1.0  # of the Gumbel-softmax
    decoder_beta: NonNegativeFloat = 0.1  # weight of D's term, which in the paper's is beta too


class AdversarialStageConfig(StageConfig):
    steps: PositiveInt = 1000
    share: PositiveFloat = 0.2
    reinforce: Annotated[float, Field(ge=0, le=1)] = 0.5  # its weight; likelihood has the rest
    adversary_steps: NonNegativeInt = 100  # in which the adversary learns, and gives no reward


class StagesConfig(Section):
    rnnsearch: StageConfig = StageConfig()
    lstm: StageConfig = StageConfig()
    vnmt: VariationalStageConfig = VariationalStageConfig()
    vrnmt: VariationalStageConfig = VariationalStageConfig()
    sent: VariationalStageConfig = VariationalStageConfig()
    sdec: VariationalStageConfig = VariationalStageConfig()
    introvnmt: IntrospectiveStageConfig = IntrospectiveStageConfig()
    bpechar: StageConfig = StageConfig()
    recatten: StageConfig = StageConfig()
    convencoder: StageConfig = StageConfig()
    aevnmt: VariationalStageConfig = VariationalStageConfig()
    adversarial: AdversarialStageConfig = AdversarialStageConfig()
    transformer: StageConfig = StageConfig()
    vnmt_transformer: VariationalStageConfig = VariationalStageConfig()
    introvnmt_transformer: IntrospectiveStageConfig = IntrospectiveStageConfig()


class SearchConfig(Section):
    beam_size: Annotated[int, Field(ge=1, le=MAX_BEAM_SIZE)] = 5
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 1.0  # log_prob / tokens ** this
    max_length_ratio: Annotated[float, Field(gt=0, le=10)] = 3.0


class BleuConfig(Section):
    tokenize: BleuTokenizer | None = None  # None: one that suits the target text is chosen
    lowercase: bool = False


class Config(Section):
    """All that decides a run. Make one with `load_config`."""

    system: System = "introvnmt"
    base_system: VariationalSystem = "vnmt"  # the model that the introspective stage trains on
    warm_start: bool = True  # whether a model with z starts from the same model without
    init_from: str | None = None  # a model to fine-tune
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 1
    max_minutes: PositiveFloat | None = None
    data: DataConfig = DataConfig()
    text: TextConfig = TextConfig()
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()
    stages: StagesConfig = StagesConfig()
    search: SearchConfig = SearchConfig()
    bleu: BleuConfig = BleuConfig()

    @pydantic.model_validator(mode="before")
    @classmethod
    def _bpechar_spells(cls, values: Any) -> Any:
        if not isinstance(values, Mapping) or values.get("system") != "bpechar":
            return values
        return {**values, "text": dict(values.get("text", {})) | {"target_unit": "characters"}}

    @pydantic.model_validator(mode="after")
    def _sections_agree(self) -> Self:
        model, backbone = self.model, parts_of(self.system, self.base_system).backbone
        if self.system == "adversarial" and self.training.jit_compile:
            raise ValueError(
                "XLA cannot compile adversarial's sampling. Unset training.jit_compile"
            )
        searches = is_contrastive(getattr(self.stages, self.system))
        if backbone == "transformer" and searches and self.training.jit_compile:
            raise ValueError(
                "XLA cannot compile a Transformer's search, which the contrastive objective runs. "
                "Unset training.jit_compile"
            )
        if self.init_from is not None:  # which brings its own sizes and vocabularies
            return self
        if backbone == "transformer" and model.embedding_size % model.heads:
            raise ValueError(
                f"model.heads ({model.heads}) should divide model.embedding_size "
                f"({model.embedding_size}). Change either"
            )
        if model.shared_embedding and not self.text.is_joint:
            raise ValueError(
                "model.shared_embedding needs one vocabulary for both sides. Unset it, or give "
                "subwords and no text.target_vocab_size"
            )
        return self


def is_contrastive(stage: StageConfig) -> bool:
    return isinstance(stage, IntrospectiveStageConfig) and stage.objective == "contrastive"


def free_nats_of(stage: VariationalStageConfig | IntrospectiveStageConfig) -> float:
    """Those in force."""
    return max(stage.free_nats, MIN_CONTRASTIVE_FREE_NATS if is_contrastive(stage) else 0)


def stages_of(config: Config) -> dict[System, StageConfig]:
    """The stages that lead to `config.system`, in the order they are trained."""
    systems = lineage(config.system, config.base_system)
    if config.init_from is not None:
        systems = systems[-1:]
    elif not config.warm_start:
        systems = systems[1:] or systems
    return {system: getattr(config.stages, system) for system in systems}
