"""The classes that plugins have registered, and the config keys that they bring.

A name is only ever looked up here, so no config or stored model can cause an import.
"""

from typing import Any, Literal, TypeVar

from tf_introvnmt.config.section import Section
from tf_introvnmt.config.stages import STAGE_CONFIGS, StageConfig
from tf_introvnmt.config.systems import BUILT_IN_BACKBONES, SYSTEMS
from tf_introvnmt.errors import UserError

Role = Literal["backbone", "inferer", "decoder", "objective"]
Plugin = TypeVar("Plugin", bound=type)

BUILT_IN: dict[str, tuple[str, ...]] = {
    "backbone": BUILT_IN_BACKBONES,
    "objective": tuple(STAGE_CONFIGS),
}

_registered: dict[str, Any] = {}


class Options(Section):
    """The config keys of a plugin's backbone or objective. Each is a typed class attribute."""


def register(plugin: Plugin) -> Plugin:
    """A class decorator that lets a config name the class.

    A `Backbone` is named by `model.backbone`, and an `Objective` by `stages.STAGE.objective`.
    An inferer or a decoder alone is named by `model.inferer` or `model.decoder`.
    """
    role = getattr(plugin, "ROLE", None)
    if role is None:
        raise UserError(
            f"{plugin.__name__} cannot be registered. Make it a subclass of Backbone, Objective, "
            "Inferer or Decoder from tf_introvnmt.extending."
        )
    if plugin.__name__ in BUILT_IN.get(role, ()):
        raise UserError(f"A built-in {role} is called {plugin.__name__}. Rename your class.")
    _registered[plugin.__name__] = plugin
    return plugin


def registered(role: Role, name: str, key: str) -> Any:
    """The class of that role and name, which the config key `key` asks for."""
    plugins = [known for known, plugin in _registered.items() if role == plugin.ROLE]
    if name in plugins:
        return _registered[name]
    choices = [*BUILT_IN.get(role, ()), *plugins]
    listed = f" The choices are {', '.join(choices)}." if choices else ""
    raise UserError(
        f"{key} is {name!r}, which no plugin has registered as its {role}.{listed} "
        "If you trust the file that defines it, give --plugin=FILE.py or, in Python, import "
        "it first. A model's export needs no plugin."
    )


def options_class(role: Role, name: str, key: str) -> type[Options]:
    """The keys of that backbone or objective. A built-in one has none of its own."""
    if name in BUILT_IN[role]:
        return Options
    options: type[Options] = registered(role, name, key).Options
    return options


def option_names() -> set[str]:
    """The keys of every registered backbone and objective."""
    classes = (getattr(plugin, "Options", Options) for plugin in _registered.values())
    return {name for options in classes for name in options.model_fields}


def check_objective_suits(name: str, stage: StageConfig) -> None:
    """Refuses a plugin's objective that reads keys which the stage `name` does not have."""
    if stage.objective in BUILT_IN["objective"]:
        return
    key = f"stages.{name}.objective"
    needed = registered("objective", stage.objective, key).STAGE_CONFIG
    if not isinstance(stage, needed):
        suitable = [
            each
            for each, system in SYSTEMS.items()
            if issubclass(STAGE_CONFIGS[system.objective], needed)
        ]
        raise UserError(
            f"{key} is {stage.objective!r}, which builds on the objective of another kind of "
            f"stage. Give it to one of these: {', '.join(suitable)}."
        )
