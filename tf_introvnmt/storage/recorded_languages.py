"""The languages of an older model, whose manifest names none."""

import json
from pathlib import Path

from tf_introvnmt.data.readers.languages import parse_label
from tf_introvnmt.data.run_languages import language_codes
from tf_introvnmt.errors import UserError
from tf_introvnmt.storage.folders import CARD, EXPORT_EXTRAS, RUN, run_holding
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.records import read_record

Codes = tuple[str, str]  # of the source and the target


def with_recorded_languages(manifest: Manifest, model: Path) -> Manifest:
    """Gives an older model, whose manifest names no languages, those of its card or its run."""
    codes = manifest.languages or _codes_on_card(model) or _codes_of_run(model)
    return manifest.model_copy(update={"languages": codes})


def _codes_on_card(export: Path) -> Codes | None:
    try:
        named = json.loads((export / EXPORT_EXTRAS / CARD).read_bytes())["languages"]
        codes = named["source"], named["target"]
    except (OSError, ValueError, LookupError, TypeError):  # a model works without its card
        return None
    # A card may have null, or the headings of a corpus's columns, such as `src` and `tgt`.
    are_languages = all(isinstance(code, str) and parse_label(code).language for code in codes)
    return codes if are_languages else None


def _codes_of_run(model: Path) -> Codes | None:
    run = run_holding(model)
    if run is None:
        return None
    try:
        return language_codes(read_record(run / RUN).config.data)
    except UserError:  # a stage is a whole model, even in a damaged run
        return None
