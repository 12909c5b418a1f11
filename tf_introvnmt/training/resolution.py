"""What a run takes over from the model named by `init_from`."""

from pathlib import Path

from tf_introvnmt.config.loading import config_of
from tf_introvnmt.config.schema import Config
from tf_introvnmt.config.systems import lineage, parts_of
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.folders import find_stage, latest_stage
from tf_introvnmt.storage.manifest import Manifest


def fitted_to_initial_model(config: Config, run: Path) -> Config:
    """`config` with that model's sizes and, unless it names one, its system."""
    if config.init_from is None:
        return config
    begun = latest_stage(run)  # from then on the initial model is not needed, and may be gone
    manifest = Manifest.load(run / begun if begun else find_stage(config.init_from))
    unset = {"system", "base_system"} - config.model_fields_set
    own = config.model.model_dump(include={"dropout", "inferer", "decoder"}, exclude_none=True)
    settings = config.model_dump() | {name: getattr(manifest, name) for name in unset}
    settings["model"] = manifest.model.model_dump() | own
    settings["text"]["target_unit"] = manifest.target_unit
    config = config_of(settings)
    base = config.base_system
    if not begun and manifest.parts not in (
        parts_of(s, base) for s in lineage(config.system, base)
    ):
        raise UserError(
            f"{config.init_from} is a {manifest.system} model, whose parts {config.system} does "
            f"not have. Give --system={manifest.system}, or another --init_from."
        )
    return config
