"""The one table of systems. Each is a backbone, a kind of latent variable z, and an objective."""

import dataclasses
from collections.abc import Iterable
from typing import Literal, NamedTuple

Latent = Literal[
    "none",
    "sentence",  # one z per sentence, inferred from the pair
    "word",  # one z per target word
    "chain",  # one z per sentence, which starts a chain of one z per target word
    "autoencoding",  # one z per sentence, inferred from the source, which it must explain too
]


class System(NamedTuple):
    backbone: str  # a key of `models.backbones.BACKBONES`
    latent: Latent
    objective: str  # a key of `objectives.table.OBJECTIVES`
    starts_from: str | None = None  # the stage that is trained before this one


# fmt: off
SYSTEMS = {
    # name                          backbone       latent          objective      starts from
    "rnnsearch":             System("gru",         "none",         "likelihood"),
    "vnmt":                  System("gru",         "sentence",     "elbo",        "rnnsearch"),
    "introvnmt":             System("gru",         "sentence",     "paper",       "vnmt"),
    "vrnmt":                 System("gru",         "word",         "elbo",        "rnnsearch"),
    "aevnmt":                System("gru",         "autoencoding", "joint_elbo",  "rnnsearch"),
    "adversarial":           System("gru",         "none",         "adversarial", "rnnsearch"),
    "lstm":                  System("lstm",        "none",         "likelihood"),
    "sent":                  System("lstm",        "sentence",     "elbo",        "lstm"),
    "sdec":                  System("lstm",        "chain",        "elbo",        "lstm"),
    "bpechar":               System("stacked",     "none",         "likelihood"),
    "recatten":              System("recatten",    "none",         "likelihood"),
    "convencoder":           System("conv",        "none",         "likelihood"),
    "transformer":           System("transformer", "none",         "likelihood"),
    "vnmt_transformer":      System("transformer", "sentence",     "elbo",        "transformer"),
    "introvnmt_transformer": System("transformer", "sentence",     "paper",   "vnmt_transformer"),
}
# fmt: on

BUILT_IN_BACKBONES = tuple(dict.fromkeys(system.backbone for system in SYSTEMS.values()))
# The other kinds of z are part of one paper's recurrence, and so exist on its backbone alone.
LATENTS_OF_EVERY_BACKBONE = "none", "sentence"
# The config's `base_system` puts one of these in the place of introvnmt's vnmt.
BASE_SYSTEMS = "vnmt", "vrnmt", "sent", "sdec"


@dataclasses.dataclass(frozen=True)
class Parts:
    """What a model is built from."""

    backbone: str
    latent: Latent = "none"

    @property
    def has_z(self) -> bool:
        return self.latent != "none"

    @property
    def sentence_z(self) -> bool:
        return self.latent in ("sentence", "chain", "autoencoding")

    @property
    def word_z(self) -> bool:
        return self.latent in ("word", "chain")

    @property
    def infers_z_from_target(self) -> bool:
        return self.has_z and self.latent != "autoencoding"


def system_named(name: str, base_system: str = "vnmt") -> System:
    """The system's row. That of introvnmt has the parts of `base_system`, and starts from it."""
    if name != "introvnmt":
        return SYSTEMS[name]
    return SYSTEMS[base_system]._replace(objective=SYSTEMS[name].objective, starts_from=base_system)


def parts_of(name: str, base_system: str = "vnmt", backbone: str | None = None) -> Parts:
    """The parts of a system, with `backbone` in place of its own if one is given."""
    system = system_named(name, base_system)
    return Parts(backbone or system.backbone, system.latent)


def lineage(name: str, base_system: str = "vnmt") -> list[str]:
    """The stages that lead to a system, and then the system itself."""
    earlier = system_named(name, base_system).starts_from
    return [*lineage(earlier, base_system), name] if earlier else [name]


def stage_number(name: str) -> int:
    """How many stages come before this one in a run that trains them all."""
    return len(lineage(name)) - 1


def in_training_order(stages: Iterable[str]) -> list[str]:
    """The stages, each after those that it starts from. The table's own order decides nothing."""
    return sorted(stages, key=lambda name: (stage_number(name), name))
