"""The public functions. TensorFlow is imported late, so that a mistake is reported at once."""

from pathlib import Path
from typing import Any

from tf_introvnmt.config.schema import Config
from tf_introvnmt.console import note
from tf_introvnmt.data.corpus import Splits
from tf_introvnmt.data.splits import load_splits
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath, user_path
from tf_introvnmt.inference.checks import check_range
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.runtime import using_tensorflow
from tf_introvnmt.serving.loading import load_translator
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES, ROW_BYTES_RANGE
from tf_introvnmt.storage.drafts import check_new_folder
from tf_introvnmt.storage.folders import REPORT, RESULTS, find_model, is_export, next_version
from tf_introvnmt.storage.records import read_results
from tf_introvnmt.training.budget import closing_seconds, plan_continuation
from tf_introvnmt.training.cluster import this_task
from tf_introvnmt.training.finishing import finish_run, write_report
from tf_introvnmt.training.resolution import fitted_to_initial_model
from tf_introvnmt.training.run_folder import claim, join
from tf_introvnmt.training.schedule import Clock


def train(config: Config, run_dir: StrPath) -> dict[str, Any]:
    """Learns the vocabulary, trains each stage, exports the last, scores it and writes a report.

    Called again with the same arguments, it goes on from where it stopped. Called with a larger
    `max_minutes`, it also goes on with a finished run that the clock had cut short.

    Returns:
        What is also written to `results.json`: scores, samples, and a summary of each stage.
        On a worker that is not the chief, nothing.
    """
    clock, folder, task = Clock(config.max_minutes), user_path(run_dir), this_task()
    config = fitted_to_initial_model(config, folder)
    splits = load_splits(config)
    clock.reserve(closing_seconds(config, splits))
    if task.number > 0:
        _train_beside_the_chief(config, folder, splits, clock)
        return {}
    with claim(folder, config, splits, clock) as config:
        if (folder / RESULTS).exists():
            return _finished_results(folder, splits)
        with using_tensorflow():
            from tf_introvnmt.training.run import train_stages

            states = train_stages(config, folder, splits, clock)
            return finish_run(config, folder, splits, states, clock)


def load(model: StrPath) -> Translator:
    """Loads a run (its last stage), one stage of a run, or an export (its newest version)."""
    return load_translator(find_model(model))


def export(model: StrPath, export_dir: StrPath, *, max_row_bytes: int | None = None) -> Path:
    """Writes `model` as the next numbered SavedModel under `export_dir`, and gives its folder.

    Its signatures refuse a row of more than `max_row_bytes`; None is 32,768.
    """
    folder, export_dir = find_model(model), user_path(export_dir)
    if max_row_bytes is not None:
        check_range("max_row_bytes", max_row_bytes, *ROW_BYTES_RANGE)
        if is_export(folder):
            raise UserError("An export is copied with the limit that it has. Give its run instead.")
    check_new_folder(next_version(export_dir), models=[folder])
    with using_tensorflow():
        from tf_introvnmt.serving.export import export_version

        return export_version(folder, export_dir, max_row_bytes or MAX_ROW_BYTES)


def _train_beside_the_chief(config: Config, run: Path, splits: Splits, clock: Clock) -> None:
    config = join(run, config, splits)
    # In this order: the chief sets the results aside before it records a larger budget.
    if plan_continuation(run, config, clock) or not (run / RESULTS).exists():
        with using_tensorflow():
            from tf_introvnmt.training.run import train_stages

            train_stages(config, run, splits, clock)


def _finished_results(run: Path, splits: Splits) -> dict[str, Any]:
    """The results of a run that needs no more training. Its report is made up for, if missing."""
    find_model(run)  # which refuses a run that has lost its model
    note(f"The run in {run} is already finished. For a new one, give another --run_dir.")
    if not (run / REPORT).exists():
        write_report(run, splits.dev)
    return read_results(run / RESULTS)
