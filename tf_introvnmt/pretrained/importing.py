"""Turns a checkpoint into a stage in the cache, which then opens as any other model does."""

from pathlib import Path

import numpy as np
import pydantic

from tf_introvnmt.config.schema import BleuConfig, SearchConfig
from tf_introvnmt.console import note
from tf_introvnmt.data.bleu_tokenizers import tokenizer_for_language
from tf_introvnmt.data.cache import cached, content_key
from tf_introvnmt.data.readers.languages import parse_label
from tf_introvnmt.errors import UserError
from tf_introvnmt.pretrained.checkpoint import CONFIG, SMALL_FILES, Checkpoint
from tf_introvnmt.pretrained.directions import Direction, Languages, direction_for, listed
from tf_introvnmt.pretrained.family import Family
from tf_introvnmt.pretrained.marian import Marian
from tf_introvnmt.pretrained.t5 import T5
from tf_introvnmt.pretrained.tensors import Tensors
from tf_introvnmt.storage.arrays import save_arrays
from tf_introvnmt.storage.folders import BEST
from tf_introvnmt.storage.formats import FORMAT_VERSION, first_fault
from tf_introvnmt.storage.manifest import Manifest, VocabularyDetails
from tf_introvnmt.storage.vocabularies import save_vocabularies
from tf_introvnmt.text.abbreviations import published_rules
from tf_introvnmt.text.rules import TextRules

FAMILIES: dict[str, type[Family]] = {"t5": T5, "marian": Marian}  # by config.json's model_type
VERSION = 1  # raise it when the same checkpoint gives another stage
MAX_LENGTH = 200  # pieces per sentence; both families learned on up to 512


class _Architecture(pydantic.BaseModel):
    model_type: str


def imported_stage(name: str, languages: Languages | None, for_tuning: bool = False) -> Path:
    """The stage that holds the pretrained model `name`, set to translate between `languages`.

    Args:
        name: hf://ORG/NAME, or a local folder in that format.
        languages: None takes the model's first direction.
        for_tuning: Whether a direction that the model has yet to learn will do.
    """
    checkpoint = Checkpoint.open(name)
    architecture = checkpoint.read(CONFIG, _Architecture).model_type
    if architecture not in FAMILIES:
        raise checkpoint.unsupported(f"its architecture is {architecture}")
    family = FAMILIES[architecture](checkpoint)
    direction = _choose_direction(family, languages, for_tuning)
    files = checkpoint.weight_files(family.ACCEPTS_KERAS_WEIGHTS)

    # A commit never changes. A local folder may.
    small_files = [path for file in SMALL_FILES if (path := checkpoint.folder / file).is_file()]
    contents = checkpoint.commit or content_key([*small_files, *files])
    key = VERSION, FORMAT_VERSION, checkpoint.origin(), contents, direction
    return cached("pretrained", key, lambda stage: _write_stage(family, files, direction, stage))


def _choose_direction(family: Family, languages: Languages | None, for_tuning: bool) -> Direction:
    name = family.checkpoint.name
    directions = family.directions()
    if languages is None:
        if len(directions) > 1:
            note(f"{name} has several directions. Without --langs it takes {directions[0]}.")
        return directions[0]
    if known := direction_for(languages, directions):
        return known
    learnable = direction_for(languages, family.learnable_directions())
    if learnable and for_tuning:
        return learnable
    remedy = "Give one of those with --langs, or another model"
    if learnable:
        remedy += ", or teach it this one with 'introvnmt train --init_from'"
    raise UserError(
        f"{name} cannot translate {','.join(languages)}. Its directions are: "
        f"{listed(directions)}. {remedy}."
    )


def _write_stage(family: Family, files: list[Path], direction: Direction, stage: Path) -> None:
    checkpoint = family.checkpoint
    vocabularies = family.vocabularies(direction)
    tensors = Tensors(checkpoint, files)
    try:
        model, weights = family.convert(tensors, vocabularies)
    except pydantic.ValidationError as error:
        raise checkpoint.unsupported(f"in its sizes, {first_fault(error)}") from None
    tensors.check_all_taken()

    source, target, _ = direction
    source_rules, target_rules = (
        published_rules(parse_label(name or "").language) for name in (source, target)
    )
    manifest = Manifest(
        system="transformer",
        base_system="vnmt",
        model=model,
        max_length=MAX_LENGTH,
        target_unit="subwords",
        search=SearchConfig(beam_size=family.beam_size()),
        bleu=BleuConfig(tokenize=tokenizer_for_language(target) if target else None),
        calibration=None,
        text=TextRules(source=source_rules, target=target_rules),
        vocabulary=VocabularyDetails.of(vocabularies),
        languages=(source, target) if source and target else None,
        origin=checkpoint.origin(),
    )
    manifest.save(stage)
    save_vocabularies(stage, vocabularies)
    save_arrays(stage / BEST, {name: np.ascontiguousarray(each) for name, each in weights.items()})
