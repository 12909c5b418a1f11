"""A model's two languages, as the preview's page and a run's report name them and mark up text."""

import json
from pathlib import Path
from typing import NamedTuple

import babel

from tf_introvnmt.data.readers.languages import parse_label
from tf_introvnmt.data.run_languages import language_codes
from tf_introvnmt.errors import UserError
from tf_introvnmt.serving.card import CARD
from tf_introvnmt.storage.folders import EXPORT_EXTRAS, RUN, run_holding
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.records import read_record

Codes = tuple[str, str]  # of the source and the target


class Language(NamedTuple):
    name: str | None  # in English
    tag: str  # for HTML's `lang`
    direction: str  # for HTML's `dir`


UNKNOWN = Language(name=None, tag="", direction="auto")


def describe_languages(codes: Codes | None) -> dict[str, Language]:
    """The `Language` of the "source" and of the "target"."""
    if codes is None:
        return {"source": UNKNOWN, "target": UNKNOWN}
    source, target = codes
    return {"source": _describe(source), "target": _describe(target)}


def with_recorded_languages(manifest: Manifest, model: Path) -> Manifest:
    """Gives an older model, whose manifest names no languages, those of its card or its run."""
    codes = manifest.languages or _codes_on_card(model) or _codes_of_run(model)
    return manifest.model_copy(update={"languages": codes})


def _describe(code: str) -> Language:
    language, variant, _ = parse_label(code)
    if language is None:
        return UNKNOWN._replace(name=code)
    for tag in "-".join([language, *variant]), language:
        try:
            locale = babel.Locale.parse(tag, sep="-")
        except (ValueError, babel.UnknownLocaleError):
            continue
        return Language(locale.english_name, str(locale).replace("_", "-"), locale.text_direction)
    # Babel has names for more languages than it has locales.
    return Language(babel.Locale("en").languages.get(language, code), language, "auto")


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
