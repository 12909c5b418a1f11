"""Recognises the two ways in which a latent model fails while its loss still looks fine."""

import statistics
from collections.abc import Mapping

from tf_introvnmt.config.schema import Config, StageConfig, free_nats_of
from tf_introvnmt.config.systems import System

COLLAPSED_NATS = 0.1
NEAR_MARGIN = 0.2  # as a fraction of the margin
GENERATED = {"kl/E_x", "kl/E_xy", "kl/E_greedy"}


def diagnose(
    system: System, config: Config, step: int, means: Mapping[str, float]
) -> dict[str, str]:
    """Warnings, by kind, about the mean metrics of the steps that led up to `step`."""
    stage, real = getattr(config.stages, system), means.get("kl/E_real")
    if real is None or step <= warmup_steps(stage):
        return {}
    redo = f"To redo just this stage, stop, delete the run's {system} folder and resume with --set."
    if real < COLLAPSED_NATS:
        return {
            "collapse": f"The posterior has collapsed: its KL is {real:.3f} nats a sentence, so z "
            f"carries nothing. Raise stages.{system}.free_nats (now {free_nats_of(stage):g}). "
            + redo
        }
    if "kl/E_x" in means:
        generated = generated_kl(means)
        if all(abs(kl - stage.margin) < NEAR_MARGIN * stage.margin for kl in (real, generated)):
            return {
                "margin": f"Real KL ({real:.2f}) and generated KL ({generated:.2f}) sit together "
                f"at the margin ({stage.margin:g}), so the inferer tells nothing apart. In "
                f"stages.{system}, keep 2 * beta (now {2 * stage.beta:g}) at or below alpha "
                f"(now {stage.alpha:g}), and free_nats well below the margin. {redo}"
            }
    return {}


def warmup_steps(stage: StageConfig) -> int:
    """The steps until the learning rate and the KL's weight have both risen."""
    return max(stage.warmup_steps, getattr(stage, "kl_warmup_steps", 0))


def generated_kl(means: Mapping[str, float]) -> float:
    """Of D's own fakes, under either objective."""
    return statistics.fmean(means[name] for name in GENERATED & means.keys())
