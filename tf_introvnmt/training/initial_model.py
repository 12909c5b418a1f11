"""The model that `init_from` names. A run keeps a copy, and needs the original only to begin."""

import shutil
from pathlib import Path

from tf_introvnmt.config.schema import Config, stages_of
from tf_introvnmt.data.run_languages import languages
from tf_introvnmt.files import replacing
from tf_introvnmt.pretrained.locating import locate_for_tuning
from tf_introvnmt.storage.folders import (
    BASE,
    BEST,
    JUDGE,
    RUN,
    has_begun,
    has_initial_model,
    latest_stage,
    model_files,
)
from tf_introvnmt.storage.records import read_record


def find_initial_model(config: Config, run: Path) -> Path | None:
    """The stage that a fine-tuning run begins with, or None if the run is from nothing."""
    if config.init_from is None:
        return None
    if has_begun(run) and has_initial_model(run):
        return run / BASE
    if (own_stage := latest_stage(run)) and not _needs_initial_model(run):
        return run / own_stage  # which has the same sizes
    return locate_for_tuning(config.init_from, languages(config.data))


def _needs_initial_model(run: Path) -> bool:
    """Whether a run that has begun, and has no copy of it, must get it again."""
    if not (run / RUN).exists():
        return False
    config = read_record(run / RUN).config
    is_mixed_in = any(stage.mix_with_start for stage in stages_of(config).values())
    return is_mixed_in or config.first_stage is not None


def copy_initial_model(initial: Path | None, run: Path) -> Path | None:
    """Puts `initial` into the run, unless it lies there, and gives the folder to read it from."""
    if initial and initial.resolve().parent == run.resolve():
        return initial
    copy = run / BASE
    # A first try may have left another model. Without its weights, the folder counts as none.
    (copy / BEST).unlink(missing_ok=True)
    (copy / JUDGE).unlink(missing_ok=True)
    if initial is None:
        return None
    copy.mkdir(exist_ok=True)
    for path in model_files(initial):
        with path.open("rb") as original, replacing(copy / path.name) as file:
            shutil.copyfileobj(original, file)
    return copy
