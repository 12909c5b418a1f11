"""Reading a config from a preset or a YAML file, with overrides, and comparing two."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pydantic
import yaml

from tf_introvnmt.config.schema import Config
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath, user_path

MAX_FILE_BYTES = 100_000
MAX_DEPTH = 3  # stages.vnmt.steps
FOR_SYSTEM = "for_system"  # a file's section of the values that one system takes in place of others


def load_config(config: StrPath, overrides: Mapping[str, Any] | None = None) -> Config:
    """Reads and checks a config.

    Args:
        config: The name of a preset, or the path of a YAML file.
        overrides: Values by dotted key, such as `{"stages.introvnmt.margin": 10}`.

    Raises:
        UserError: The file is missing or malformed, a key is unknown or a value is out of range.
    """
    written = dict(_read_yaml(_locate(config)))
    by_system = _by_system(written.pop(FOR_SYSTEM, None) or {})
    values, changes = dict(_flatten(written)), dict(_flatten(overrides or {}))
    system = (values | changes).get("system", Config().system)
    values |= by_system.get(str(system), {}) | changes
    tree: dict[str, Any] = {}
    for key, value in values.items():
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[name] = str(value) if isinstance(value, Path) else value
    return config_of(tree)


def config_of(tree: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(tree)
    except pydantic.ValidationError as error:
        raise UserError(" ".join(map(_explain, error.errors()))) from None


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
    before, after = dict(_leaves(old.model_dump())), dict(_leaves(new.model_dump()))
    return {key: (before[key], after[key]) for key in before if before[key] != after[key]}


def presets() -> dict[str, Path]:
    # A wheel holds the presets inside the package; a checkout holds them beside it.
    package = Path(__file__).parents[1]
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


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
        raise UserError(f"{path} is not a config. Write it as YAML, with a 'key: value' a line.")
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


def _by_system(section: Any) -> dict[str, dict[str, Any]]:
    is_well_formed = isinstance(section, Mapping) and all(
        system in SYSTEMS and isinstance(values, Mapping | None)
        for system, values in section.items()
    )
    if not is_well_formed:
        raise UserError(
            f"'{FOR_SYSTEM}' should hold settings under the names of systems, as in "
            f"'transformer: {{model: {{dropout: 0.1}}}}'. The systems are {', '.join(SYSTEMS)}."
        )
    return {system: dict(_flatten(values or {})) for system, values in section.items()}


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping) and key.count(".") < MAX_DEPTH - 1:
            yield from _leaves(value, f"{key}.")
        else:
            yield key, value


def _flatten(tree: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The user's values by dotted key, refusing any key that a Config does not have."""
    known = [key for key, _ in _leaves(Config().model_dump())]
    for key, value in _leaves(tree):
        members = [name for name in known if name.startswith(f"{key}.")]
        if key in known:
            yield key, value
        elif not members:
            raise UserError(f"Unknown config key '{key}'. Did you mean '{_nearest(key, known)}'?")
        elif value is not None:  # a heading with nothing under it is harmless
            raise UserError(f"'{key}' is a section. Set a key inside it, such as '{members[0]}'.")


def _nearest(key: str, known: list[str]) -> str:
    def likeness(candidate: str) -> float:
        # The last part counts again, so that a right name in the wrong section is found.
        pairs = (key, candidate), (key.split(".")[-1], candidate.split(".")[-1])
        return sum(difflib.SequenceMatcher(None, a.lower(), b).ratio() for a, b in pairs)

    return max(known, key=likeness)


def _explain(problem: Mapping[str, Any]) -> str:
    key = ".".join(map(str, problem["loc"]))
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not key:  # it is about several keys, and names them
        return f"{reason}."
    value = problem["input"]
    shown = f" is {value!r}" if isinstance(value, str | int | float | None) else ""
    hint = " For no value, write null." if value in ("none", "None") else ""
    return f"Config key '{key}'{shown}: {reason}.{hint}"
