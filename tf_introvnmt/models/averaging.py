"""A model whose weights are the mean of others'."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath
from tf_introvnmt.models.arrays import load_arrays, save_arrays
from tf_introvnmt.models.folders import BEST, VOCABULARIES, find_stage, kept_checkpoints
from tf_introvnmt.models.manifest import MANIFEST


def average_models(models: Sequence[StrPath], last: int | None, output: Path) -> Path:
    """Writes a stage's folder, from each model's best weights or its `last` kept checkpoints."""
    stages = [find_stage(model) for model in models]
    if output.exists():
        raise UserError(f"{output} already exists. Give a new --output.")
    paths = [path for stage in stages for path in _weights_of(stage, last)]
    if len(paths) < 2:
        raise UserError("One model is no average. Give a second --model, or --last of 2 or more.")
    if any(len({(stage / name).read_bytes() for stage in stages}) > 1 for name in VOCABULARIES):
        raise _unlike("vocabularies")
    total: dict[str, np.ndarray] = {}
    for arrays in map(load_arrays, paths):
        if total and _shapes(arrays) != _shapes(total):
            raise _unlike("parts or sizes")
        total = {name: total.get(name, 0) + x.astype(np.float64) for name, x in arrays.items()}

    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=output.parent) as scratch:
        draft = Path(scratch) / "model"
        draft.mkdir()
        for name in MANIFEST, *VOCABULARIES:
            shutil.copy(stages[0] / name, draft)
        save_arrays(
            draft / BEST, {k: (x / len(paths)).astype(np.float32) for k, x in total.items()}
        )
        return draft.rename(output)


def _weights_of(stage: Path, last: int | None) -> list[Path]:
    kept = kept_checkpoints(stage)
    if last and len(kept) < last:
        raise UserError(
            f"{stage} has kept {len(kept)} checkpoints, not {last}. Lower --last, or train with "
            f"--set=training.keep_checkpoints={last}."
        )
    return kept[-last:] if last else [stage / BEST]


def _shapes(arrays: dict[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: array.shape for name, array in arrays.items()}


def _unlike(what: str) -> UserError:
    return UserError(
        f"The models have different {what}. Average checkpoints of one stage, or a model and "
        "those that were fine-tuned from it."
    )
