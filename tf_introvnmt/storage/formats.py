"""The version of the stored formats, and the error for a file that cannot be read."""

import json
from pathlib import Path
from typing import Any

import pydantic

from tf_introvnmt.errors import UserError

FORMAT_VERSION = 4  # of runs, stages and exports alike
RESTORE = "Restore it from a copy."


def read_versioned(path: Path, remedy: str = RESTORE) -> dict[str, Any]:
    """Reads one of our JSON files, unless a later release wrote it."""
    try:
        content = dict(json.loads(path.read_bytes()))
        version = int(content["format_version"])
    except (OSError, json.JSONDecodeError) as error:
        raise damaged(path, error, remedy) from None
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise damaged(path, "it has no valid 'format_version'", remedy) from None
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade tf_introvnmt."
        )
    return content


def damaged(path: Path, cause: object, remedy: str = RESTORE) -> UserError:
    """The error for a stored file that cannot be used."""
    return UserError(f"{path} is missing or damaged ({cause}). {remedy}")


def first_fault(error: pydantic.ValidationError) -> str:
    """Names the first key of a stored file that is missing or wrong, as a cause for `damaged`."""
    fault = error.errors()[0]
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "missing":
        return f"it lacks '{key}'"
    return f"'{key}' has a wrong value" if key else fault["msg"]
