"""Settles a config once, before a run begins. What comes out is in force, and is config.yaml."""

from pathlib import Path
from typing import Any

from tf_introvnmt.config.dotted_keys import flatten, nest
from tf_introvnmt.config.loading import config_of
from tf_introvnmt.config.schema import Config, can_fit_z
from tf_introvnmt.config.systems import SYSTEMS, lineage, parts_of
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.vocabularies import load_vocabularies
from tf_introvnmt.text.vocabulary import Vocabularies

# The keys of `model` that fine-tuning may change. All the others are the initial model's.
TUNABLE_MODEL_KEYS = {"dropout", "inferer", "decoder"}
PRETRAINED_SYSTEM = "introvnmt_transformer"  # what a pretrained model becomes by default


def resolve_config(config: Config, stage: Path | None) -> Config:
    """`config`, with all that its initial model decides, which is the one in `stage`."""
    if stage is None:
        return config_of(config.model_dump())
    initial = Manifest.load(stage)
    if config.model.backbone not in (None, initial.parts.backbone):
        raise UserError(
            f"{config.init_from} has the {initial.parts.backbone} backbone, which fine-tuning "
            "cannot change. Unset model.backbone, or give another --init_from."
        )
    resolved = _fitted_to(initial, load_vocabularies(stage, initial), config)
    stages = lineage(resolved.system, resolved.base_system)
    if initial.parts not in map(resolved.parts, stages):
        suitable = [
            name for name in SYSTEMS if initial.system in lineage(name, initial.base_system)
        ]
        flags = ", ".join(f"--system={name}" for name in suitable)
        raise UserError(
            f"{config.init_from} is a {initial.system} model, whose parts {resolved.system} does "
            f"not have. Give one of {flags}, or another --init_from."
        )
    if resolved.first_stage is not None:
        possible = stages[list(map(resolved.parts, stages)).index(initial.parts) :]
        if resolved.first_stage not in possible:
            raise UserError(
                f"first_stage is {resolved.first_stage}, which does not lie between "
                f"{config.init_from} and {resolved.system}. Give one of: {', '.join(possible)}."
            )
    return resolved


def _fitted_to(initial: Manifest, vocabularies: Vocabularies, config: Config) -> Config:
    """`config` with that model's sizes and vocabularies and, unless it names one, its system."""
    values = flatten(config.model_dump())
    for key in {"system", "base_system"} - config.model_fields_set:
        values[key] = getattr(initial, key)
    if "both_directions" not in config.training.model_fields_set:
        values["training.both_directions"] = initial.has_both_directions
    if initial.origin and not initial.origin.is_tuned:  # which has yet to get z and a judge
        values["first_stage"] = config.first_stage or initial.system
        if "system" not in config.model_fields_set:
            values["system"] = PRETRAINED_SYSTEM
    values |= config.for_system.get(values["system"], {})
    fitted = _with_sizes_of(initial, vocabularies, values)
    if config.with_fitted_z and can_fit_z(fitted):
        return _with_sizes_of(initial, vocabularies, values | config.with_fitted_z)
    return fitted


def _with_sizes_of(initial: Manifest, vocabularies: Vocabularies, values: dict[str, Any]) -> Config:
    settings = nest(values)
    keys = TUNABLE_MODEL_KEYS
    if parts_of(values["system"], values["base_system"]).has_z and not initial.parts.has_z:
        keys = keys | {"z_enters"}  # no weight of the initial model depends on it
    own = {key: settings["model"][key] for key in keys}
    chosen = {key: value for key, value in own.items() if value is not None}
    settings["model"] = initial.model.model_dump() | chosen
    settings["text"]["target_unit"] = initial.target_unit
    source, target = vocabularies
    settings["text"]["vocab_size"] = len(source)
    settings["text"]["target_vocab_size"] = None if source.pieces == target.pieces else len(target)
    return config_of(settings)
