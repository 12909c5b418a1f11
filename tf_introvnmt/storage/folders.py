"""Where the files of a run, a stage and an export are, and which of them a path means."""

import re
from pathlib import Path

from tf_introvnmt.config.systems import SYSTEMS, in_training_order, lineage, stage_number
from tf_introvnmt.console import note
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath, user_path
from tf_introvnmt.storage.formats import RESTORE
from tf_introvnmt.storage.manifest import MANIFEST, Manifest
from tf_introvnmt.storage.records import read_results
from tf_introvnmt.storage.stage_state import StageState

RUN = "run.json"
CONFIG = "config.yaml"
RESULTS = "results.json"
REPORT = "report.html"
BEST = "best.npz"
JUDGE = "judge.npz"  # which is bound to the weights in BEST
LAST = "last.npz"
PREVIOUS = "previous.npz"  # the checkpoint before the last
KEPT = "checkpoints"  # the folder of the weights that are kept for averaging
VOCABULARIES = "source.model", "target.model"
BASE = "base"  # a copy of the model that fine-tuning began with
BACKWARD = "backward"  # the model that back-translates, and the pairs that it has made
TEACHER = "teacher"  # what a student learns from, and how its teacher did
EXPORT = "export"
EXPORT_EXTRAS = "assets.extra"  # the folder of a SavedModel that TensorFlow leaves to its author
CARD = "card.json"
SUPERSEDED = "superseded"  # what a run had made before it was given more time

GRAPH = "saved_model.pb"
# What no export can be loaded without. TensorFlow numbers the files of weights.
EXPORT_PARTS = {
    "its graph": GRAPH,
    "the index of its variables": "variables/variables.index",
    "its variables": "variables/variables.data-*",
    "its settings": f"{EXPORT_EXTRAS}/{MANIFEST}",
}


def is_export(folder: Path) -> bool:
    """Whether `folder` is one SavedModel, as opposed to a stage, a run or a folder of versions."""
    return (folder / GRAPH).is_file()


def manifest_of(folder: Path) -> Manifest:
    """The manifest of a stage or a SavedModel."""
    if is_export(folder):
        return Manifest.load(folder / EXPORT_EXTRAS, of_export=True)
    return Manifest.load(folder)


def is_calibrated(folder: Path) -> bool:
    """Whether the `quality` of a stage or a SavedModel is a probability, and not a mere ranking."""
    manifest = manifest_of(folder)
    return (folder / JUDGE).exists() or manifest.has_judge or manifest.calibration is not None


def run_holding(model: Path) -> Path | None:
    """The run that the stage or the export `model` lies in, if it lies in one."""
    return next((run for run in model.resolve().parents[:2] if (run / RUN).is_file()), None)


def latest_stage(run: Path) -> str | None:
    """The last stage of which `run` holds any weights."""
    with_weights = _stages_with(run, BEST, LAST, PREVIOUS)
    return with_weights[-1] if with_weights else None


def has_begun(run: Path) -> bool:
    """Whether `run` holds any weights, if only those of its backward model."""
    return bool(latest_stage(run) or latest_stage(run / BACKWARD))


def trained_stages(run: Path) -> list[str]:
    """The stages of `run` that can be loaded, in the order of training.

    Raises:
        UserError: The run has lost its newest model, so the last of them would be an older one.
    """
    newest = _newest_validated_stage(run)
    if newest is None:
        return []
    if not (run / newest / BEST).is_file():
        other_stages = [run / stage for stage in _stages_with(run, BEST)]
        alternatives = _whole_versions(run / EXPORT)[-1:] + other_stages[-1:]
        raise UserError(
            f"The run in {run} has lost its newest model: {run / newest / BEST} is missing. "
            + _remedy(alternatives)
        )
    return [
        stage for stage in _stages_with(run, BEST) if stage_number(stage) <= stage_number(newest)
    ]


def reported_models(run: Path) -> list[str]:
    """The folders of the `trained_stages`, after that of any model which the run began with."""
    stages = trained_stages(run)
    return [BASE, *stages] if stages and has_initial_model(run) else stages


def has_initial_model(run: Path) -> bool:
    return (run / BASE / BEST).is_file()


def model_files(stage: Path) -> list[Path]:
    """The files of a stage's model, which may lack a judge. BEST is last: it makes a copy whole."""
    names = MANIFEST, *VOCABULARIES, JUDGE, BEST
    return [stage / name for name in names if (stage / name).exists()]


def kept_checkpoints(stage: Path) -> list[Path]:
    """The weights that `training.keep_checkpoints` has kept, oldest first."""
    numbered = (path for path in stage.glob(f"{KEPT}/*.npz") if path.stem.isdecimal())
    return sorted(numbered, key=lambda path: int(path.stem))


