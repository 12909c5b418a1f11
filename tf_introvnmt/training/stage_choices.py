"""How a run without a config divides its steps and its time among its stages."""

import math
from collections.abc import Mapping
from typing import Any

from tf_introvnmt.config.schema import Config, can_fit_z, stages_of
from tf_introvnmt.config.stages import ADDED_BY_Z, IntrospectiveStageConfig, VariationalStageConfig

Settings = dict[str, Any]  # by dotted key

MAX_WARMUP_STEPS = 4000
# The default system's later stages add no BLEU, so they are short and train only what z has added.
SHORT_SHARE = 0.01
SHORT_SHARE_IF_PRETRAINED = 0.02
LONG_SHARE = 0.15  # of each later stage where z starts at random
Z_LEARNING_RATE = 0.0005
Z_FIT_SHARE = 0.06  # of the tokens that the budget would train on; a fit is quicker than that
Z_FIT_TOKENS = 10_000, 100_000  # the least and the most


def usual_stages(
    config: Config, steps: float, affordable_tokens: float, tokens_per_step: float, validations: int
) -> Settings:
    """The first stage trains the whole model, for at most so many `steps`."""
    _, *later = stages_of(config)
    shares = dict.fromkeys(later, SHORT_SHARE if can_fit_z(config) else LONG_SHARE)
    settings = _stages(config, steps, affordable_tokens / tokens_per_step, shares, validations)
    if can_fit_z(config):
        settings |= _training_z_alone(config, affordable_tokens)
    return settings


def pretrained_stages(
    config: Config, steps: float, affordable_tokens: float, tokens_per_step: float
) -> Settings:
    """The first stage tunes the translator. The later ones train only what z has added to it."""
    first, *later = stages_of(config)
    shares = dict.fromkeys(later, SHORT_SHARE_IF_PRETRAINED)
    settings = _stages(config, steps, affordable_tokens / tokens_per_step, shares, validations=2)
    # Going a part of the way back costs the new text nothing, and restores much general skill.
    settings[f"stages.{first}.mix_with_start"] = 0.25
    return settings | _training_z_alone(config, affordable_tokens)


def _training_z_alone(config: Config, affordable_tokens: float) -> Settings:
    """The later stages are too short to teach z from random weights, so they begin with a fit."""
    least, most = Z_FIT_TOKENS
    tokens = int(round(min(max(Z_FIT_SHARE * affordable_tokens, least), most), -3))
    _, *later = stages_of(config)
    settings: Settings = {}
    if config.parts().backbone != "transformer":
        settings["model.z_enters"] = "readout"  # frozen gates hardly pass a choice of words on
    for name in later:
        settings[f"stages.{name}.train_only"] = [ADDED_BY_Z]
        settings[f"stages.{name}.learning_rate"] = Z_LEARNING_RATE
        if isinstance(config.stage(name), VariationalStageConfig):
            settings[f"stages.{name}.z_fit_tokens"] = tokens
    return settings


def _stages(
    config: Config,
    steps: float,
    affordable_steps: float,
    later_shares: Mapping[str, float],
    validations: int,
) -> Settings:
    """The keys of each stage.

    Args:
        config: It names the stages.
        steps: The most that the first stage takes. The others take theirs in proportion.
        affordable_steps: As many as the whole budget would pay for.
        later_shares: The share of the run that each stage after the first has.
        validations: How many the whole run should have. Each stage has at least one.
    """
    first_share = 1 - sum(later_shares.values())
    settings: Settings = {}
    for name, stage in stages_of(config).items():
        share = later_shares.get(name, first_share)
        most = math.ceil(steps * share / first_share)
        expected = min(most, affordable_steps * share)
        own_validations = math.ceil(validations * share)
        own: Settings = {
            "share": round(share, 2),
            "steps": most,
            "warmup_steps": min(math.ceil(expected / 25), MAX_WARMUP_STEPS),
            "validate_every": math.ceil(expected / own_validations)
            if own_validations > 1
            else most,
        }
        if isinstance(stage, VariationalStageConfig) and stage.kl_cycle_steps is None:
            own["kl_warmup_steps"] = min(math.ceil(expected / 4), stage.kl_warmup_steps)
        if isinstance(stage, IntrospectiveStageConfig) and not config.training.jit_compile:
            own["objective"] = "contrastive"
        settings |= {f"stages.{name}.{key}": value for key, value in own.items()}
    return settings
