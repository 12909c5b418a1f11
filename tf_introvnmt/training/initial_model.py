"""The model that `init_from` names. A run keeps a copy, and needs the original only to begin."""

import shutil
from pathlib import Path

from tf_introvnmt.config.schema import Config
from tf_introvnmt.data.run_languages import language_codes
from tf_introvnmt.files import replacing
from tf_introvnmt.pretrained.locating import locate_for_tuning
from tf_introvnmt.storage.folders import BASE, BEST, VOCABULARIES, has_initial_model, latest_stage
from tf_introvnmt.storage.manifest import MANIFEST


def find_initial_model(config: Config, run: Path) -> Path | None:
    """The stage that decides the sizes of a fine-tuning run, or None if the run is from nothing.

    In a run that has begun and has lost its copy, the run's own latest stage stands in.
    """
    if config.init_from is None:
        return None
    if own_stage := latest_stage(run):
        return run / BASE if has_initial_model(run) else run / own_stage
    return locate_for_tuning(config.init_from, language_codes(config.data))


def copy_initial_model(initial: Path | None, run: Path) -> Path | None:
    """Puts `initial` into a run that has yet to begin, and gives the folder to read it from."""
    copy = run / BASE
    if latest_stage(run) or (initial and initial.resolve() == copy.resolve()):
        return initial
    # A first try may have left another model. Without its weights, the folder counts as none.
    (copy / BEST).unlink(missing_ok=True)
    if initial is None:
        return None
    copy.mkdir(exist_ok=True)
    for name in MANIFEST, *VOCABULARIES, BEST:
        with (initial / name).open("rb") as original, replacing(copy / name) as file:
            shutil.copyfileobj(original, file)
    return copy
