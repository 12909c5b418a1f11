"""Reads back the curves that a stage wrote for TensorBoard."""

import collections
from pathlib import Path

Curves = dict[str, dict[int, float]]  # by name, and then by step


def read_curves(stage: Path) -> Curves:
    """A step that was trained again after a crash has its last value."""
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
    from tensorboard.util.tensor_util import make_ndarray

    curves: Curves = collections.defaultdict(dict)
    for path in sorted(stage.glob("events.*")):  # their names begin with the time
        for event in LegacyEventFileLoader(str(path)).Load():  # it stops at a torn record
            for value in event.summary.value:
                curves[value.tag][event.step] = float(make_ndarray(value.tensor))
    return {name: dict(sorted(points.items())) for name, points in curves.items()}
