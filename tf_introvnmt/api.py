"""The public functions. TensorFlow is imported late, so that a mistake is reported at once."""

from pathlib import Path
from typing import Any

from tf_introvnmt.config import Config, stages_of
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.corpus import Corpus, Splits
from tf_introvnmt.data.splits import bleu_settings, load_splits
from tf_introvnmt.decoding.requests import check_range
from tf_introvnmt.decoding.translator import Translator
from tf_introvnmt.errors import UserError
from tf_introvnmt.evaluation.metrics import corpus_scores
from tf_introvnmt.files import StrPath, user_path, write_bytes, write_json
from tf_introvnmt.models.folders import (
    EXPORT,
    REPORT,
    RESULTS,
    find_model,
    is_export,
    trained_stages,
)
from tf_introvnmt.models.manifest import FORMAT_VERSION, read_versioned
from tf_introvnmt.report.findings import MAX_SENTENCES
from tf_introvnmt.runtime import start_tensorflow, using_tensorflow
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES, ROW_BYTES_RANGE
from tf_introvnmt.training.cluster import this_task
from tf_introvnmt.training.fine_tuning import fitted_to_initial_model
from tf_introvnmt.training.run_folder import claim, join
from tf_introvnmt.training.schedule import Clock

SAMPLES = 5

# Kept back from max_minutes for the export, the scores and the report, on two slow cores.
EXPORT_SECONDS = 30
REPORT_SECONDS_A_STAGE = 5
SECONDS_A_SCORED_SENTENCE = 0.012


def train(config: Config, run_dir: StrPath) -> dict[str, Any]:
    """Learns the vocabulary, trains each stage, exports the last, scores it and writes a report.

    Called again with the same arguments, it goes on from where it stopped.

    Returns:
        What is also written to `results.json`: scores, samples, and a summary of each stage.
        On a worker that is not the chief, nothing.
    """
    clock, folder, task = Clock(config.max_minutes), user_path(run_dir), this_task()
    config = fitted_to_initial_model(config, folder)
    splits = load_splits(config)
    clock.reserve(_closing_seconds(config, splits))
    if task.number > 0:
        config = join(folder, config, splits)
        if not (folder / RESULTS).exists():
            with using_tensorflow():
                from tf_introvnmt.training.run import train_stages

                train_stages(config, folder, splits, clock)
        return {}
    with claim(folder, config, splits) as config:
        if (folder / RESULTS).exists():
            note(f"The run in {folder} is already finished. For a new one, give another --run_dir.")
            return read_versioned(folder / RESULTS)

        with using_tensorflow():
            from tf_introvnmt.training.run import train_stages

            states = train_stages(config, folder, splits, clock)
            note("Exporting and scoring the model.")
            version, translator, scores = _export_and_score(config, folder, splits)
        results = {
            "format_version": FORMAT_VERSION,
            "system": config.system,
            "export": str(version.relative_to(folder)),
            **scores,
            "stages": {system: state.summary() for system, state in states.items() if state.step},
            "minutes": clock.elapsed() / 60,
        }
        write_json(folder / RESULTS, results)
        # Last, since `introvnmt report` can make up for it if it is cut short.
        _write_report(folder, translator, splits.dev)
        return results


def load(model: StrPath) -> Translator:
    """Loads a run (its last stage), one stage of a run, or an export (its newest version)."""
    folder = find_model(model)
    start_tensorflow()
    from tf_introvnmt.decoding.graph import InferenceGraph
    from tf_introvnmt.models.storage import load_stage
    from tf_introvnmt.serving.export import load_export

    if is_export(folder):
        return Translator(*load_export(folder))
    graph = InferenceGraph(*load_stage(folder))
    return Translator(graph, graph.manifest)


def export(model: StrPath, export_dir: StrPath, *, max_row_bytes: int | None = None) -> Path:
    """Writes `model` as the next numbered SavedModel under `export_dir`, and gives its folder.

    Its signatures refuse a row of more than `max_row_bytes`; None is 32,768.
    """
    folder = find_model(model)
    if max_row_bytes is not None:
        check_range("max_row_bytes", max_row_bytes, *ROW_BYTES_RANGE)
        if is_export(folder):
            raise UserError("An export is copied with the limit that it has. Give its run instead.")
    with using_tensorflow():
        from tf_introvnmt.serving.export import export_version

        return export_version(folder, user_path(export_dir), max_row_bytes or MAX_ROW_BYTES)


def _closing_seconds(config: Config, splits: Splits) -> float:
    stages = len(stages_of(config))
    scored = len(splits.dev) + len(splits.test or ()) + stages * min(len(splits.dev), MAX_SENTENCES)
    return EXPORT_SECONDS + REPORT_SECONDS_A_STAGE * stages + SECONDS_A_SCORED_SENTENCE * scored


def _write_report(run: Path, exported: Translator, dev: Corpus) -> None:
    from tf_introvnmt.report.page import render

    note("Writing the report.")
    *earlier, last = trained_stages(run)
    try:
        with using_tensorflow():
            stages: dict[str, Translator] = {system: load(run / system) for system in earlier}
            write_bytes(run / REPORT, render(run, stages | {last: exported}, dev, "the dev set"))
    except (UserError, OSError) as error:
        warn(f"The run is finished, but has no report: {error} Then run 'introvnmt report'.")


def _export_and_score(
    config: Config, run: Path, splits: Splits
) -> tuple[Path, Translator, dict[str, Any]]:
    """The draft is scored before it gets its number, so that its card has the scores."""
    from tf_introvnmt.serving.card import write_card
    from tf_introvnmt.serving.export import draft_in, publish, save_stage

    stage = find_model(run / config.system)
    with draft_in(run / EXPORT) as draft:
        save_stage(stage, draft, MAX_ROW_BYTES)
        translator = load(draft)
        final = _final_scores(translator, splits, config)
        write_card(draft, stage, MAX_ROW_BYTES, final["scores"])
        return publish(draft), translator, final


def _final_scores(translator: Translator, splits: Splits, config: Config) -> dict[str, Any]:
    scores = {}
    for name, corpus in ("dev", splits.dev), ("test", splits.test):
        if corpus is not None:
            translations = translator.translate(corpus.sources)
            scores[name] = corpus_scores(translations, corpus.references(), bleu_settings(config))
    sources, references = splits.dev.sources[:SAMPLES], splits.dev.targets[:SAMPLES]
    rows = zip(sources, translator.translate(sources), references, strict=True)
    samples = [dict(zip(("source", "translation", "reference"), row, strict=True)) for row in rows]
    return {"beam_size": config.search.beam_size, "scores": scores, "samples": samples}
