"""Guards a run's folder: one process at a time, and only the config and corpus it began with."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tf_introvnmt.config.loading import differences, to_yaml
from tf_introvnmt.config.schema import FILE_KEYS, Config, Split, stages_of
from tf_introvnmt.config.systems import SYSTEMS
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Corpus, Pairs, Splits
from tf_introvnmt.data.splits import read_split, read_splits
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_bytes, write_json
from tf_introvnmt.storage.folders import CONFIG, RESULTS, RUN, latest_stage, run_holding
from tf_introvnmt.storage.manifest import FORMAT_VERSION, read_versioned
from tf_introvnmt.storage.migrations import has_earlier_checksum
from tf_introvnmt.storage.records import read_record
from tf_introvnmt.training.budget import use_added_time
from tf_introvnmt.training.leftovers import remove_leftovers
from tf_introvnmt.training.schedule import Clock

# These may change on resuming. Files may move, since their contents are compared.
FREE_KEYS = {"max_minutes", "training.cudnn", "training.keep_checkpoints"} | {
    f"data.{key}" for key in (*FILE_KEYS, "name", "langs", "columns", "encoding")
}


@contextlib.contextmanager
def claim(
    folder: Path, config: Config, splits: Splits, clock: Clock | None = None
) -> Iterator[Config]:
    """Makes `folder` the folder of this run, or checks that it already is, and locks it.

    With the run's `clock`, a run that `config` gives more time is reopened to use it.

    Yields:
        The config to go on with: `config`, less any stage's key that is newer than that stage.
    """
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another process is training in {folder}. Stop it, or give another --run_dir."
            ) from None
        if not (folder / RUN).exists() and _visible_files(folder):
            raise UserError(f"{folder} holds files that are not a run's. Give a new --run_dir.")
        settings = _settings(folder, config, splits)
        config = Config.model_validate(settings)
        if (folder / RUN).exists():
            remove_leftovers(folder)
        if clock is not None:
            use_added_time(folder, config, clock)
        if not (folder / RESULTS).exists():
            # The record has its own copy of the config, because people edit config.yaml.
            record = {"corpus_sha256": _fingerprints(splits), "config": settings}
            write_json(folder / RUN, {"format_version": FORMAT_VERSION, **record})
            write_bytes(folder / CONFIG, to_yaml(config).encode())
        yield config
    finally:
        os.close(descriptor)


def join(folder: Path, config: Config, splits: Splits) -> Config:
    """The checks and the config of `claim`, for a worker that only reads the folder."""
    return Config.model_validate(_settings(folder, config, splits))


def _fingerprints(splits: Splits) -> dict[str, str | None]:
    return {name: split and split.fingerprint() for name, split in splits._asdict().items()}


def _settings(folder: Path, config: Config, splits: Splits) -> dict[str, Any]:
    is_finished = (folder / RESULTS).exists()
    # Until something has been learned, a failed first try does not bind the second.
    if is_finished or latest_stage(folder):
        return _resumed_settings(folder, config, splits, is_finished)
    return config.model_dump()


def held_out_set(model: Path, split: Split) -> Corpus:
    """The dev or test set of the run that holds the stage or export `model`."""
    run = run_holding(model)
    remedy = "Give the text with --source and --target."
    if run is None:
        raise UserError(f"{model} is not inside a run, so it has no {split} set. {remedy}")
    config, _, checksums = read_record(run / RUN)
    if checksums[split] is None:
        raise UserError(f"The run in {run} has no {split} set. {remedy}")
    data = config.data
    if "-" in (data.files(split) or data.files("train")):
        raise UserError(f"The run in {run} read its {split} set from stdin. {remedy}")
    try:
        corpus: Corpus = read_split(data, split) or getattr(read_splits(config), split)
    except UserError as error:
        raise UserError(
            f"The {split} set of the run in {run} cannot be read again. {error} "
            "Or run this where the run was trained, or give the text with --source and --target."
        ) from None
    if not _is_recorded(corpus, checksums[split], run):
        raise UserError(f"The {split} set of the run in {run} has changed since. {remedy}")
    return corpus


def _is_recorded(corpus: Pairs | None, checksum: str | None, run: Path) -> bool:
    """Whether `corpus` is the text for which the run recorded `checksum`."""
    if corpus is None or checksum is None:
        return corpus is None and checksum is None
    if corpus.fingerprint() == checksum:
        return True
    version = int(read_versioned(run / RUN)["format_version"])
    return has_earlier_checksum(corpus.pairs(), checksum, version)


def _visible_files(folder: Path) -> list[Path]:
    # A log that the shell has opened in the folder is no reason to refuse it.
    return [p for p in folder.iterdir() if not p.name.startswith(".") and p.suffix != ".log"]


def _resumed_settings(
    folder: Path, config: Config, splits: Splits, is_finished: bool
) -> dict[str, Any]:
    """`config` as it is to be recorded, if it and `corpus` are still those of the run."""
    old_config, written, old_corpus = read_record(folder / RUN)
    # What has not been used may change: the test set, and the stages that have not begun.
    used = ["train", "dev", "test"] if is_finished else ["train", "dev"]
    latest = SYSTEMS.index((None if is_finished else latest_stage(folder)) or SYSTEMS[-1])
    begun = [s for s in stages_of(old_config) if SYSTEMS.index(s) <= latest]
    unused = tuple(f"stages.{s}." for s in SYSTEMS if s not in begun)

    # A preset may set a key that a later release added. Its default is the old behaviour.
    settings = config.model_dump()
    for system in begun:
        stage = settings["stages"][system]
        for key in sorted(stage.keys() - written["stages"][system].keys()):
            if stage.pop(key) != getattr(getattr(old_config.stages, system), key):
                note(f"This run is older than stages.{system}.{key}, and stays without it.")

    changes = [
        f"{key} was {old} and is now {new}"
        for key, (old, new) in differences(old_config, Config.model_validate(settings)).items()
        if key not in FREE_KEYS and not key.startswith(unused)
    ] or [
        f"its {split} set has changed"
        for split in used
        if not _is_recorded(getattr(splits, split), old_corpus[split], folder)
    ]
    if changes:
        other = "score it on new text with 'introvnmt evaluate', " if is_finished else ""
        raise UserError(
            f"Cannot resume the run in {folder}: {'; '.join(changes)}. "
            f"Undo the change, {other}or give a new --run_dir."
        )
    return settings