def export_versions(export_dir: Path) -> dict[int, Path]:
    """The numbered folders of `export_dir`, as TF Serving sees them."""
    children = export_dir.iterdir() if export_dir.is_dir() else ()
    return {int(path.name): path for path in children if re.fullmatch("[0-9]+", path.name)}


def next_version(export_dir: Path) -> Path:
    """The folder that the next export into `export_dir` gets."""
    return export_dir / str(max(export_versions(export_dir), default=0) + 1)


def find_model(path: StrPath) -> Path:
    """The stage or SavedModel meant by a run, a stage, an export or one version of an export.

    A run means its newest model, and an export its newest version. If that is missing or
    incomplete, the answer is an error and never an older one.
    """
    folder = user_path(path)
    if folder.suffix == ".keras" and folder.is_file():
        raise UserError(
            f"{folder} is a Keras file, which has no vocabulary. Give the run that it came from, "
            "or open it with keras.saving.load_model."
        )
    if (folder / BEST).is_file():
        return folder
    if (folder / MANIFEST).is_file():
        raise UserError(
            f"{folder} holds no trained model: it has no {BEST}. If it is still training, wait "
            "for its first validation. If not, restore the file from a copy."
        )
    if _has_export_parts(folder):
        return _checked_version(folder, alternatives=[])
    if stages := trained_stages(folder):
        if (folder / RUN).exists() and not (folder / RESULTS).exists():
            note(f"The run in {folder} is not finished: using its {stages[-1]} stage.")
        return folder / stages[-1]
    versions = [version for _, version in sorted(export_versions(folder).items())]
    if versions and (versions[-1] / BEST).is_file():  # stages that someone has numbered
        return versions[-1]
    if any(map(_has_export_parts, versions)):
        return _checked_version(versions[-1], alternatives=_whole_versions(folder)[-1:])
    cause = "holds no trained model" if folder.exists() else "does not exist"
    if_a_list = " For an ensemble, give --model once for each." if "," in str(folder) else ""
    raise UserError(
        f"{folder} {cause}. Give the folder of a run that has been validated at least once, "
        f"one of its stages, or an export.{if_a_list}"
    )


def find_stage(path: StrPath) -> Path:
    """Does what `find_model` does, but refuses an export, whose weights have no names."""
    folder = find_model(path)
    if is_export(folder):
        raise UserError(f"{path} is an export, which can only be run. Give its run or a stage.")
    return folder


def _stages_with(run: Path, *files: str) -> list[str]:
    """The stages whose folder holds any of these `files`, in the order of training."""
    stages = (stage for stage in SYSTEMS if any((run / stage / name).is_file() for name in files))
    return in_training_order(stages)


def _newest_validated_stage(run: Path) -> str | None:
    """The last stage of `run` that has had a model, whether or not it still has it."""
    if (run / RESULTS).exists():
        last: str = read_results(run / RESULTS)["system"]
        return last
    for stage in reversed(in_training_order(SYSTEMS)):
        folder = run / stage
        if (folder / BEST).is_file() or _has_validated_checkpoint(folder):
            return stage
        if (folder / MANIFEST).is_file():
            # It has begun, which a stage does only from the model of the stage before it.
            earlier = lineage(stage, Manifest.load(folder).base_system)[:-1]
            if any((run / each).exists() for each in earlier):
                return earlier[-1]
    return None


def _has_validated_checkpoint(stage: Path) -> bool:
    """Ctrl-C also leaves a checkpoint, possibly before the stage's first validation."""
    for checkpoint in stage / LAST, stage / PREVIOUS:
        if checkpoint.exists():
            try:
                return StageState.read(checkpoint).best_bleu is not None
            except UserError:
                return True  # it cannot show that there never was a model
    return False


def _missing_parts(version: Path) -> list[str]:
    return [
        f"{part} ({pattern})"
        for part, pattern in EXPORT_PARTS.items()
        if not any(path.is_file() for path in version.glob(pattern))
    ]


def _has_export_parts(folder: Path) -> bool:
    return len(_missing_parts(folder)) < len(EXPORT_PARTS)


def _whole_versions(export_dir: Path) -> list[Path]:
    """The versions that have all their parts, oldest first."""
    numbered = sorted(export_versions(export_dir).items())
    return [version for _, version in numbered if not _missing_parts(version)]


def _checked_version(version: Path, alternatives: list[Path]) -> Path:
    """Gives `version` if it is whole. If not, the error offers the `alternatives`."""
    if missing := _missing_parts(version):
        raise UserError(
            f"The export {version} is damaged: it lacks {' and '.join(missing)}. "
            + _remedy(alternatives)
        )
    return version


def _remedy(alternatives: list[Path]) -> str:
    if not alternatives:
        return RESTORE
    names = " or ".join(map(str, alternatives))
    return f"Restore it from a copy or, to use another model, give that one's own folder: {names}"
