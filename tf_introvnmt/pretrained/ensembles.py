"""From the names of one model or several to their folders, if they can translate together."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from tf_introvnmt.errors import UserError
from tf_introvnmt.files import StrPath
from tf_introvnmt.pretrained.directions import Direction, Languages, direction_for
from tf_introvnmt.pretrained.locating import Langs, Located, locate_model, locate_stage, parse_langs
from tf_introvnmt.storage.manifest import Manifest
from tf_introvnmt.storage.vocabularies import load_vocabularies

MAX_MODELS = 16

Models: TypeAlias = StrPath | Sequence[StrPath]

_VOCABULARY_REMEDY = (
    "Models have one vocabulary if they are tuned from one model on the same text, or trained on "
    "the same pairs with the same text settings and no monolingual text. Give those a dev set: "
    "each seed holds out another."
)


class Members(NamedTuple):
    first: Located
    partners: list[Path]  # none, unless it is an ensemble

    def manifest(self) -> Manifest:
        """The first model's, with the partners counted."""
        manifest = self.first.manifest()
        return manifest.model_copy(update={"models": manifest.models + len(self.partners)})


def locate_members(models: Models, langs: Langs = None) -> Members:
    """Finds a model, or the stages of an ensemble. All must translate `langs`."""
    names = [models] if isinstance(models, str | os.PathLike) else list(models)
    if not 1 <= len(names) <= MAX_MODELS:
        raise UserError(
            f"Got {len(names)} models. Give one, or up to {MAX_MODELS} for an ensemble."
        )
    languages = parse_langs(langs)
    if len(names) == 1:
        return Members(Located(locate_model(names[0], langs), languages), [])

    first, *partners = (Located(locate_stage(name, langs), languages) for name in names)
    for name, partner in zip(names[1:], partners, strict=True):
        if fault := _misfit(first, partner.folder):
            raise UserError(f"{names[0]} and {name} cannot be an ensemble: {fault}")
    return Members(first, [partner.folder for partner in partners])


def _misfit(first: Located, partner: Path) -> str | None:
    """Why the `partner` cannot be given the ids of the `first` model, with the remedy."""
    ours = first.manifest()
    theirs = Located(partner, ours.languages).manifest()
    if ours.languages and theirs.languages and not _agree(ours.languages, theirs.languages):
        directions = (",".join(each) for each in (ours.languages, theirs.languages))
        return f"they translate {' and '.join(directions)}. Give models of one direction."
    if ours.has_both_directions != theirs.has_both_directions:
        return "only one has both directions. Give models that all have both, or all one."
    if ours.text.cleaning != theirs.text.cleaning:
        return "they clean text differently. Give models that one release has trained."
    if _reading(first) != _reading(Located(partner, ours.languages)):
        return f"their vocabularies differ. {_VOCABULARY_REMEDY}"
    return None


def _agree(first: Languages, second: Languages) -> bool:
    return direction_for(first, [Direction(*second)]) is not None


def _reading(model: Located) -> list[object]:
    """What each id means to the model, in that direction."""
    stored = Located(model.folder, None).manifest()
    vocabularies = load_vocabularies(model.folder, stored)
    if stored.is_reverse(model.langs):
        vocabularies = vocabularies.reversed()
    return [(side.pieces, side.prefix, side.reverse_prefix) for side in vocabularies]
