"""Removes what a killed `train` was writing, and nothing that another program may have written."""

import re
import shutil
from pathlib import Path

from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.storage.drafts import TRAINING_DRAFT_PREFIX
from tf_introvnmt.storage.folders import (
    BACKWARD,
    BASE,
    BEST,
    CONFIG,
    EXPORT,
    KEPT,
    LAST,
    RESULTS,
    RUN,
    VOCABULARIES,
)
from tf_introvnmt.storage.manifest import MANIFEST

# The files that `train` alone writes. The report is not one: `report` may be writing it right now.
RUN_FILES = RUN, CONFIG, RESULTS
STAGE_FILES = MANIFEST, *VOCABULARIES, BEST, LAST


def remove_leftovers(run: Path) -> None:
    """Deletes the drafts, which can be as large as checkpoints. The caller must lock the run."""
    _remove_drafts(run, "|".join(map(re.escape, RUN_FILES)))
    for stage in *SYSTEMS, BASE:
        _remove_drafts(run / stage, "|".join(map(re.escape, STAGE_FILES)))
        _remove_drafts(run / stage / KEPT, r"\d+\.npz")
    if (run / BACKWARD).is_dir():
        remove_leftovers(run / BACKWARD)
    for draft in (run / EXPORT).glob(f"{TRAINING_DRAFT_PREFIX}*"):
        shutil.rmtree(draft)


def _remove_drafts(folder: Path, name_pattern: str) -> None:
    """`files.replacing` calls the draft of NAME .NAME.PID.partial."""
    for path in folder.glob(".*.partial"):
        if re.fullmatch(rf"\.(?:{name_pattern})\.\d+\.partial", path.name) and path.is_file():
            path.unlink()
