"""Settings by dotted key, such as `stages.vnmt.steps`, and the same as nested sections."""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tf_introvnmt.config.plugins import option_names
from tf_introvnmt.config.schema import Config
from tf_introvnmt.errors import UserError

MAX_DEPTH = 4  # as in stages.vnmt.options.weight
# The keys of these sections belong to a plugin or to a Keras class, which checks them.
OPEN_SECTIONS = "options", "optimizer_options"


def flatten(tree: Mapping[str, Any]) -> dict[str, Any]:
    """The values of nested sections, by dotted key."""
    return {key: value for key, value in _leaves(tree) if value != {}}


def nest(values: Mapping[str, Any]) -> dict[str, Any]:
    """Undoes `flatten`."""
    tree: dict[str, Any] = {}
    for key, value in values.items():
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[name] = str(value) if isinstance(value, Path) else value
    return tree


def checked_values(tree: Mapping[str, Any]) -> dict[str, Any]:
    """The user's values by dotted key. A key that a `Config` does not have is refused."""
    known = _known_keys(Config().model_dump())
    values = {}
    # One leaf at a time, since YAML's aliases let a small file stand for billions of them.
    for key, value in _leaves(tree):
        section = key.rpartition(".")[0]
        if key in known or f"{section}.NAME" in known:
            values[key] = value
            continue
        members = [name for name in known if name.startswith(f"{key}.")]
        name = key.rpartition(".")[2]
        if name in option_names() and f"{section}.options.NAME" in known:
            raise UserError(f"Unknown config key '{key}'. Did you mean '{section}.options.{name}'?")
        if not members:
            raise UserError(f"Unknown config key '{key}'. Did you mean '{_nearest(key, known)}'?")
        if value not in (None, {}):  # a heading with nothing under it is harmless
            raise UserError(f"'{key}' is a section. Set a key inside it, such as '{members[0]}'.")
    return values


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted key with its value. An empty section counts as a value."""
    for name, value in tree.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping) and value and key.count(".") < MAX_DEPTH - 1:
            yield from _leaves(value, f"{key}.")
        else:
            yield key, value


def _known_keys(defaults: Mapping[str, Any], prefix: str = "") -> list[str]:
    """Every dotted key. NAME stands for any key of an open section."""
    keys = []
    for name, value in defaults.items():
        if name in OPEN_SECTIONS:
            keys.append(f"{prefix}{name}.NAME")
        elif isinstance(value, Mapping):
            keys += _known_keys(value, f"{prefix}{name}.")
        else:
            keys.append(f"{prefix}{name}")
    return keys


def _nearest(key: str, known: list[str]) -> str:
    def likeness(candidate: str) -> float:
        # The last part counts again, so that a right name in the wrong section is found.
        pairs = (key, candidate), (key.split(".")[-1], candidate.split(".")[-1])
        return sum(difflib.SequenceMatcher(None, a.lower(), b).ratio() for a, b in pairs)

    return max(known, key=likeness)
