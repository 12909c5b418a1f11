"""From any name that a user gives a model to the folder that holds it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tf_introvnmt.config.loading import config_of
from tf_introvnmt.console import warn
from tf_introvnmt.data.readers.languages import parse_label
from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath
from tf_introvnmt.pretrained.checkpoint import is_pretrained
from tf_introvnmt.pretrained.directions import Direction, Languages, direction_for
from tf_introvnmt.pretrained.importing import imported_stage
from tf_introvnmt.storage.folders import find_model, find_stage, manifest_of
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.recorded_languages import with_recorded_languages

Langs = str | Sequence[str] | None  # as "en,de" or ("en", "de")


class Located(NamedTuple):
    """A model and its direction, as `tf_introvnmt.load` takes them."""

    folder: Path
    langs: Languages | None

    def manifest(self) -> Manifest:
        """The model's manifest, as it is in that direction."""
        manifest = with_recorded_languages(manifest_of(self.folder), self.folder)
        return manifest.reversed() if manifest.is_reverse(self.langs) else manifest


def locate_model(model: StrPath, langs: Langs = None) -> Path:
    """What `find_model` finds, or the stage of a pretrained model. It must translate `langs`."""
    name = _as_written(model)
    languages = parse_langs(langs)
    if is_pretrained(name):
        return imported_stage(name, languages)
    folder = find_model(name)
    directions = _directions_of(manifest_of(folder)) if languages else []
    if languages and directions and direction_for(languages, directions) is None:
        raise UserError(
            f"{name} translates {' and '.join(map(str, directions))}, and not "
            f"{','.join(languages)}. Leave out --langs, or give another model."
        )
    return folder


def parse_langs(langs: Langs) -> Languages | None:
    return config_of({"data": {"langs": langs}}).data.langs


def locate_stage(model: StrPath, langs: Langs = None) -> Path:
    """Does what `locate_model` does, but refuses an export."""
    return locate_model(model if is_pretrained(_as_written(model)) else find_stage(model), langs)


def locate_for_corpus(model: StrPath, languages: Languages | None) -> Located:
    """The model to judge a corpus with. Only a pretrained one is held to its `languages`."""
    if is_pretrained(_as_written(model)):
        return Located(locate_model(model, _unless_headings(languages)), None)
    folder = find_model(model)
    manifest = manifest_of(folder)
    is_reverse = manifest.is_reverse(languages)
    return Located(folder, manifest.reversed().languages if is_reverse else None)


def check_corpus_direction(name: str, model: Located, languages: Languages) -> None:
    """Refuses a model's own `languages` the wrong way round. Others may be mere headings."""
    directions = _directions_of(model.manifest())
    are_languages = all(parse_label(each).language for each in languages)
    if not (directions and are_languages) or direction_for(languages, directions):
        return
    mismatch = f"{name} translates {directions[0]}, and --langs is {','.join(languages)}."
    if direction_for((languages[1], languages[0]), directions):
        raise UserError(f"{mismatch} Give the sides in the model's order, or another model.")
    warn(f"{mismatch} Its scores mean nothing for other languages.")


def locate_for_tuning(model: StrPath, languages: Languages | None) -> Path:
    """The stage to fine-tune, which may have yet to learn these `languages`."""
    name = _as_written(model)
    if is_pretrained(name):
        return imported_stage(name, _unless_headings(languages), for_tuning=True)
    return find_stage(name)


def _directions_of(manifest: Manifest) -> list[Direction]:
    """It is empty if the model's languages are not known."""
    if manifest.languages is None:
        return []
    source, target = manifest.languages
    reverse = [Direction(target, source)] if manifest.has_both_directions else []
    return [Direction(source, target), *reverse]


def _unless_headings(languages: Languages | None) -> Languages | None:
    """A corpus's `--langs` may name columns, as `src,tgt` does, and then gives no direction."""
    labels = [parse_label(name) for name in languages or ()]
    names_a_side = any(label.language is None and label.side is not None for label in labels)
    return languages if any(label.language for label in labels) and not names_a_side else None


def _as_written(model: StrPath) -> str:
    """A `Path` has lost one of the slashes of hf://."""
    name = os.fspath(model)
    is_collapsed = name.startswith("hf:/") and not name.startswith("hf://")
    return name.replace("hf:/", "hf://", 1) if is_collapsed else name
