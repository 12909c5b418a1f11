"""Guards a run's folder: one process at a time, and only the config and corpus it began with."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from tf_introvnmt.config import SYSTEMS, Config
from tf_introvnmt.config_files import differences, load_config, to_yaml
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_bytes, write_json
from tf_introvnmt.models.folders import LAST
from tf_introvnmt.models.manifest import FORMAT_VERSION, read_versioned

RUN = "run.json"
CONFIG = "config.yaml"
RESULTS = "results.json"

# These may change on resuming. Files may move, since their contents are compared.
FREE_KEYS = {"max_minutes", "data.encoding"} | {
    f"data.{split}{side}" for split in ("", "dev_", "test_") for side in ("source", "target")
}


@contextlib.contextmanager
def claim(folder: Path, config: Config, splits: Splits) -> Iterator[None]:
    """Makes `folder` the folder of this run, or checks that it already is, and locks it."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(
                f"Another process is training in {folder}. Stop it, or give another --run_dir."
            ) from None
        corpus = {"train": splits.train.fingerprint(), "dev": splits.dev.fingerprint()}
        if any((folder / system / LAST).exists() for system in SYSTEMS):
            _check_same_run(folder, config, corpus)
        elif not (folder / RUN).exists() and _visible_files(folder):
            raise UserError(f"{folder} holds files that are not a run's. Give a new --run_dir.")
        else:  # nothing has been learned here, so a failed first try does not bind the second
            write_json(folder / RUN, {"format_version": FORMAT_VERSION, "corpus_sha256": corpus})
        write_bytes(folder / CONFIG, to_yaml(config).encode())
        yield
    finally:
        os.close(descriptor)


def _visible_files(folder: Path) -> list[Path]:
    # A log that the shell has opened in the folder is no reason to refuse it.
    return [p for p in folder.iterdir() if not p.name.startswith(".") and p.suffix != ".log"]


def _check_same_run(folder: Path, config: Config, corpus: dict[str, str]) -> None:
    stored = read_versioned(folder / RUN).get("corpus_sha256", {})
    changes = [
        f"{key} was {old} and is now {new}"
        for key, (old, new) in differences(load_config(folder / CONFIG), config).items()
        if key not in FREE_KEYS
    ] or [f"its {split} set has changed" for split in corpus if corpus[split] != stored.get(split)]
    if changes:
        raise UserError(
            f"Cannot resume the run in {folder}: {'; '.join(changes)}. "
            "Undo the change, or give a new --run_dir."
        )
