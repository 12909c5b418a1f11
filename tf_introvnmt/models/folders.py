"""Where the files of a run, a stage and an export are, and which of them a path means."""

from pathlib import Path

from tf_introvnmt.catalog import SYSTEMS, System
from tf_introvnmt.console import note
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath, user_path
from tf_introvnmt.models.manifest import Manifest

RUN = "run.json"
CONFIG = "config.yaml"
RESULTS = "results.json"
REPORT = "report.html"
BEST = "best.npz"
LAST = "last.npz"
PREVIOUS = "previous.npz"  # the checkpoint before the last
KEPT = "checkpoints"
VOCABULARIES = "source.model", "target.model"
EXPORT = "export"
EXPORT_EXTRAS = "assets.extra"  # the folder of a SavedModel that TensorFlow leaves to its author


def is_export(folder: Path) -> bool:
    return (folder / "saved_model.pb").is_file()


def manifest_of(folder: Path) -> Manifest:
    """The manifest of a stage or a SavedModel."""
    return Manifest.load(folder / EXPORT_EXTRAS if is_export(folder) else folder)


def latest_stage(run: Path) -> System | None:
    """The last stage of which `run` holds any weights."""
    begun = [s for s in SYSTEMS if any((run / s / n).exists() for n in (BEST, LAST, PREVIOUS))]
    return begun[-1] if begun else None


def trained_stages(run: Path) -> list[System]:
    """The stages of `run` that can be loaded, in the order of training."""
    return [system for system in SYSTEMS if (run / system / BEST).is_file()]


def kept_checkpoints(stage: Path) -> list[Path]:
    """The weights that `training.keep_checkpoints` has kept, oldest first."""
    numbered = (path for path in stage.glob(f"{KEPT}/*.npz") if path.stem.isdecimal())
    return sorted(numbered, key=lambda path: int(path.stem))


def export_versions(export_dir: Path) -> dict[int, Path]:
    """The numbered folders of `export_dir`, as TF Serving sees them."""
    children = export_dir.iterdir() if export_dir.is_dir() else ()
    return {int(p.name): p for p in children if p.name.isascii() and p.name.isdigit()}


def find_model(path: StrPath) -> Path:
    """The stage or SavedModel meant by a run, a stage, an export or one version of an export."""
    folder = user_path(path)
    versions = export_versions(folder)
    stages = [folder / system for system in reversed(SYSTEMS)]
    for candidate in [folder, *stages, *(versions[v] for v in sorted(versions, reverse=True))]:
        if (candidate / BEST).is_file() or is_export(candidate):
            if (folder / RUN).exists() and not (folder / RESULTS).exists():
                note(f"The run in {folder} is not finished: using its {candidate.name} stage.")
            return candidate
    cause = "holds no trained model" if folder.exists() else "does not exist"
    raise UserError(
        f"{folder} {cause}. Give the folder of a run that has been validated at least once, "
        "one of its stages, or an export."
    )


def find_stage(path: StrPath) -> Path:
    """As `find_model`, for a use that needs the weights by name."""
    if is_export(folder := find_model(path)):
        raise UserError(f"{path} is an export, which can only be run. Give its run or a stage.")
    return folder
