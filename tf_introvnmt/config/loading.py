"""Reading a config from a preset or a YAML file, with overrides, and writing one."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pydantic
import yaml

from tf_introvnmt.config.dotted_keys import checked_values, flatten, nest
from tf_introvnmt.config.plugins import Role, check_objective_suits, options_class
from tf_introvnmt.config.schema import Config, can_fit_z, stages_of
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.console import note
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath, user_path

MAX_FILE_BYTES = 100_000
FOR_SYSTEM = "for_system"  # a file's section of the values that one system takes in place of others
WITH_FITTED_Z = "with_fitted_z"  # its section of the values for a run that `can_fit_z`


def load_config(
    config: StrPath | None = None, overrides: Mapping[str, Any] | None = None
) -> Config:
    """Reads and checks a config.

    Args:
        config: The name of a preset, or the path of a YAML file. With None, `train` chooses each
            setting that `overrides` leaves open, from the corpus, the budget and the machine.
        overrides: Values by dotted key, such as `{"stages.introvnmt.margin": 10}`.

    Raises:
        UserError: The file is missing or malformed, a key is unknown or a value is out of range.
    """
    changes = checked_values(overrides or {})
    if config is None:
        return config_of(nest(changes) | {"given": changes})
    if changes.get("text.target_vocab_size") or changes.get("text.target_unit") == "characters":
        changes.setdefault("model.shared_embedding", False)  # which a file cannot have meant here

    def unchanged(values: Mapping[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if key not in changes}

    written = dict(_read_yaml(_locate(config)))
    for_system = {
        system: unchanged(values)
        for system, values in _values_by_system(written.pop(FOR_SYSTEM, None) or {}).items()
    }
    with_fitted_z = unchanged(_values_with_fitted_z(written.pop(WITH_FITTED_Z, None) or {}))
    values = checked_values(written) | changes
    is_fine_tuning = values.get("init_from") is not None
    if "system" in values or not is_fine_tuning:
        values |= for_system.get(str(values.get("system", Config().system)), {})
        for_system = {}
    if is_fine_tuning:
        # The initial model has a say in the system and the stages. `training.resolution` asks it.
        return config_of(nest(values) | {FOR_SYSTEM: for_system, WITH_FITTED_Z: with_fitted_z})
    if with_fitted_z and can_fit_z(_validated(nest(values))):
        values |= with_fitted_z
    return config_of(nest(values))


def config_of(tree: Mapping[str, Any]) -> Config:
    """Checks nested settings, and fills in every default, those of plugins included."""
    config = _validated(tree)
    _note_raised_free_nats(tree, config)
    return _with_plugin_options(config)


def parse_override(assignment: str) -> tuple[str, Any]:
    """Splits `key.path=value`. The value is read as YAML."""
    key, equals, value = assignment.partition("=")
    if not equals:
        raise UserError(f"--set={assignment} has no value. Write --set=key.path=value.")
    return key.strip(), _parse_yaml(value, f"--set={key}")


def to_yaml(config: Config) -> str:
    """Every key, defaults included, so that the text means the same if a default changes."""
    return yaml.safe_dump(config.model_dump(), sort_keys=False, allow_unicode=True)


def differences(old: Config, new: Config) -> dict[str, tuple[Any, Any]]:
    """The old and the new value of each dotted key on which two configs disagree."""
    before = flatten(old.model_dump())
    after = flatten(new.model_dump())
    pairs = {key: (before.get(key), after.get(key)) for key in before | after}
    return {key: (was, now) for key, (was, now) in pairs.items() if was != now}


def presets() -> dict[str, Path]:
    # A wheel holds the presets inside the package; a checkout holds them beside it.
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def _validated(tree: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(tree)
    except pydantic.ValidationError as error:
        raise UserError(" ".join(map(_explain, error.errors()))) from None


def _locate(config: StrPath) -> Path:
    path = presets().get(str(config), user_path(config))
    if not path.is_file():
        raise UserError(
            f"There is no preset or config file called '{config}'. "
            f"Give the path of a YAML file, or one of: {', '.join(presets())}."
        )
    return path


def _read_yaml(path: Path) -> Mapping[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES:,} bytes. Give a YAML config instead.")
    values = _parse_yaml(path.read_bytes(), str(path))
    if not isinstance(values, dict | None):
        raise UserError(
            f"{path} is not a config. Write it as YAML, with one 'key: value' per line."
        )
    return values or {}


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise ValueError(f"line {key.start_mark.line + 1} repeats '{key.value}'")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _parse_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        problem = " ".join(str(error).split())
        raise UserError(f"{origin} is not valid YAML: {problem}. Correct it.") from None


def _values_by_system(section: Any) -> dict[str, dict[str, Any]]:
    is_well_formed = isinstance(section, Mapping) and all(
        system in SYSTEMS and isinstance(values, Mapping | None)
        for system, values in section.items()
    )
    if not is_well_formed:
        raise UserError(
            f"'{FOR_SYSTEM}' should hold settings under the names of systems, as in "
            f"'transformer: {{model: {{dropout: 0.1}}}}'. The systems are {', '.join(SYSTEMS)}."
        )
    return {system: checked_values(values or {}) for system, values in section.items()}


def _values_with_fitted_z(section: Any) -> dict[str, Any]:
    if not isinstance(section, Mapping):
        raise UserError(
            f"'{WITH_FITTED_Z}' should hold settings, as in 'stages: {{vnmt: {{share: 0.01}}}}'."
        )
    return checked_values(section)


def _note_raised_free_nats(tree: Mapping[str, Any], config: Config) -> None:
    given = flatten(tree)
    for name, stage in stages_of(config).items():
        key = f"stages.{name}.free_nats"
        if key in given and float(given[key]) < (in_force := stage.model_dump()["free_nats"]):
            note(f"{key} is raised to {in_force:g}, the least that {stage.objective} learns with.")


def _with_plugin_options(config: Config) -> Config:
    for name, stage in config.stages:
        check_objective_suits(name, stage)
    stages = {
        name: _with_options(stage, f"stages.{name}", "objective", stage.objective)
        for name, stage in config.stages
    }
    model = config.model
    if config.init_from is None or model.backbone:  # if not, the initial model may bring one
        model = _with_options(model, "model", "backbone", config.parts().backbone)
    return config.model_copy(
        update={"model": model, "stages": config.stages.model_copy(update=stages)}
    )


def _with_options(section: Any, prefix: str, role: Role, name: str) -> Any:
    """`section`, with its `options` checked and completed by the backbone or objective `name`."""
    kind = options_class(role, name, f"{prefix}.{role}")
    if unknown := sorted(section.options.keys() - kind.model_fields.keys()):
        known = ", ".join(kind.model_fields) or "none"
        raise UserError(
            f"Unknown config key '{prefix}.options.{unknown[0]}'. The options of the {role} "
            f"{name} are: {known}. Correct the key, or set {prefix}.{role}."
        )
    try:
        options = kind.model_validate(section.options)
    except pydantic.ValidationError as error:
        problems = ({**each, "loc": (prefix, "options", *each["loc"])} for each in error.errors())
        raise UserError(" ".join(map(_explain, problems))) from None
    return section.model_copy(update={"options": options.model_dump(mode="json")})


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not key:  # it is about several keys, and names them
        return f"{reason}."
    value = problem["input"]
    shown = f" is {value!r}" if isinstance(value, str | int | float | None) else ""
    hint = " For no value, write null." if value in ("none", "None") else ""
    return f"Config key '{key}'{shown}: {reason}.{hint}"
