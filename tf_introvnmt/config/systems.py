"""The systems: what each is built from, and what it is warm-started from."""

from typing import Literal, NamedTuple, get_args

VariationalSystem = Literal["vnmt", "vrnmt", "sent", "sdec"]  # those that introvnmt can train on
System = Literal[
    "rnnsearch",
    "lstm",
    VariationalSystem,
    "introvnmt",
    "bpechar",
    "recatten",
    "convencoder",
    "aevnmt",
    "adversarial",
    "transformer",
    "vnmt_transformer",
    "introvnmt_transformer",
]
SYSTEMS: tuple[System, ...] = get_args(System)  # none is warm-started from a later one

Backbone = Literal["gru", "lstm", "stacked", "recatten", "conv", "autoencoding", "transformer"]


class Parts(NamedTuple):
    """What a model is built from."""

    backbone: Backbone
    sentence_z: bool = False
    word_z: bool = False

    @property
    def has_z(self) -> bool:
        return self.sentence_z or self.word_z

    @property
    def infers_z_from_target(self) -> bool:
        return self.has_z and self.backbone != "autoencoding"


# A system that is not here is an objective alone, and has the parts of its warm start.
PARTS: dict[System, Parts] = {
    "rnnsearch": Parts("gru"),
    "vnmt": Parts("gru", sentence_z=True),
    "vrnmt": Parts("gru", word_z=True),
    "lstm": Parts("lstm"),
    "sent": Parts("lstm", sentence_z=True),
    "sdec": Parts("lstm", sentence_z=True, word_z=True),
    "bpechar": Parts("stacked"),
    "recatten": Parts("recatten"),
    "convencoder": Parts("conv"),
    "aevnmt": Parts("autoencoding", sentence_z=True),
    "transformer": Parts("transformer"),
    "vnmt_transformer": Parts("transformer", sentence_z=True),
}

# That of introvnmt is the config's `base_system`.
WARM_STARTS: dict[System, System] = {
    "vnmt": "rnnsearch",
    "vrnmt": "rnnsearch",
    "sent": "lstm",
    "sdec": "lstm",
    "aevnmt": "rnnsearch",
    "adversarial": "rnnsearch",
    "vnmt_transformer": "transformer",
    "introvnmt_transformer": "vnmt_transformer",
}


def lineage(system: System, base_system: VariationalSystem) -> list[System]:
    """The warm starts that lead to `system`, and then itself."""
    start = base_system if system == "introvnmt" else WARM_STARTS.get(system)
    return [*lineage(start, base_system), system] if start else [system]


def parts_of(system: System, base_system: VariationalSystem) -> Parts:
    return next(PARTS[each] for each in reversed(lineage(system, base_system)) if each in PARTS)
