"""Every setting of a run: typed, frozen and checked. docs/configuration.md describes each key."""

from typing import Annotated, Literal, Self, get_args

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

System = Literal["rnnsearch", "vnmt", "introvnmt"]
SYSTEMS: tuple[System, ...] = get_args(System)  # each is warm-started from the one before

BleuTokenizer = Literal["none", "13a", "intl", "char", "zh"]

MAX_BEAM_SIZE = 64

Fraction = Annotated[float, Field(ge=0, lt=1)]
LayerSize = Annotated[int, Field(ge=1, le=16_384)]
VocabSize = Annotated[int, Field(ge=1, le=500_000)]


class Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DataConfig(Section):
    name: Literal["demo", "multi30k"] | None = None  # used when no files are given
    source: str | None = None
    target: str | None = None
    dev_source: str | None = None
    dev_target: str | None = None
    test_source: str | None = None
    test_target: str | None = None
    encoding: str = "utf-8"
    held_out: PositiveInt = 1000  # sentences taken for a dev set when none is given

    @pydantic.model_validator(mode="after")
    def _sides_come_in_pairs(self) -> Self:
        for prefix in ("", "dev_", "test_"):
            source, target = f"{prefix}source", f"{prefix}target"
            if (getattr(self, source) is None) != (getattr(self, target) is None):
                raise ValueError(f"give both {source} and {target}, or neither")
        return self


class TextConfig(Section):
    vocab_size: VocabSize = 8000
    target_vocab_size: VocabSize | None = None  # None: one vocabulary serves both sides
    max_length: Annotated[int, Field(ge=2, le=1024)] = 100  # pieces a sentence
    max_words: PositiveInt | None = None


class ModelConfig(Section):
    embedding_size: LayerSize = 256
    encoder_size: LayerSize = 256  # of each direction
    decoder_size: LayerSize = 256
    attention_size: LayerSize = 256
    latent_size: LayerSize = 64
    readout: Literal["tanh", "rms_norm"] = "tanh"  # what comes just before the output layer
    dropout: Fraction = 0.3


class TrainingConfig(Section):
    batch_size: Annotated[int, Field(ge=1, le=16_384)] = 64  # sentences, over all devices
    batch_tokens: PositiveInt | None = None  # a batch of long sentences gets fewer, to stay within
    learning_rate: PositiveFloat = 3e-3
    decay: Literal["linear", "none"] = "linear"  # over the whole run, not each stage
    adam_beta_1: Fraction = 0.9
    adam_beta_2: Fraction = 0.98
    clip_norm: PositiveFloat = 1.0
    weight_decay: Fraction = 0.0
    average_steps: PositiveInt = 500
    label_smoothing: Fraction = 0.1
    precision: Literal["auto", "float32", "bfloat16"] = "auto"


class StageConfig(Section):
    steps: PositiveInt = 10_000
    share: PositiveFloat = 0.65  # of the learning-rate decay, and of max_minutes
    warmup_steps: NonNegativeInt = 150
    validate_every: PositiveInt = 500
    patience: PositiveInt = 10  # validations without a better BLEU


class VariationalStageConfig(StageConfig):
    steps: PositiveInt = 3000
    share: PositiveFloat = 0.2
    free_nats: NonNegativeFloat = 4.0  # a sentence's KL below this costs nothing
    kl_warmup_steps: NonNegativeInt = 200


class IntrospectiveStageConfig(StageConfig):
    """The weights of Eq. 7 and 8. Every loss term is in nats a sentence."""

    steps: PositiveInt = 1000
    share: PositiveFloat = 0.15
    free_nats: NonNegativeFloat = 0.0
    margin: PositiveFloat = 5.0  # m, in nats a sentence
    alpha: NonNegativeFloat = 1.0  # weight of the real pair's KL
    beta: NonNegativeFloat = 0.5  # weight of each of the two generated pairs' terms
    gamma: NonNegativeFloat = 1.0  # weight of the cross-entropy
    temperature: PositiveFloat = 1.0  # of the Gumbel-softmax


class StagesConfig(Section):
    rnnsearch: StageConfig = StageConfig()
    vnmt: VariationalStageConfig = VariationalStageConfig()
    introvnmt: IntrospectiveStageConfig = IntrospectiveStageConfig()


class SearchConfig(Section):
    beam_size: Annotated[int, Field(ge=1, le=MAX_BEAM_SIZE)] = 5
    length_penalty: Annotated[float, Field(ge=0, le=5)] = 1.0  # log_prob / tokens ** this
    max_length_ratio: Annotated[float, Field(gt=0, le=10)] = 3.0


class BleuConfig(Section):
    tokenize: BleuTokenizer | None = None  # None: "none" for tokenized named data, else "13a"
    lowercase: bool = False


class Config(Section):
    """All that decides a run. Make one with `load_config`."""

    system: System = "introvnmt"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 1
    max_minutes: PositiveFloat | None = None
    data: DataConfig = DataConfig()
    text: TextConfig = TextConfig()
    model: ModelConfig = ModelConfig()
    training: TrainingConfig = TrainingConfig()
    stages: StagesConfig = StagesConfig()
    search: SearchConfig = SearchConfig()
    bleu: BleuConfig = BleuConfig()


def stages_of(config: Config) -> dict[System, StageConfig]:
    """The stages that lead to `config.system`, in the order they are trained."""
    systems = SYSTEMS[: SYSTEMS.index(config.system) + 1]
    return {system: getattr(config.stages, system) for system in systems}
