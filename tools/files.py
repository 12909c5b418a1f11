"""Writing the inputs of a measurement."""

from collections.abc import Iterable
from pathlib import Path


def write_lines(path: Path, lines: Iterable[str]) -> str:
    """Gives the file's name, for a flag or a config."""
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return str(path)
