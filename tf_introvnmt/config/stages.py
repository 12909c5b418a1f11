"""The settings of a stage, which depend on its objective. Losses are in nats per sentence."""

from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from tf_introvnmt.config.section import Fraction, PartNames, PluginOptions, Section
from tf_introvnmt.config.systems import SYSTEMS

# A KL has no slope at 0. With the real pair's pressed down there, E never learns a hard fake.
MIN_CONTRASTIVE_FREE_NATS = 4.0
ADDED_BY_Z = "z"  # in `train_only`, the networks that z adds to a translator
PARTS_OF_Z = {ADDED_BY_Z, "prior", "posterior", "latent"}


class StageConfig(Section):
    objective: str = "likelihood"  # a built-in one that has this stage's keys, or a plugin's
    options: PluginOptions = Field(default={})  # the keys of a plugin's objective
    steps: PositiveInt = 10_000
    share: PositiveFloat = 0.65  # of the learning-rate decay, and of max_minutes
    learning_rate: PositiveFloat | None = None  # its own, which then decays over this stage alone
    train_only: PartNames = ()  # if any parts are named, this stage freezes all the others
    warmup_steps: NonNegativeInt = 150
    validate_every: PositiveInt = 500
    patience: PositiveInt = 10  # validations without a better BLEU
    keep: Literal["best", "last"] = "best"  # by dev BLEU, which cannot see what z carries
    mix_with_start: Fraction = 0.0  # the share of its first weights in the model that it keeps

    @property
    def trains_only_z(self) -> bool:
        """Whether the stage leaves the translator's own weights as they are."""
        own_names = {name.replace(".", "/").rpartition("/")[2] for name in self.train_only}
        return bool(own_names) and own_names <= PARTS_OF_Z

    @pydantic.field_validator("objective")
    @classmethod
    def _suits_the_stage(cls, objective: str) -> str:
        if STAGE_CONFIGS.get(objective, cls) is not cls:
            suitable = [name for name, kind in STAGE_CONFIGS.items() if kind is cls]
            raise ValueError(f"this stage takes {', '.join(suitable)} or a plugin's objective")
        return objective


class VariationalStageConfig(StageConfig):
    objective: str = "elbo"
    steps: PositiveInt = 3000
    share: PositiveFloat = 0.2
    free_nats: NonNegativeFloat = 4.0  # a sentence's KL below this costs nothing
    kl_weight: PositiveFloat = 1.0  # once it has risen
    kl_warmup_steps: NonNegativeInt = 200
    kl_cycle_steps: PositiveInt | None = None  # the weight falls back to 0 this often
    word_dropout: Fraction = 0.0
    bag_of_words: NonNegativeFloat = 0.0  # the weight of that loss
    # Of the training set, on which a new z is fitted before the first step. With 0 it is random.
    z_fit_tokens: Annotated[int, Field(ge=0, le=2_000_000)] = 0

    @pydantic.model_validator(mode="after")
    def _a_cycle_holds_its_warmup(self) -> Self:
        if self.kl_cycle_steps and not 0 < self.kl_warmup_steps < self.kl_cycle_steps:
            raise ValueError(
                f"kl_warmup_steps ({self.kl_warmup_steps}) should be above 0 and below "
                f"kl_cycle_steps ({self.kl_cycle_steps}); half of it is usual"
            )
        return self


class AutoEncodingStageConfig(VariationalStageConfig):
    objective: str = "joint_elbo"


class IntrospectiveStageConfig(StageConfig):
    """The weights of Eq. 7 and 8."""

    objective: str = "paper"
    steps: PositiveInt = 1000
    share: PositiveFloat = 0.15
    free_nats: NonNegativeFloat = Field(0.0, validate_default=True)
    margin: PositiveFloat = 5.0  # m
    alpha: NonNegativeFloat = 1.0  # weight of the real pair's KL
    beta: NonNegativeFloat = 0.5  # weight of each fake's term
    gamma: NonNegativeFloat = 1.0  # weight of the cross-entropy
    temperature: PositiveFloat = 1.0  # of the Gumbel-softmax
    decoder_beta: NonNegativeFloat = 0.1  # weight of D's term, which in the paper's is beta too

    @pydantic.field_validator("free_nats")
    @classmethod
    def _enough_to_learn_with(cls, free_nats: float, others: pydantic.ValidationInfo) -> float:
        if others.data.get("objective") == "contrastive":
            return max(free_nats, MIN_CONTRASTIVE_FREE_NATS)
        return free_nats


class AdversarialStageConfig(StageConfig):
    objective: str = "adversarial"
    steps: PositiveInt = 1000
    share: PositiveFloat = 0.2
    reinforce: Annotated[float, Field(ge=0, le=1)] = 0.5  # its weight; likelihood has the rest
    adversary_steps: NonNegativeInt = 100  # in which the adversary learns, and gives no reward


def z_fit_tokens(stage: StageConfig) -> int:
    return stage.z_fit_tokens if isinstance(stage, VariationalStageConfig) else 0


# The settings that each built-in objective reads.
STAGE_CONFIGS: dict[str, type[StageConfig]] = {
    "likelihood": StageConfig,
    "elbo": VariationalStageConfig,
    "joint_elbo": AutoEncodingStageConfig,
    "paper": IntrospectiveStageConfig,
    "contrastive": IntrospectiveStageConfig,
    "adversarial": AdversarialStageConfig,
}

_sections: dict[str, Any] = {
    name: (STAGE_CONFIGS[system.objective], STAGE_CONFIGS[system.objective]())
    for name, system in SYSTEMS.items()
}
# A section for each system, such as `stages.vnmt`.
StagesConfig: Any = pydantic.create_model(
    "StagesConfig", __base__=Section, __module__=__name__, **_sections
)
