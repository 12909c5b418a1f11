"""What follows a run's last step: the judge, the export, the scores and the report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_introvnmt.config.schema import Config
from tf_introvnmt.console import note, warn
from tf_introvnmt.data.corpus import Corpus, Splits
from tf_introvnmt.data.run_languages import bleu_settings
from tf_introvnmt.errors import UserError
from tf_introvnmt.evaluation.metrics import corpus_scores
from tf_introvnmt.evaluation.speed import speed_and_bleu
from tf_introvnmt.evaluation.translating import translate_held_out
from tf_introvnmt.files import write_bytes, write_json
from tf_introvnmt.inference.translator import Translator
from tf_introvnmt.report.findings import Scope, reported_sentences
from tf_introvnmt.runtime import release_memory, using_tensorflow
from tf_introvnmt.serving.loading import load_translator
from tf_introvnmt.serving.protocol import MAX_ROW_BYTES
from tf_introvnmt.storage.drafts import TRAINING_DRAFT_PREFIX, draft_in
from tf_introvnmt.storage.folders import EXPORT, JUDGE, REPORT, RESULTS, find_model, trained_stages
from tf_introvnmt.storage.formats import FORMAT_VERSION
from tf_introvnmt.storage.records import read_results
from tf_introvnmt.storage.stage_state import StageState
from tf_introvnmt.storage.teacher import read_teacher
from tf_introvnmt.training.calibrating import calibrate_stage
from tf_introvnmt.training.clock import Clock
from tf_introvnmt.training.cost import is_brief, unreported_stages

SAMPLES = 5


def finish_run(
    config: Config, run: Path, splits: Splits, states: Mapping[str, StageState], clock: Clock
) -> dict[str, Any]:
    """Calibrates, exports and scores the last stage, and writes the report and the results."""
    _calibrate(config, find_model(run / config.system), splits)
    note("Exporting and scoring the model.")
    version, exported, scores = _export_and_score(config, run, splits)
    results = {
        "format_version": FORMAT_VERSION,
        "system": config.system,
        "export": str(version.relative_to(run)),
        **scores,
        "stages": summaries(states),
        **_beside_the_teacher(run, exported, splits.dev),
        "minutes": clock.elapsed() / 60,
    }
    # A report from before the end must go first, or after a kill it would pass for the final one.
    (run / REPORT).unlink(missing_ok=True)
    write_json(run / RESULTS, results)
    write_report(config, run, splits.dev, exported)
    return results


def finished_results(config: Config, run: Path, splits: Splits) -> dict[str, Any]:
    """Gives the results of a run that needs no more training, and writes any missing report."""
    find_model(run)  # which refuses a run that has lost its model
    note(f"The run in {run} is already finished. For a new one, give another --run_dir.")
    if not (run / REPORT).exists():
        write_report(config, run, splits.dev)
    return read_results(run / RESULTS)


def summaries(states: Mapping[str, StageState]) -> dict[str, Any]:
    """What results.json says of each stage that has a checkpoint."""
    return {stage: state.summary() for stage, state in states.items() if state.step}


def write_report(
    config: Config, run: Path, dev: Corpus, last_stage: Translator | None = None
) -> None:
    """Writes the report of a finished run. If `last_stage` is given, it is not loaded again."""
    from tf_introvnmt.report.page import render

    note("Writing the report.")
    last_folder = run / trained_stages(run)[-1]
    try:
        with using_tensorflow():
            last = last_stage or load_translator(last_folder)
            write_bytes(run / REPORT, render(run, last, dev, "the dev set", _report_scope(config)))
    except UserError as error:
        warn(f"The run is finished, but has no report: {error} Then run the same command again.")
    except OSError as error:
        warn(
            f"The run is finished, but has no report: {error.strerror}. Free some space, and run "
            "the same command again."
        )


def _report_scope(config: Config) -> Scope:
    """A run's own report is paid for from `max_minutes`, so it leaves out what says little."""
    return Scope(
        sentences=reported_sentences(config.training.validation_sentences),
        unscored_stages=unreported_stages(config),
        has_kls=not is_brief(config, config.system),
    )


def _calibrate(config: Config, stage: Path, splits: Splits) -> None:
    if not config.parts().has_z or (stage / JUDGE).exists():
        return
    release_memory()  # that of the last stage's trainer
    try:
        calibrate_stage(stage, splits, config)
    except UserError as error:
        warn(f"The model has no judge, so its quality only ranks pairs. {error}")


def _export_and_score(
    config: Config, run: Path, splits: Splits
) -> tuple[Path, Translator, dict[str, Any]]:
    """Gives the export's folder, the export as it was loaded, and its part of the results.

    The draft is scored before it gets its number, so that its card has the scores.
    """
    from tf_introvnmt.inference.stored import Assembly
    from tf_introvnmt.serving.card import write_card
    from tf_introvnmt.serving.export import explaining_failed_writes, publish, write_saved_model

    teacher = read_teacher(run)
    model = Assembly(find_model(run / config.system), glossary=teacher.glossary if teacher else {})
    export_dir = run / EXPORT
    with explaining_failed_writes(export_dir), draft_in(export_dir, TRAINING_DRAFT_PREFIX) as draft:
        release_memory()
        write_saved_model(model, draft, MAX_ROW_BYTES)
        release_memory()
        with using_tensorflow():  # a lack of memory in scoring is not a failed write
            translator = load_translator(draft)
            final = _final_scores(translator, splits, config)
        write_card(draft, model, MAX_ROW_BYTES, final["scores"])
        return publish(draft), translator, final


def _final_scores(translator: Translator, splits: Splits, config: Config) -> dict[str, Any]:
    scores = {}
    for name, corpus in ("dev", splits.dev), ("test", splits.test):
        if corpus is not None:
            translations = translate_held_out(translator, corpus.sources)
            scores[name] = corpus_scores(translations, corpus.references(), bleu_settings(config))
    samples = _samples(translator, splits.dev)
    return {"beam_size": config.search.beam_size, "scores": scores, "samples": samples}


def _beside_the_teacher(run: Path, student: Translator, dev: Corpus) -> dict[str, Any]:
    """A student's part of the results. Any other run has none."""
    teacher = read_teacher(run)
    if teacher is None:
        return {}
    figures = {"teacher": teacher.trial, "student": speed_and_bleu(student, dev)}
    return {"distillation": figures | {"has_real_references": teacher.has_real_references}}


def _samples(translator: Translator, dev: Corpus) -> list[dict[str, str]]:
    """The first few pairs of the dev set, each with its translation."""
    sources = dev.sources[:SAMPLES]
    rows = zip(sources, translator.translate(sources), dev.targets[:SAMPLES], strict=True)
    return [
        {"source": source, "translation": translation, "reference": reference}
        for source, translation, reference in rows
    ]
