"""A document's languages beside the model's, and the plural forms that a language has."""

import functools
from collections.abc import Callable
from typing import TypeVar

import babel

from tf_introvnmt.data.readers.languages import parse_label
from tf_introvnmt.documents.memory import TranslationMemory
from tf_introvnmt.errors import UserError

Form = TypeVar("Form")

# Zero comes last, since many a language says it without a number.
SAMPLE_NUMBERS = (*range(1, 202), 0)
_SAME_LANGUAGES = {"no": "nb"}


def differ(one: str, other: str) -> bool:
    """Whether both name a language, and not the same one. Regions and scripts do not count."""
    if not one or not other or one == other:
        return False
    return len({_language(one), _language(other)} - {None, "und"}) == 2


def check_languages(source: str, target: str, memory: TranslationMemory, name: str) -> None:
    """Refuses a document that declares another source or target language than the model's."""
    if differ(source, memory.source_language):
        declared = f"{source:.30} as its source"
    elif differ(target, memory.target_language):
        declared = f"{target:.30} as its target"
    else:
        return
    raise UserError(
        f"{name} declares {declared} language, but the model translates "
        f"{memory.source_language} to {memory.target_language}. Give another model, choose its "
        "direction with --langs, or correct the file."
    )


@functools.lru_cache(maxsize=256)
def locale_of(language: str) -> babel.Locale | None:
    """None for a language that is not given, or that the Unicode CLDR does not know."""
    for identifier in language.replace("-", "_"), _language(language) if language else None:
        try:
            return babel.Locale.parse(identifier or "")
        except (ValueError, babel.UnknownLocaleError):
            continue
    return None


def numbers_by_form(form_for: Callable[[int], Form]) -> dict[Form, list[int]]:
    """Some numbers that take each plural form, with the best sample first."""
    numbers: dict[Form, list[int]] = {}
    for number in SAMPLE_NUMBERS:
        numbers.setdefault(form_for(number), []).append(number)
    return numbers


@functools.lru_cache(maxsize=256)
def numbers_by_category(language: str, is_ordinal: bool = False) -> dict[str, list[int]]:
    """As `numbers_by_form`, for the CLDR's "one", "few" and so on. Empty if it is not known."""
    locale = locale_of(language)
    if locale is None:
        return {}
    return numbers_by_form(locale.ordinal_form if is_ordinal else locale.plural_form)


def _language(label: str) -> str | None:
    language = parse_label(label).language
    return _SAME_LANGUAGES.get(language or "", language)
