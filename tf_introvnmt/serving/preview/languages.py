"""A model's two languages, as the preview's page and a run's report name them and mark up text."""

from typing import NamedTuple

import babel

from tf_introvnmt.data.readers.languages import parse_label
from tf_introvnmt.storage.recorded_languages import Codes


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
