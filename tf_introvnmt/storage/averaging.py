"""A model whose weights are the mean of others'."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath
from tf_introvnmt.storage.arrays import load_arrays, save_arrays
from tf_introvnmt.storage.drafts import check_new_folder, draft_in
from tf_introvnmt.storage.folders import BEST, RUN, find_stage, kept_checkpoints, model_files
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.records import read_record
from tf_introvnmt.storage.vocabularies import load_vocabularies

# A mean of weights is a model only if each hidden unit has the same job in all of them, which
# shows as a correlation of their weights. docs/training.md has the measurements.
MIN_CORRELATION = 0.2
# Two runs with one seed start from the same weights, and stay as correlated as a model and one
# fine-tuned far from it, although their mean is useless. Only their records tell them apart.
MIN_CORRELATION_OF_SEPARATE_RUNS = 0.9

_REMEDY = "Average checkpoints of one stage, or a model and those that were fine-tuned from it."

Arrays = Mapping[str, np.ndarray]


def average_models(models: Sequence[StrPath], last: int | None, output: Path) -> Path:
    """Writes a stage's folder, from each model's best weights or its `last` kept checkpoints."""
    stages = [find_stage(model) for model in models]
    check_new_folder(output, stages)
    paths = [path for stage in stages for path in _files_to_average(stage, last)]
    if len(paths) < 2:
        raise UserError("One model is no average. Give a second --model, or --last of 2 or more.")
    for stage in stages[1:]:
        _check_related(stages[0], stage)

    mean = _mean_of(paths)
    with draft_in(output.parent) as draft:
        draft.mkdir()
        for path in model_files(stages[0]):
            if path.name != BEST:
                shutil.copy(path, draft)
        save_arrays(draft / BEST, mean)
        return draft.rename(output)


def weight_correlation(first: Arrays, second: Arrays) -> float:
    """Correlates each weight matrix of one model with that of another, and gives the median.

    Biases and scales are left out, as they start from the same constants under every seed.
    """
    correlations = [
        np.corrcoef(matrix.ravel(), second[name].ravel())[0, 1]
        for name, matrix in first.items()
        if matrix.ndim > 1 and np.ptp(matrix) > 0 and np.ptp(second[name]) > 0
    ]
    return float(np.median(correlations)) if correlations else 1.0


def _mean_of(paths: Sequence[Path]) -> Arrays:
    """Reads one file at a time, so that memory does not grow with their number."""
    first, *others = paths
    sums = {name: weight.astype(np.float64) for name, weight in load_arrays(first).items()}
    for weights in map(load_arrays, others):
        _check_same_shapes(sums, weights)
        for name, weight in weights.items():
            sums[name] += weight
    return {name: (total / len(paths)).astype(np.float32) for name, total in sums.items()}


def _files_to_average(stage: Path, last: int | None) -> list[Path]:
    if not last:
        return [stage / BEST]
    kept = kept_checkpoints(stage)
    if len(kept) < last:
        raise UserError(
            f"{stage} has kept {len(kept)} checkpoints, not {last}. Lower --last, or train with "
            f"--set=training.keep_checkpoints={last}."
        )
    return kept[-last:]


def _check_related(first: Path, other: Path) -> None:
    """Refuses two stages that read text differently, or of which neither grew out of the other."""
    manifest = Manifest.load(first)
    other_manifest = Manifest.load(other)
    if load_vocabularies(first, manifest) != load_vocabularies(other, other_manifest):
        raise _different("vocabularies")
    if manifest.text.cleaning != other_manifest.text.cleaning:
        raise _different("ways of cleaning text")
    weights = load_arrays(first / BEST)
    other_weights = load_arrays(other / BEST)
    _check_same_shapes(weights, other_weights)
    correlation = weight_correlation(weights, other_weights)
    least = MIN_CORRELATION_OF_SEPARATE_RUNS if _in_separate_runs(first, other) else MIN_CORRELATION
    if correlation < least:
        raise UserError(
            f"{first} and {other} are unrelated: they were trained apart, and their weights have a "
            f"correlation of only {correlation:.2f}. Their mean would not translate. {_REMEDY}"
        )


def _in_separate_runs(*stages: Path) -> bool:
    """Whether each stage lies in a run of its own that was trained from random weights."""
    records = {stage.resolve().parent / RUN for stage in stages}
    return len(records) == len(stages) and all(
        record.exists() and read_record(record).config.init_from is None for record in records
    )


def _check_same_shapes(first: Arrays, second: Arrays) -> None:
    if first.keys() != second.keys() or any(first[k].shape != second[k].shape for k in first):
        raise _different("parts or sizes")


def _different(what: str) -> UserError:
    return UserError(f"The models have different {what}. {_REMEDY}")
