"""Whether a heading or a tag, such as `German` or `de-DE`, means the language that is wanted."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import babel

SOURCE_WORDS = {"source", "src", "original"}
TARGET_WORDS = {"target", "tgt", "trg", "translation"}
FILLERS = {"text", "texts", "sentence", "sentences", "segment", "segments", "string"}
MAX_LABEL_CHARACTERS = 60
# Headings are looked up as these languages name one, so "Deutsch" and "Englisch" are known.
NAMING_LOCALES = "ar cs da de en es fi fr it ja ko nb nl pl pt ru sv tr uk zh".split()  # noqa: SIM905


class Label(NamedTuple):
    language: str | None  # its shortest code
    variant: tuple[str, ...]  # script and region
    side: int | None  # 0 if it says "source", 1 if "target"


NO_LABEL = Label(None, (), None)
SCRIPT_NAMES = {"simplified": "hans", "traditional": "hant", "latin": "latn", "cyrillic": "cyrl"}


@functools.lru_cache(maxsize=4096)
def parse_label(text: str) -> Label:
    """Reads `de`, `deu`, `de_DE`, `German (Austria)`, `Deutsch`, `text_de` or `Target`."""
    words = re.findall(r"[^\W_]+", text.casefold())
    if len(text) > MAX_LABEL_CHARACTERS or re.search(r"[.!?,;]", text):
        return NO_LABEL
    side = (
        0 if SOURCE_WORDS.intersection(words) else 1 if TARGET_WORDS.intersection(words) else None
    )
    words = [word for word in words if word not in SOURCE_WORDS | TARGET_WORDS | FILLERS]
    if not words:
        return Label(None, (), side)
    if language := _codes().get(" ".join(words)):
        return Label(language, (), side)
    # After a bare space, more words are a sentence such as "de rien", not a region.
    if words[0] in _codes() and re.search(rf"{words[0]}([-_@]| ?[(\[])", text.casefold()):
        variant = tuple(SCRIPT_NAMES.get(word, word) for word in words[1:])
        return Label(_codes()[words[0]], variant, side)
    return NO_LABEL


def matches(wanted: str, labels: Sequence[str]) -> list[int]:
    """The indices of the `labels` that fit best. `de` fits `de-AT`, and `de-DE` does not."""
    language, variant, _ = parse_label(wanted)

    def fit(text: str) -> int:
        if text.strip().casefold() == wanted.casefold():
            return 3
        label = parse_label(text)
        if language is None or label.language != language:
            return 0
        if label.variant == variant:
            return 2
        return int(
            _are_nested({*variant}, {*label.variant})
            or _are_nested(_with_script(language, variant), _with_script(language, label.variant))
        )

    fits = list(map(fit, labels))
    best = max(fits, default=0)
    return [i for i, each in enumerate(fits) if each == best > 0]


def _are_nested(one: set[str], other: set[str]) -> bool:
    return one <= other or other <= one


def _with_script(language: str, variant: tuple[str, ...]) -> set[str]:
    """A lone region with the script that it writes, by which `zh-CN` fits `zh-Hans`."""
    if len(variant) != 1 or len(variant[0]) != 2:
        return {*variant}
    likely = babel.core.get_global("likely_subtags")
    full_tag = likely.get(f"{language}_{variant[0].upper()}") or likely.get(language, "")
    return {*variant, *full_tag.casefold().split("_")[1:2]}


def mentioned(text: str) -> frozenset[str]:
    """The languages that a short phrase names anywhere, as "Deutscher Text" does.

    No column is chosen by this. It only keeps such a header from passing for a pair.
    """
    words = text.casefold().split()
    if len(words) > 4:
        return frozenset()
    stems = {stem for word in words for stem in (word, word[:-1], word[:-2])}
    return frozenset(_codes()[stem] for stem in stems if len(stem) > 4 and stem in _codes())


@functools.cache
def _codes() -> dict[str, str]:
    """A language's code, by each of its names and codes."""
    codes = {}
    for locale in NAMING_LOCALES:
        for code, name in babel.Locale(locale).languages.items():
            codes[" ".join(re.findall(r"[^\W_]+", name.casefold()))] = code.partition("_")[0]
    known = {code: code for code in codes.values()}
    aliases = babel.core.get_global("language_aliases")
    return codes | {old: new for old, new in aliases.items() if new in known} | known
