"""Guards a run's folder: one process at a time, and only the config and corpus it began with."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from tf_introvnmt.config.loading import differences, to_yaml
from tf_introvnmt.config.schema import FILE_KEYS, Config, Split, stages_of
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.data.back_translations import Monolingual, back_translations_in, check_same_text
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_bytes
from tf_introvnmt.storage.folders import (
    BACKWARD,
    CONFIG,
    RESULTS,
    RUN,
    TEACHER,
    has_begun,
    latest_stage,
)
from tf_introvnmt.storage.records import read_record, write_record
from tf_introvnmt.training.budget import plan_continuation, use_added_time
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.leftovers import remove_leftovers

# These may change on resuming. Files may move, since their contents are compared.
FREE_KEYS = {"max_minutes", "training.cudnn", "training.keep_checkpoints"} | {
    f"data.{key}" for key in (*FILE_KEYS, "name", "langs", "columns", "encoding")
}
# In fine-tuning these only describe the initial model's vocabularies.
INHERITED_KEYS = {"text.vocab_size", "text.target_vocab_size"}


@contextlib.contextmanager
def claim(
    folder: Path,
    config: Config,
    splits: Splits,
    clock: Clock | None = None,
    monolingual: Monolingual | None = None,
) -> Iterator[None]:
    """Makes `folder` the folder of this run, or checks that it already is, and locks it.

    With the run's `clock`, a run that `config` gives more time is reopened to use it.
    """
    is_student = Path(config.data.source or "").parent == folder / TEACHER
    with occupy(folder, is_student):
        check_same_run(folder, config, splits)
        if (folder / RUN).exists():
            remove_leftovers(folder)
        if clock is not None:
            if monolingual:  # before any model is set aside for the sake of more training
                _check_same_back_translations(folder, config, monolingual, clock)
            use_added_time(folder, config, clock)
        if not (folder / RESULTS).exists():
            # The record has its own copy of the config, because people edit config.yaml.
            write_record(folder / RUN, config, splits)
            write_bytes(folder / CONFIG, to_yaml(config).encode())
        yield


def check_same_run(folder: Path, config: Config, splits: Splits) -> None:
    """Refuses to go on with the run in `folder` if its config or its corpus has changed.

    What has not been used yet may change: the test set, and the stages that have not begun.
    """
    is_finished = (folder / RESULTS).exists()
    latest = latest_stage(folder)
    if not (is_finished or has_begun(folder)):  # a try that learned nothing does not bind the next
        return
    record = read_record(folder / RUN)
    used_stages = list(stages_of(record.config))
    if not is_finished and latest in used_stages:
        used_stages = used_stages[: used_stages.index(latest) + 1]
    unused_keys = tuple(f"stages.{stage}." for stage in SYSTEMS if stage not in used_stages)
    if not (is_finished or latest):  # only the backward model has begun, and it has its own record
        unused_keys = "stages.", "back_translation."
    used_splits: list[Split] = ["train", "dev", "test"] if is_finished else ["train", "dev"]

    free_keys = FREE_KEYS if config.init_from is None else FREE_KEYS | INHERITED_KEYS
    if config.data.monolingual and record.config.data.monolingual:
        free_keys = free_keys | {"data.monolingual"}
    changed_keys = [
        f"{key} was {old} and is now {new}"
        for key, (old, new) in differences(record.config, config).items()
        if key not in free_keys and not key.startswith(unused_keys)
    ]
    changes = changed_keys or [
        f"its {split} set has changed"
        for split in used_splits
        if not record.has_corpus(split, getattr(splits, split))
    ]
    if changes:
        own_config = f" (its settings are in {folder / CONFIG})" if changed_keys else ""
        evaluate = "score it on new text with 'introvnmt evaluate', " if is_finished else ""
        raise UserError(
            f"Cannot resume the run in {folder}: {'; '.join(changes)}. "
            f"Undo the change{own_config}, {evaluate}or give a new --run_dir."
        )


def _check_same_back_translations(
    folder: Path, config: Config, text: Monolingual, clock: Clock
) -> None:
    """A finished run needs them no more, unless it has been given the time to go on."""
    if (folder / RESULTS).exists() and not plan_continuation(folder, config, clock):
        check_same_text(folder / BACKWARD, text)
    elif latest_stage(folder):
        back_translations_in(folder / BACKWARD, text).check_finished()


@contextlib.contextmanager
def occupy(folder: Path, is_student: bool) -> Iterator[None]:
    """Makes and locks a `folder` that holds a run or nothing. A student's teacher comes first."""
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        others = set(_visible_files(folder)) - ({folder / TEACHER} if is_student else set())
        if others and not (folder / RUN).exists():
            raise UserError(f"{folder} holds files that are not a run's. Give a new --run_dir.")
        yield


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another process is training in {folder}. Stop it, or give another --run_dir."
            ) from None
        yield
    finally:
        os.close(descriptor)


def _visible_files(folder: Path) -> list[Path]:
    # A log that the shell has opened in the folder is no reason to refuse it.
    return [p for p in folder.iterdir() if not p.name.startswith(".") and p.suffix != ".log"]
