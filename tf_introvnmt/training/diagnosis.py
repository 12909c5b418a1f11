"""Recognises the two ways in which a latent model fails while its loss still looks fine."""

import statistics
from collections.abc import Mapping

from tf_introvnmt.config.stages import IntrospectiveStageConfig, StageConfig, VariationalStageConfig

COLLAPSED_NATS = 0.1
NEAR_MARGIN = 0.2  # as a fraction of the margin
GENERATED = {"kl/E_x", "kl/E_xy", "kl/E_greedy"}  # the KLs of D's own fakes, under either objective


def diagnose(
    name: str, stage: StageConfig, step: int, means: Mapping[str, float]
) -> dict[str, str]:
    """Gives warnings, by kind, about the mean metrics of the steps that led up to `step`."""
    if not isinstance(stage, VariationalStageConfig | IntrospectiveStageConfig):
        return {}
    real = means.get("kl/E_real")
    if real is None or step <= warmup_steps(stage):
        return {}
    redo = f"To redo just this stage, stop, delete the run's {name} folder and resume with --set."
    if real < COLLAPSED_NATS:
        return {
            "collapse": f"The posterior has collapsed: its KL is {real:.3f} nats per sentence, so "
            f"z carries nothing. Raise stages.{name}.free_nats (now {stage.free_nats:g}). {redo}"
        }
    if isinstance(stage, IntrospectiveStageConfig) and "kl/E_x" in means:
        generated = generated_kl(means)
        if all(abs(kl - stage.margin) < NEAR_MARGIN * stage.margin for kl in (real, generated)):
            return {
                "margin": f"Real KL ({real:.2f}) and generated KL ({generated:.2f}) sit together "
                f"at the margin ({stage.margin:g}), so the inferer tells nothing apart. In "
                f"stages.{name}, keep 2 * beta (now {2 * stage.beta:g}) at or below alpha "
                f"(now {stage.alpha:g}), and free_nats well below the margin. {redo}"
            }
    return {}


def warmup_steps(stage: StageConfig) -> int:
    """The steps until the learning rate and the KL's weight have both risen."""
    if isinstance(stage, VariationalStageConfig):
        return max(stage.warmup_steps, stage.kl_warmup_steps)
    return stage.warmup_steps


def generated_kl(means: Mapping[str, float]) -> float:
    """The mean KL of the translations that D has made up."""
    return statistics.fmean(means[name] for name in GENERATED & means.keys())
