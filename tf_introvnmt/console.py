"""Progress messages. They go to stderr, so that stdout holds results alone."""

import sys

from tqdm import tqdm


def note(message: str) -> None:
    """Prints a line without tearing a progress bar."""
    tqdm.write(message, file=sys.stderr)


def warn(message: str) -> None:
    note(f"Warning: {message}")
