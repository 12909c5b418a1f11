"""card.json: what a person who is handed an export needs to know of it."""

from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
import tensorflow_text

from tf_introvnmt.console import warn
from tf_introvnmt.data import run_languages
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import write_json
from tf_introvnmt.inference.checks import MAX_SCORED_PIECES
from tf_introvnmt.inference.stored import Assembly
from tf_introvnmt.serving.protocol import BYTES_PER_PIECE, BYTES_PER_SENTENCE
from tf_introvnmt.serving.signatures import signature_names
from tf_introvnmt.storage.folders import BASE, CARD, EXPORT_EXTRAS, RESULTS, RUN
from tf_introvnmt.storage.formats import FORMAT_VERSION
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.records import read_record, read_results
from tf_introvnmt.version import __version__

LIBRARIES = tf, tensorflow_text, keras


def write_card(
    export: Path, model: Assembly, max_row_bytes: int, scores: dict[str, Any] | None = None
) -> None:
    """Describes the export of `model`. Without `scores` it has any that its run recorded of it."""
    stage = model.stage
    manifest = Manifest.load(stage)
    run = stage.resolve().parent
    source, target = _recorded_languages(run) or manifest.languages or (None, None)
    if manifest.is_reverse(model.languages):  # of which the run records no scores
        source, target = target, source
    elif not (stage.name == BASE or model.partners or model.style):
        scores = scores or _recorded_scores(run, manifest.system)
    card = {
        "format_version": FORMAT_VERSION,
        **_description(manifest),
        "languages": {"source": source, "target": target},
        "scores": scores or {},
        "beam_size": manifest.search.beam_size,
        "glossary_terms": len(model.glossary),
        "has_style": model.style is not None,
        "partners": [_description(Manifest.load(partner)) for partner in model.partners],
        "signatures": signature_names(manifest),
        "limits": {
            "row_bytes": max_row_bytes,
            "row_pieces": max_row_bytes // BYTES_PER_PIECE,
            "row_sentences": max_row_bytes // BYTES_PER_SENTENCE,
            "scored_pieces": MAX_SCORED_PIECES,
        },
        "versions": {
            "tf_introvnmt": __version__,
            **{library.__name__: library.__version__ for library in LIBRARIES},
        },
    }
    write_json(export / EXPORT_EXTRAS / CARD, card)


def _description(manifest: Manifest) -> dict[str, Any]:
    origin = manifest.origin
    return {"system": manifest.system, "base_model": origin.model_dump() if origin else None}


def _recorded_languages(run: Path) -> tuple[str, str] | None:
    if not (run / RUN).exists():  # a stage is a whole model, with or without its run
        return None
    try:
        return run_languages.languages(read_record(run / RUN).config.data)
    except UserError as error:
        warn(f"The export's card names no languages: {error}")
        return None


def _recorded_scores(run: Path, system: str) -> dict[str, Any]:
    if not (run / RESULTS).exists():
        return {}
    try:
        results = read_results(run / RESULTS)
    except UserError as error:
        warn(f"The export's card has no scores: {error}")
        return {}
    if results["system"] == system:
        return dict(results["scores"])
    stage = results["stages"].get(system)
    return {"dev": {"greedy BLEU": {"score": stage["greedy_dev_bleu"]}}} if stage else {}
